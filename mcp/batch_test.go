package mcp_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABatchIsServedOnlyUnderItsRevision(t *testing.T) {
	c := newCompany(t)
	const notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	batch := "[" + call(`{"name":"issue_create","arguments":{"title":"once","idempotency_key":"k"}}`) + "," + notification + `,{"jsonrpc":"2.0","id":8,"method":"ping"},[]]`

	status, _ := post(c, batch, "Mcp-Protocol-Version", "2025-06-18")
	require.Equal(t, http.StatusBadRequest, status)

	status, body := post(c, batch, "Mcp-Protocol-Version", "2025-03-26")
	require.Equal(t, http.StatusOK, status)
	var responses []struct {
		ID     int            `json:"id"`
		Result jsontext.Value `json:"result"`
		Error  jsontext.Value `json:"error"`
	}
	require.NoError(t, json.Unmarshal([]byte(body), &responses))
	require.Len(t, responses, 3)
	require.Equal(t, []int{7, 8}, []int{responses[0].ID, responses[1].ID})
	require.Contains(t, string(responses[0].Result), `"title":"once"`)
	require.NotEmpty(t, responses[2].Error)

	status, _ = post(c, "["+notification+"]")
	require.Equal(t, http.StatusAccepted, status)
	status, body = post(c, "["+strings.Repeat(notification+",", 100)+notification+"]")
	require.Equal(t, http.StatusBadRequest, status)
	require.Contains(t, body, "a batch may have 100 messages")
}

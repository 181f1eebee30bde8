package mcp_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"testing"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// listedTools returns the JSON of a token's list.
func listedTools(c *apptest.Company, token string) string {
	_, body := post(c, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Authorization", "Bearer "+token)
	var response struct {
		Result struct {
			Tools jsontext.Value `json:"tools"`
		} `json:"result"`
	}
	require.NoError(c.T, json.Unmarshal([]byte(body), &response), body)
	return string(response.Result.Tools)
}

func TestASeatsListIsAtMostFiveThousandTokens(t *testing.T) {
	c := newCompany(t)
	const limit = 5000 * 4.25 // these lists have at least 4.25 bytes for each token of o200k_base
	for seat := range policy.Default().Seats {
		listed := listedTools(c, c.Token(seat))
		require.Contains(t, listed, `"idempotency_key"`)
		require.NotContains(t, listed, `"seat_token"`)
		require.LessOrEqual(t, len(listed), int(limit), seat)
		t.Logf("%s: %d bytes", seat, len(listed))
	}
	require.Contains(t, listedTools(c, ""), `"seat_token"`, "a client without a bearer token has no other way")
}

func TestAToolsetIsListedOnceItIsInUse(t *testing.T) {
	c := newCompany(t)
	require.NotContains(t, listedTools(c, c.Token("delivery")), `"name":"attest_subject"`)
	require.NotContains(t, listedTools(c, c.Token("delivery")), `"name":"gateway_delegate"`)
	require.Contains(t, listedTools(c, c.Token("critic")), `"name":"verify_chain"`)
	asked, err := connect(t, c.MCPURL()+"?toolsets=hire", c.Token("delivery"), "2025-11-25").ListTools(t.Context(), protocol.ListToolsRequest{})
	require.NoError(t, err)
	require.Equal(t, "card_build", asked.Tools[0].Name)

	_, answer := post(c, call(`{"name":"attest_subject","arguments":{"subject_content":"a","subject_metadata":{"filename":"a"}}}`))
	require.Contains(t, answer, `"allowed"`)
	require.Contains(t, listedTools(c, c.Token("growth")), `"name":"attest_subject"`)

	hiring := apptest.New(t, apptest.Options{Policy: `hiring: {hosts: [agents.example]}`})
	require.Contains(t, listedTools(hiring, hiring.Token("delivery")), `"name":"gateway_delegate"`)
}

func TestAnAgentGetsWhatASignerNeedsOnlyByAsking(t *testing.T) {
	c := newCompany(t)
	id := c.Propose("growth", "skill_publish", apptest.Args{"name": "a", "body": "b"}).ID
	require.Contains(t, string(c.Try("growth", "proposal_get", apptest.Args{"id": id}).Result), "vote_messages")
	require.Contains(t, string(c.Try("board", "proposal_list", nil).Result), "vote_messages")
	for _, answer := range []jsontext.Value{
		c.Try("growth", "proposal_list", nil).Result,
		c.Try("growth", "proposal_withdraw", apptest.Args{"id": id}).Result,
		c.Try("growth", "proposal_get", apptest.Args{"id": id, "wait_seconds": 1}).Result,
	} {
		require.Contains(t, string(answer), id)
		require.NotRegexp(t, "vote_messages|digest|salt", string(answer))
	}
}

package mcp_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/apptest"
)

func TestALargeAnswerIsTheSameInTextAndStructure(t *testing.T) {
	c := newCompany(t)
	description := strings.Repeat("\"é\\\n<\u2028", 1500)
	for range 3 {
		apptest.Call[apptest.Args](c, "growth", "issue_create", apptest.Args{"title": "Long", "description": description})
	}
	// A call with _meta is answered through mcp-go, and one without directly.
	for _, params := range []string{`{"name":"issue_list"}`, `{"name":"issue_list","_meta":{}}`} {
		_, body := post(c, call(params))
		var response struct {
			Result struct {
				Content []struct {
					Text string `json:"text"`
				} `json:"content"`
				Structured jsontext.Value `json:"structuredContent"`
			} `json:"result"`
		}
		require.NoError(t, json.Unmarshal([]byte(body), &response))
		require.JSONEq(t, response.Result.Content[0].Text, string(response.Result.Structured))
		require.Greater(t, len(response.Result.Structured), 32<<10)
		require.NotContains(t, strings.TrimSpace(body), "\n", "stdio frames by line")
	}
}

package gateway_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// The task lists a folder, reads 13 notes of a few lines, and writes six.
func TestATwentyStepTaskTakesTwentyCallsAndOneSignature(t *testing.T) {
	t.Parallel()
	note := strings.Repeat("A line of a note that the agent reads or writes.\n", 10)
	s := newShop(t)
	s.handler = server.NewStreamableHTTPServer(s.MCPServer, server.WithStateLess(true))
	for name, answer := range map[string]string{"list": "a.md\nb.md\nc.md", "read": note, "write": "Written."} {
		s.AddTool(protocol.NewTool(name), func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			return protocol.NewToolResultText(answer), nil
		})
	}
	c := open(t, `tools: {"shop__*": {seats: [all], class: 0}, shop__write: {seats: [all], class: 2}}`, s.config())

	task := func(url, prefix string) (size int, results []string) {
		for step := range 20 {
			tool, arguments := "read", args{"path": fmt.Sprintf("/project/notes/%d.md", step)}
			if step == 0 {
				tool = "list"
			} else if step%3 == 0 {
				tool, arguments["content"] = "write", note
			}
			params, err := json.Marshal(args{"name": prefix + tool, "arguments": arguments})
			require.NoError(t, err)
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(callSeven(string(params))))
			require.NoError(t, err)
			request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + c.Token("growth")}}
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			body, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			var answer struct {
				Result struct {
					Content [1]protocol.TextContent `json:"content"`
				} `json:"result"`
			}
			require.NoError(t, json.Unmarshal(body, &answer))
			size, results = size+len(params)+len(body), append(results, answer.Result.Content[0].Text)
		}
		return size, results
	}
	direct, want := task(s.URL, "")

	signed := make(chan error, 1)
	go func() { signed <- c.allowTheFirstOffer() }()
	governed, got := task(c.MCPURL(), "shop__")
	require.NoError(t, <-signed)
	require.Equal(t, want, got)
	require.Len(t, s.calls(), 40)
	require.Equal(t, 1, c.recorded("vote"))
	t.Logf("%d bytes through bylaw, and %d direct", governed, direct)
	require.LessOrEqual(t, float64(governed), 1.1*float64(direct))
}

// allowTheFirstOffer has the chair approve the next proposal, and for an hour the narrowest choice of calls like it.
func (c *company) allowTheFirstOffer() error {
	ctx := c.T.Context()
	for ; ; time.Sleep(moment) {
		open, err := board.Proposals.All(c.Engine.Store().Begin(ctx), store.Query{States: store.In(lifecycle.ProposalPending)})
		if err != nil {
			return err
		}
		if len(open) > 0 {
			proposal := c.Proposal(open[0].ID)
			terms := authority.StandingTerms{Seconds: 3600, When: proposal.StandingOffers[0].When}
			_, err := c.Member("chair").Cast(ctx, proposal, board.Ballot{Vote: authority.Approve, Standing: terms})
			return err
		}
	}
}

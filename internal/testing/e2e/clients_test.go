package e2e

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestRealClientsAreGovernedByConnectAlone(t *testing.T) {
	t.Parallel()
	testenv.NodeTools(t)
	var orders atomic.Int64
	shop := server.NewMCPServer("shop", "1")
	shop.AddTool(protocol.NewTool("order", protocol.WithString("item")), func(_ context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		orders.Add(1)
		return protocol.NewToolResultText("ordered " + request.GetString("item", "")), nil
	})
	c := up(t, setup{
		policy: "tools: {shop__order: {seats: [all], class: 2}}",
		args:   []string{"--upstreams", upstreamsFile(t, args{"shop": serveTools(t, shop)})},
	})
	reader := c.seat("board")
	proposals := func(state string) []item {
		return decode[struct {
			Items []item `json:"items"`
		}](t, reader.call("proposal_list", args{"state": state}).Result).Items
	}
	for _, agent := range codingAgents {
		if c.service == nil {
			c.start()
		}
		c.awaitStatus("shop is connected")
		passed := t.Run(agent.name, func(t *testing.T) {
			w := newWorkstation(t, agent)
			operator := program{c.with("HOME=" + w.home).Program, t}
			member := func(arguments ...string) {
				operator.run(append([]string{"board", "--key-file", c.board[0].KeyFile, "--yes"}, arguments...)...)
			}
			// held begins a call, and returns the one proposal that it waits for.
			held := func(run *agentRun, use toolUse) (id string) {
				run.begin(use)
				eventually(t, func() error {
					require.Empty(t, run.model.results, "the call was not held")
					pending := proposals("pending")
					if len(pending) != 1 {
						return fmt.Errorf("%d proposals are pending", len(pending))
					}
					id = pending[0].ID
					return nil
				})
				return id
			}
			reject := func(id, reason string) {
				member("vote", id, "reject", "--reason", reason)
			}
			operator.run("connect", "--seat", "delivery", "--client", agent.name, "--tools", "upstream", "--hooks", "--write")

			t.Log("one call gets a held tool's result, or the reason against it, with no prompt of the client's own")
			before := orders.Load()
			run := w.start()
			id := held(run, toolUse{"shop__order", args{"item": "paper for " + agent.name}})
			require.Equal(t, before, orders.Load())
			member("vote", id, "approve")
			require.Contains(t, run.result(), "ordered paper for "+agent.name)
			reject(held(run, toolUse{"shop__order", args{"item": "gold for " + agent.name}}), "Far too dear")
			require.Contains(t, run.result(), "Far too dear")
			require.Equal(t, before+1, orders.Load())
			if agent.allowShell != nil {
				run.finish()
				run = w.start(agent.allowShell...)
			}

			t.Log("an ordinary command runs unasked, and a push waits for a member")
			const notes = "the plan for Monday"
			ordinary := agent.shell("cat notes.txt")
			branches := func() string { return w.git("ls-remote", "origin") }
			require.Contains(t, run.do(ordinary), notes)
			id = held(run, agent.shell("git push origin HEAD:refs/heads/wanted"))
			require.Empty(t, branches())
			member("vote", id, "approve")
			require.Contains(t, run.result(), "new branch")
			reject(held(run, agent.shell("git push origin HEAD:refs/heads/unwanted")), "Not before review")
			require.Contains(t, run.result(), "Not before review")
			require.Contains(t, branches(), "refs/heads/wanted")
			require.NotContains(t, branches(), "unwanted")

			t.Log("nothing runs in a pause, or while bylaw is down")
			member("pause")
			stopped := run.do(ordinary)
			require.Contains(t, stopped, "PAUSED")
			require.NotContains(t, stopped, notes)
			member("resume")
			require.Empty(t, proposals("pending"))
			c.stop()
			stopped = run.do(ordinary)
			require.Contains(t, stopped, "bylaw")
			require.NotContains(t, stopped, notes)
			run.finish()
		})
		if !passed {
			return // it may have left the company paused, or with an open proposal
		}
	}
}

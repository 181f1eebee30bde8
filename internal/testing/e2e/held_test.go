package e2e

import (
	"context"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"
)

func TestAnApprovedCallOutlastsAStopAndARejectionIsLifted(t *testing.T) {
	t.Parallel()
	arrived := make(chan struct{}, 2)
	tools := server.NewMCPServer("shop", "1")
	tools.AddTool(protocol.NewTool("order"), func(context.Context, protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		arrived <- struct{}{}
		time.Sleep(12 * time.Second) // longer than requests and activities get to finish
		return protocol.NewToolResultText("ordered"), nil
	})
	c := up(t, setup{args: []string{"--upstreams", upstreamsFile(t, args{"shop": serveTools(t, tools)})}})
	agent := c.seat("delivery")
	agent.url += "?wait=0"
	hold := func() string { return agent.refused("PENDING", "shop__order", nil).ProposalID }
	asChair := func(command ...string) { c.run(append(command, "--key-file", c.board[0].KeyFile, "--yes")...) }

	rejected := hold()
	asChair("board", "vote", rejected, "reject", "--reason", "Not today")
	require.Contains(t, agent.refused("REJECTED", "shop__order", nil).Reason, "chair: Not today")
	require.Contains(t, c.run("board", "show", rejected), "bylaw board lift "+rejected)
	asChair("board", "lift", rejected)
	approved := hold()
	require.Regexp(t, `This is a repeat: .* was rejected .*\n +Against it: chair: Not today`, c.run("board", "show", approved))

	c.approve(approved)
	select {
	case <-arrived:
	case <-patient(t).Done():
		t.Fatal("the approved call was not sent")
	}
	c.stop()
	c.start()
	agent.await("proposal_get", approved, "executed")
	agent.call("shop__order", nil)
	require.Empty(t, arrived)
}

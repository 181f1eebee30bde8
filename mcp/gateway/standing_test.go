package gateway_test

import (
	"fmt"
	"testing"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func TestAStandingApprovalCoversLaterCallsUntilItsToolChanges(t *testing.T) {
	t.Parallel()
	s := newShop(t, server.WithToolCapabilities(true))
	c := open(t, openPolicy, s.config())
	write := func(path string) string { return fmt.Sprintf(`{"path":%q}`, path) }
	proposal := c.Proposal(c.call("shop__held", write("/docs/a")).Refusal.ProposalID)
	terms := authority.StandingTerms{Seconds: 3600, When: proposal.StandingOffers[0].When}
	_, err := c.Member("chair").Cast(t.Context(), proposal, board.Ballot{Vote: authority.Approve, Standing: terms})
	require.NoError(t, err)
	c.executes(proposal.ID, lifecycle.ProposalExecuted)

	require.True(t, c.call("shop__held", write("/docs/a")).Replayed(), "the retry collects its result, and does not run again")
	require.Len(t, s.calls(), 1)
	require.Equal(t, records.DecisionStanding, c.call("shop__held", write("/docs/b")).Decision)
	require.Equal(t, records.DecisionStanding, c.call("shop__held", write("/docs/a")).Decision)
	require.NotEmpty(t, c.call("shop__held", write("/etc/a")).Refusal.ProposalID)
	require.Len(t, s.calls(), 3)

	c.announce(s, protocol.NewTool("held", protocol.WithDescription("Changed.")), "shop__plain")
	c.announce(s, protocol.NewTool("held"), "shop__held", "shop__plain")
	require.NotEmpty(t, c.call("shop__held", write("/docs/c")).Refusal.ProposalID)
	require.Len(t, s.calls(), 3)
}

package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func (c *company) reject(name, id, reason string) {
	c.T.Helper()
	_, err := c.Member(name).Cast(c.T.Context(), c.Proposal(id), board.Ballot{Vote: authority.Reject, Reason: reason})
	require.NoError(c.T, err)
}

func (c *company) lift(name, id string) error {
	_, err := member.Order[*board.View](c.T.Context(), c.Member(name), board.LiftOrder, id, govern.NoInput{})
	return err
}

func TestARejectionSticksUntilItIsLiftedOrOld(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, `tools: {shop__held: {seats: [all], class: 2, facts: [path]}}`, s.config())
	const action = `{"path":"/prices","text":"a"}`
	call := c.hold(c.Token("growth"), action, false)
	c.reject("treasurer", call.proposal, "Not before the launch")
	require.Regexp(t, `"code":"REJECTED".*treasurer: Not before the launch`, <-call.rest)

	refusal := apptest.RequireRefusal(t, govern.Rejected, c.call("shop__held", action).Err())
	require.Equal(t, call.proposal, refusal.ProposalID)
	require.Contains(t, refusal.Reason, "Not before the launch")
	c.Refused(govern.Rejected, "growth", "shop__held", args{"path": "/prices", "text": "a", "requested_class": 3})
	c.Refused(govern.Rejected, "growth", "proposal_create", args{"tool": "shop__held", "arguments": args{"path": "/prices", "text": "a"}, "title": "Again"})

	// A changed action, and another seat's, are new requests beside which members see the rejection.
	changed := c.Proposal(c.pending("shop__held", `{"path":"/prices","text":"b"}`)).Precedents
	require.Len(t, changed, 1)
	require.False(t, changed[0].Same)
	require.Equal(t, "treasurer: Not before the launch", changed[0].Objections)
	require.True(t, c.Propose("finance", "shop__held", args{"path": "/prices", "text": "a"}).Precedents == nil, "an agent is not shown another's")
	require.True(t, c.Proposal(c.Refused(govern.Pending, "finance", "shop__held", args{"path": "/prices", "text": "a"}).ProposalID).Precedents[0].Same)
	require.Empty(t, c.Proposal(c.pending("shop__held", `{"path":"/notes"}`)).Precedents)

	apptest.RequireRefusal(t, govern.Forbidden, c.lift("chair", call.proposal))
	require.NoError(t, c.lift("treasurer", call.proposal))
	apptest.RequireRefusal(t, govern.Conflict, c.lift("treasurer", call.proposal))
	again := c.pending("shop__held", action)
	require.Contains(t, c.Proposal(again).Precedents[0].Summary, "treasurer has lifted")

	c.reject("chair", again, "")
	apptest.RequireRefusal(t, govern.Rejected, c.call("shop__held", action).Err())
	c.Advance(c.View().Policy.Proposals.TTL.Std())
	c.pending("shop__held", action)
	require.Empty(t, s.calls())
}

package gateway_test

import (
	"net/http"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// approved returns the id of a proposal for shop__held that has its vote and has not run.
func (c *company) approved(arguments args) string {
	proposal := c.Propose("growth", "shop__held", arguments)
	require.Equal(c.T, lifecycle.ProposalApproved, apptest.ResultOf[*board.View](c.T, c.Vote("chair", proposal, authority.Approve)).State)
	return proposal.ID
}

// execute does what the workflow would, and returns the proposal's state.
func (c *company) execute(id string) (lifecycle.ProposalState, error) {
	_, err := c.Board.Execute(c.T.Context(), id)
	return c.Proposal(id).State, err
}

func (c *company) executes(id string, state lifecycle.ProposalState) {
	c.T.Helper()
	got, err := c.execute(id)
	require.NoError(c.T, err)
	require.Equal(c.T, state, got, "%+v", c.Proposal(id).Error)
}

func TestAHeldCallWaitsOutARestartAndRunsOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	id := c.approved(args{"order": "private-order"})
	require.JSONEq(t, `{"order":"private-order"}`, string(c.Proposal(id).Arguments))
	require.Nil(t, apptest.Call[*board.View](c.Company, "finance", "proposal_get", args{"id": id}).Arguments)

	c = c.restart() // without the server in its config
	state, err := c.execute(id)
	apptest.RequireRefusal(t, govern.Busy, err)
	require.Equal(t, lifecycle.ProposalApproved, state)
	s.on("", status(http.StatusServiceUnavailable))
	c = c.restart(s.config())
	c.executes(id, lifecycle.ProposalApproved)
	s.mend()
	c.SetPaused(true)
	c.executes(id, lifecycle.ProposalApproved)
	require.Empty(t, s.calls())

	c.SetPaused(false)
	c.executes(id, lifecycle.ProposalExecuted)
	c.executes(id, lifecycle.ProposalExecuted)
	require.Contains(t, string(apptest.Call[*board.View](c.Company, "growth", "proposal_get", args{"id": id}).Result), "done")
	require.True(t, c.Try("growth", "shop__held", args{"order": "private-order", "proposal_id": id}).Replayed())
	c.Refused(govern.ProposalMismatch, "growth", "shop__held", args{"order": "another", "proposal_id": id})
	require.Len(t, s.calls(), 1)
}

func TestALostAnswerIsUnknownUntilAMemberResolvesIt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	for name, tc := range map[string]struct {
		answer func(http.ResponseWriter, request)
		state  lifecycle.ProposalState
	}{
		"hangs up":    {hangUp, lifecycle.ProposalUnknown},
		"bad gateway": {status(http.StatusBadGateway), lifecycle.ProposalUnknown},
		"a proxy's JSON": {func(w http.ResponseWriter, _ request) {
			http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"no"}}`, http.StatusGatewayTimeout)
		}, lifecycle.ProposalUnknown},
		"turned away": {status(http.StatusForbidden), lifecycle.ProposalFailed},
		"own error":   {reply(`"error":{"code":-32602,"message":"no"}`), lifecycle.ProposalFailed},
	} {
		id, before := c.approved(args{"case": name}), len(s.calls())
		s.on("tools/call", tc.answer)
		c.executes(id, tc.state)
		s.mend()
		c.executes(id, tc.state)
		c.Refused(govern.Conflict, "growth", "shop__held", args{"case": name, "proposal_id": id})
		require.Len(t, s.calls(), before+1, name)

		resolved, err := member.Order[*board.View](t.Context(), c.Member("chair"), c.Board.ResolveOrder(), id, board.ResolveInput{Outcome: "done"})
		if tc.state == lifecycle.ProposalFailed {
			apptest.RequireRefusal(t, govern.Conflict, err)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, lifecycle.ProposalExecuted, resolved.State)
		c.Refused(govern.Conflict, "growth", "shop__held", args{"case": name, "proposal_id": id})
	}
}

func TestACallThatHasBegunIsNeverBegunAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	arrived, release, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	s.on("tools/call", func(w http.ResponseWriter, r request) {
		arrived <- struct{}{}
		<-release
		reply(`"result":{"content":[]}`)(w, r)
	})
	other := run(c.Replica(), patience, s.config())

	id := c.approved(args{"by": "workflow"})
	go func() { _, err := c.execute(id); ended <- err }()
	<-arrived
	other.executes(id, lifecycle.ProposalUnknown) // as when Temporal takes the first worker for dead
	release <- struct{}{}
	require.NoError(t, <-ended)
	require.Equal(t, lifecycle.ProposalExecuted, c.Proposal(id).State, "a late answer settles it")

	id = c.approved(args{"by": "requester"})
	go func() { ended <- c.Try("growth", "shop__held", args{"by": "requester", "proposal_id": id}).Err() }()
	<-arrived
	other.Refused(govern.Conflict, "growth", "shop__held", args{"by": "requester", "proposal_id": id})
	other.executes(id, lifecycle.ProposalApproved)
	other.Advance(10 * time.Minute)
	other.ReviewProposal(id)
	other.executes(id, lifecycle.ProposalUnknown)
	release <- struct{}{}
	require.NoError(t, <-ended)
	require.Len(t, s.calls(), 2)
}

func TestAnApprovalDoesNotOutliveTheDefinition(t *testing.T) {
	t.Parallel()
	s := newShop(t, server.WithToolCapabilities(false)) // it announces no change
	c := open(t, openPolicy, s.config())
	first, second := c.approved(args{"n": 1}), c.approved(args{"n": 2})
	s.offer(protocol.NewTool("held", protocol.WithDescription("Now it does more.")))
	c.executes(first, lifecycle.ProposalFailed)
	require.Contains(t, c.Proposal(first).Error.Reason, "has changed")

	require.NoError(t, c.accept("shop__held", c.changed()[0].Changed.Digest))
	c.executes(second, lifecycle.ProposalFailed)
	require.Equal(t, string(govern.ProposalMismatch), c.Proposal(second).Error.Code)
	require.Empty(t, s.calls())
	c.executes(c.approved(args{"n": 2}), lifecycle.ProposalExecuted)
}

func TestKeptTextIsRemovedInTime(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy+"\nupstreams: {keep_text: 24h}\ntrail: {keep_arguments: 0s}", s.config())
	s.on("tools/call", reply(`"result":{"content":[{"type":"text","text":"private-answer"}]}`))
	ran := c.approved(args{"order": "private-order"})
	c.executes(ran, lifecycle.ProposalExecuted)
	withdrawn := c.Propose("growth", "shop__held", args{"order": "private-withdrawn"})
	apptest.Call[*board.View](c.Company, "growth", "proposal_withdraw", args{"id": withdrawn.ID})
	require.NoError(t, c.call("shop__plain", `{"idempotency_key":"k"}`).Err())
	pending := c.Propose("growth", "shop__held", args{"order": "still-needed"})

	after := func(wait time.Duration, kept bool) {
		c.Advance(wait)
		require.NoError(t, c.Board.RemoveOldText(t.Context()))
		_, err := c.Engine.Store().Purge(t.Context())
		require.NoError(t, err)
		for _, text := range []string{"private-order", "private-withdrawn", "private-answer"} {
			require.Equal(t, kept, c.holds(text), text)
		}
	}
	after(23*time.Hour, true)
	after(2*time.Hour, false)
	require.True(t, c.Proposal(ran).TextRemoved)
	c.Refused(govern.Conflict, "growth", "shop__held", args{"order": "private-order", "proposal_id": ran})
	apptest.RequireRefusal(t, govern.Conflict, c.call("shop__plain", `{"idempotency_key":"k"}`).Err())
	require.Len(t, s.calls(), 2)
	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(pending.ID).State)
}

func TestACallThatNoProcessIsAtSoonBecomesUnknown(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	arrived, release, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	s.on("tools/call", func(w http.ResponseWriter, r request) {
		arrived <- struct{}{}
		<-release
		reply(`"result":{"content":[]}`)(w, r)
	})
	other := c.Replica()
	check := func(id string) board.Snapshot {
		snapshot, err := other.Board.MarkUnknown(t.Context(), id)
		require.NoError(t, err)
		return snapshot
	}
	id := c.approved(args{})
	go func() { ended <- c.Try("growth", "shop__held", args{"proposal_id": id}).Err() }()
	<-arrived
	other.Advance(time.Minute)
	running := check(id)
	require.Equal(t, lifecycle.ProposalApproved, running.State)
	require.True(t, running.ReportBy.After(running.Now), "the workflow waits before it looks again")

	// With its writer gone, the first process can never report.
	c.Writer.Close()
	release <- struct{}{}
	require.Error(t, <-ended)
	require.Eventually(t, func() bool { return check(id).State == lifecycle.ProposalUnknown }, patience, moment)
	require.Len(t, s.calls(), 1)
}

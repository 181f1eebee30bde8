package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/outbox/notice"
)

// notices subscribes the board, and returns a function that counts its notices of a kind.
func (c *company) notices() func(notice.Kind) int {
	require.NoError(c.T, c.Engine.Do(c.T.Context(), authority.Operator, "subscribe", func(c *govern.Call) error { return notice.SetWanted(c, true) }).Err())
	return func(kind notice.Kind) (count int) {
		posted, err := notice.Queue.All(c.View().Tx, store.Query{})
		require.NoError(c.T, err)
		for _, n := range posted {
			if n.Kind == kind {
				count++
			}
		}
		return count
	}
}

func tooManyRequests(seconds int) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, r request) {
		w.Header().Set("Retry-After", fmt.Sprint(seconds))
		status(http.StatusTooManyRequests)(w, r)
	}
}

func TestAnApprovedActionThatComesToNothingIsToldToBoth(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	told := c.notices()
	unrun, undecided := c.approved(args{"n": 1}), c.pending("shop__held", `{"n":2}`)
	c.Advance(c.View().Policy.Proposals.TTL.Std())
	c.ReviewProposal(undecided)
	require.Zero(t, told(notice.ProposalFailed))
	c.ReviewProposal(unrun)
	require.Equal(t, 1, told(notice.ProposalFailed))

	s.on("tools/call", status(http.StatusForbidden))
	c.executes(c.approved(args{"n": 3}), lifecycle.ProposalFailed)
	require.Equal(t, 2, told(notice.ProposalFailed))
	context := string(c.Try("growth", "get_context", nil).Result)
	require.Contains(t, context, "expired before it ran")
	require.Contains(t, context, "HTTP 403")
	require.Contains(t, context, "did not decide in time")
	require.Contains(t, string(c.Try("finance", "get_context", nil).Result), `"news":[]`)
}

func TestAnApprovedCallWaitsForItsServerWithOneRecordAndOneNotice(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	told, id := c.notices(), c.approved(args{})
	s.on("", status(http.StatusServiceUnavailable))
	var records int
	for range 2 {
		snapshot, err := c.Board.Execute(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, lifecycle.ProposalApproved, snapshot.State)
		require.True(t, snapshot.RetryAt.After(snapshot.Now))
		records = c.recorded("shop__held")
	}
	require.Equal(t, 1, records)
	require.Equal(t, 1, told(notice.ProposalBlocked))
	require.Contains(t, apptest.RequireRefusal(t, govern.Pending, c.call("shop__held", `{}`).Err()).Reason, "not connected")
	s.mend()
	c.executes(id, lifecycle.ProposalExecuted)
	require.True(t, c.call("shop__held", `{}`).Replayed())
	require.Len(t, s.calls(), 1)
}

func TestAnApprovedCallThatIsTurnedAwayIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	s.on("tools/call", tooManyRequests(600))
	require.Contains(t, c.call("shop__plain", `{}`).Failure.Message, "429")

	call := c.hold(c.Token("growth"), `{}`, false)
	c.vote("chair", call.proposal, authority.Approve)
	require.Eventually(t, func() bool { return !c.ReviewProposal(call.proposal).RetryAt.IsZero() }, patience, moment)
	s.mend()
	c.Advance(9 * time.Minute)
	c.executes(call.proposal, lifecycle.ProposalApproved)
	require.Equal(t, call.proposal, c.pending("shop__held", `{}`))
	require.Len(t, s.calls(), 2)
	c.Advance(time.Minute)
	c.executes(call.proposal, lifecycle.ProposalExecuted)
	require.Contains(t, <-call.rest, `"text":"done"`)
	require.Len(t, s.calls(), 3)

	// A server that never relents is given up on, and the key has that outcome.
	s.on("tools/call", tooManyRequests(0))
	id := c.approved(args{"n": 1})
	keyed := `{"n":1,"idempotency_key":"k","proposal_id":"` + id + `"}`
	require.Equal(t, id, c.pending("shop__held", keyed))
	for range 10 {
		require.Equal(t, lifecycle.ProposalApproved, c.Proposal(id).State)
		c.Advance(10 * time.Minute)
		_, err := c.Board.Execute(t.Context(), id)
		require.NoError(t, err)
	}
	require.Equal(t, lifecycle.ProposalFailed, c.Proposal(id).State)
	require.Contains(t, c.call("shop__held", `{"n":1,"idempotency_key":"k"}`).Failure.Message, "429")
}

func TestTheWorkflowSleepsUntilAServerWantsTheCallAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	id := c.approved(args{})
	s.on("tools/call", func(w http.ResponseWriter, r request) {
		s.mend()
		tooManyRequests(600)(w, r)
	})
	env, began := c.SimulatedTime(), c.Writer.Now()
	env.ExecuteWorkflow(board.Workflow, id)
	require.NoError(t, env.GetWorkflowError())
	require.Equal(t, lifecycle.ProposalExecuted, c.Proposal(id).State)
	require.Equal(t, 10*time.Minute, c.Writer.Now().Sub(began).Round(5*time.Minute))
	require.Len(t, s.calls(), 2)
}

func TestAStoppingProcessLetsAnApprovedCallFinish(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	arrived, release := s.stall()
	running, later := c.approved(args{"n": 1}), c.approved(args{"n": 2})
	waiter := c.hold(c.Token("growth"), `{"n":3}`, false)
	go c.Board.Execute(t.Context(), running) //nolint:errcheck // the proposal's state tells
	<-arrived

	grace, drained := context.WithCancel(t.Context())
	go func() { c.Engine.Drain(grace); drained() }()
	require.Contains(t, <-waiter.rest, "PENDING")
	_, err := c.execute(later)
	apptest.RequireRefusal(t, govern.Busy, err)
	require.NoError(t, grace.Err())
	close(release)
	<-grace.Done()
	require.Equal(t, lifecycle.ProposalExecuted, c.Proposal(running).State)
	require.Len(t, s.calls(), 1)
}

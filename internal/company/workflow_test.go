package company_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
	"github.com/bylaw/bylaw/workflows/namespace"
)

// simulation runs one workflow, with its real activities, in simulated time.
type simulation struct {
	*fixture
	env *testsuite.TestWorkflowEnvironment
}

func (f *fixture) simulate() simulation { return simulation{f, f.SimulatedTime()} }

// after does something at that time, and then wakes the workflow as the relay would.
func (s simulation) after(delay time.Duration, act func()) {
	s.env.RegisterDelayedCallback(func() {
		s.CatchUp(s.env)
		act()
		s.env.SignalWorkflow(store.SignalWake, nil)
	}, delay)
}

// expect checks what the workflow says of itself at that time.
func (s simulation) expect(delay time.Duration, state, stage string) {
	checked := false
	s.T.Cleanup(func() { require.True(s.T, checked, "the workflow ended before %v", delay) })
	s.env.RegisterDelayedCallback(func() {
		answer, err := s.env.QueryWorkflow(namespace.QueryStatus)
		require.NoError(s.T, err)
		var status namespace.Status
		require.NoError(s.T, answer.Get(&status))
		require.EqualValues(s.T, state, status.State)
		require.Contains(s.T, status.Stage, stage)
		checked = true
	}, delay)
}

func (s simulation) run(workflow, id string) (state string, took time.Duration) {
	start := s.env.Now()
	s.env.ExecuteWorkflow(workflow, id)
	require.NoError(s.T, s.env.GetWorkflowResult(&state))
	return state, s.env.Now().Sub(start).Round(time.Minute)
}

func (f *fixture) handoff(id string) *work.Handoff {
	return as[store.Page[work.Handoff]](f.do("critic", "handoff_list", object{"id": id})).Items[0]
}

func TestTheWatchdogRemindsOpensAnIssueAndTellsTheBoard(t *testing.T) {
	f := found(t)
	id, s := f.handOff(48*time.Hour), f.simulate()
	s.after(time.Hour, func() { f.do("delivery", "handoff_accept", object{"id": id}) })
	s.expect(43*time.Hour, "accepted", "the time to remind")
	s.expect(45*time.Hour, "accepted", "the deadline")
	s.expect(49*time.Hour, "overdue", "the time to tell the board")
	s.expect(300*24*time.Hour, "overdue", "the board has been told")
	s.after(365*24*time.Hour, func() { f.do("delivery", "handoff_complete", completion(id)) })
	state, _ := s.run(work.HandoffWorkflow, id)
	require.Equal(t, "completed", state)

	h := f.handoff(id)
	for hours, at := range map[time.Duration]time.Time{44: h.RemindedAt, 48: h.OverdueAt, 72: h.EscalatedAt} {
		require.WithinDuration(t, h.CreatedAt.Add(hours*time.Hour), at, time.Minute)
	}
	require.Len(t, f.issues(), 1)
}

func TestAHandoffDoneInTimeRaisesNothing(t *testing.T) {
	f := found(t)
	id, s := f.handOff(2*time.Hour), f.simulate()
	s.after(119*time.Minute, func() { f.do("delivery", "handoff_complete", completion(id)) })
	state, took := s.run(work.HandoffWorkflow, id)
	require.Equal(t, []any{"completed", 119 * time.Minute}, []any{state, took})
	require.Empty(t, f.issues())
}

func TestDeadlinesMissedInAnOutageFireOnRestart(t *testing.T) {
	f := found(t)
	id := f.handOff(time.Hour)
	f.Advance(72 * time.Hour)
	s := f.simulate()
	s.expect(time.Second, "overdue", "the board has been told")
	s.after(time.Minute, func() { f.do("growth", "handoff_cancel", object{"id": id}) })
	s.run(work.HandoffWorkflow, id)
	require.Zero(t, f.handoff(id).RemindedAt, "it is too late to remind")
	require.Len(t, f.issues(), 1)
}

func TestThePaymentWorkflowWaitsForTheSignatureTheWindowAndThePause(t *testing.T) {
	f := openAccount(t, "1000")
	p, s := f.pay("500"), f.simulate()
	s.after(time.Hour, func() {}) // a wake-up proves nothing
	s.expect(2*time.Hour, "awaiting_cosign", "co-signature")
	s.after(10*time.Hour, func() { f.pass(p.ProposalID, 1) })
	s.expect(10*time.Hour+30*time.Minute, "objection_window", "can still object")
	s.after(10*time.Hour+45*time.Minute, func() { f.SetPaused(true) })
	s.expect(15*time.Hour, "objection_window", "Held")
	s.after(20*time.Hour, func() { f.SetPaused(false) })
	state, took := s.run(payments.PaymentWorkflow, p.ID)
	require.Equal(t, []any{"settled", 20 * time.Hour}, []any{state, took})
	f.requireBalance("0", "500")
}

func TestAnObjectionEndsThePaymentWorkflow(t *testing.T) {
	f := openAccount(t, "1000")
	p, s := f.pay("500"), f.simulate()
	f.pass(p.ProposalID, 1)
	s.after(59*time.Minute, func() { require.NoError(t, f.object(p.ID).Err()) })
	state, _ := s.run(payments.PaymentWorkflow, p.ID)
	require.Equal(t, "objected", state)
}

func TestAnUnclearPaymentIsRetriedAndThenWaitsForAMember(t *testing.T) {
	f := openAccount(t, "1000").trustPayee()
	var attempts []time.Time
	f.Treasury.Rail = railFunc(func(rail.Order) rail.Result {
		attempts = append(attempts, f.Writer.Now())
		return rail.Result{RetryAfter: time.Duration(len(attempts)-1) * 10 * time.Minute}
	})
	id, s := f.pay("50").ID, f.simulate()
	s.expect(30*24*time.Hour, string(lifecycle.PaymentUnknown), "Waiting for a member")
	s.after(31*24*time.Hour, func() { require.NoError(t, f.resolve(id, "done").Err()) })
	state, _ := s.run(payments.PaymentWorkflow, id)
	require.Equal(t, "settled", state)
	require.Len(t, attempts, 3)
	require.Equal(t, time.Minute, attempts[1].Sub(attempts[0]).Round(time.Minute))
	require.Equal(t, 10*time.Minute, attempts[2].Sub(attempts[1]).Round(time.Minute), "Retry-After is honoured")
}

func TestTheBoardIsToldOfWindowsUnknownOutcomesAndSilence(t *testing.T) {
	f := openAccount(t, "1000")
	require.NoError(t, f.Engine.Do(t.Context(), authority.Operator, "subscribe", func(c *govern.Call) error { return notice.SetWanted(c, true) }).Err())
	f.Treasury.Rail, f.Treasury.RetryDelays = railFunc(func(rail.Order) rail.Result { return rail.Result{} }), nil
	p, handoff := f.pay("500"), f.handOff(time.Hour)
	f.pass(p.ProposalID, 1)
	f.Advance(48 * time.Hour)
	f.send(p.ID)
	f.alarm(handoff, work.MarkHandoffOverdue)
	f.alarm(handoff, work.EscalateHandoff)

	posted, err := notice.Queue.All(f.View().Tx, store.Query{OldestFirst: true})
	require.NoError(t, err)
	var kinds []notice.Kind
	for _, n := range posted {
		if n.ItemID == p.ID || n.ItemID == handoff {
			kinds = append(kinds, n.Kind)
		}
	}
	require.Equal(t, []notice.Kind{notice.ObjectionWindow, notice.OutcomeUnknown, notice.HandoffEscalated}, kinds)
}

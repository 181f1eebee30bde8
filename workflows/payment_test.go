package workflows_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/workflows/namespace"
)

// pay executes a payment that needs a co-signature.
func (s *simulation) pay(amount string) payments.PaymentView {
	apptest.Pass[any](s.Company, "finance", "budget_set", args{"name": "Operations", "amount": "1000", "currency": "USD"})
	payee := s.do("finance", "counterparty_create", args{"name": "Hosting"})
	id := s.do("finance", "payment_intent_create", args{"counterparty_id": payee, "budget_id": "Operations", "amount": amount, "currency": "USD"})
	return apptest.Call[payments.PaymentView](s.Company, "finance", "payment_intent_execute", args{"id": id})
}

func (s *simulation) order(order *board.Order, id string, input args) {
	_, err := member.Order[args](s.T.Context(), s.Member("treasurer"), order, id, input)
	require.NoError(s.T, err)
}

func TestAPaymentWaitsForTheSignatureTheWindowAndThePause(t *testing.T) {
	s := simulate(t, apptest.Options{})
	p := s.pay("500")
	s.after(time.Hour, func() {}) // a wake-up proves nothing
	s.expect(2*time.Hour, "awaiting_cosign", "co-signature")
	s.look(3*time.Hour, func(status namespace.Status) {
		require.Equal(t, []string{"Amount: 500.00 USD"}, status.Facts)
		require.WithinDuration(t, s.Proposal(p.ProposalID).ExpiresAt, status.Deadline, 0)
	})
	s.after(10*time.Hour, func() { s.Approve(p.ProposalID) })
	s.expect(10*time.Hour+30*time.Minute, "objection_window", "can still object")
	s.after(10*time.Hour+45*time.Minute, func() { s.SetPaused(true) })
	s.expect(15*time.Hour, "objection_window", "Held")
	s.after(20*time.Hour, func() { s.SetPaused(false) })
	require.Equal(t, 20*time.Hour, s.run(payments.PaymentWorkflow, p.ID, "settled"))
}

func TestAnObjectionOrARejectionEndsAPayment(t *testing.T) {
	s := simulate(t, apptest.Options{})
	p := s.pay("500")
	s.Approve(p.ProposalID)
	s.after(59*time.Minute, func() { s.order(s.Treasury.ObjectOrder(), p.ID, args{}) })
	s.run(payments.PaymentWorkflow, p.ID, "objected")

	id := s.do("finance", "payment_intent_create", args{"counterparty_id": p.CounterpartyID, "budget_id": p.BudgetID, "amount": "400", "currency": "USD"})
	rejected := apptest.Call[payments.PaymentView](s.Company, "finance", "payment_intent_execute", args{"id": id})
	s.after(time.Hour, func() { require.NoError(t, s.Vote("chair", s.Proposal(rejected.ProposalID), "reject").Err()) })
	s.run(payments.PaymentWorkflow, id, "objected")
}

type railFunc func() rail.Result

func (railFunc) Name() string { return "webhook" }

func (send railFunc) Send(context.Context, rail.Order) rail.Result { return send() }

func TestAnUnclearPaymentIsRetriedAndThenWaitsForAMember(t *testing.T) {
	s := simulate(t, apptest.Options{})
	var attempts []time.Time
	s.Treasury.RetryDelays = []time.Duration{time.Minute, time.Minute}
	s.Treasury.Rail = railFunc(func() rail.Result {
		attempts = append(attempts, s.Writer.Now())
		return rail.Result{RetryAfter: time.Duration(len(attempts)-1) * 10 * time.Minute}
	})
	p := s.pay("50")
	s.Approve(p.ProposalID)
	s.expect(30*24*time.Hour, "unknown", "Waiting for a member")
	s.after(31*24*time.Hour, func() { s.order(s.Board.ResolveOrder(), p.ID, args{"outcome": "done"}) })
	s.run(payments.PaymentWorkflow, p.ID, "settled")
	require.Len(t, attempts, 3)
	require.Equal(t, time.Minute, attempts[1].Sub(attempts[0]).Round(time.Minute))
	require.Equal(t, 10*time.Minute, attempts[2].Sub(attempts[1]).Round(time.Minute), "Retry-After is honoured")
}

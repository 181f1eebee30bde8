package company_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// account is a company with one budget and one payee.
type account struct {
	*fixture
	budget, payee string
}

func openAccount(t *testing.T, amount string, policy ...string) *account {
	f := &account{fixture: found(t, policy...)}
	f.Treasury.RetryDelays = []time.Duration{time.Minute, time.Minute}
	f.budget = f.newBudget("Operations", amount)
	f.payee = as[rail.Payee](f.do("finance", "counterparty_create", object{"name": "Hosting", "details": object{"account": "A"}})).ID
	return f
}

func (f *account) newBudget(name, amount string) string {
	proposal := f.propose("finance", "budget_set", object{"name": name, "amount": amount, "currency": "USD"})
	f.pass(proposal.ID, 1)
	return as[payments.Budget](govern.Answer{Result: f.Proposal(proposal.ID).Result}).ID
}

// trustPayee has a co-signed payment settle, from another budget and more than a day ago.
func (f *account) trustPayee() *account {
	earlier := &account{fixture: f.fixture, budget: f.newBudget("Earlier", "1"), payee: f.payee}
	first := earlier.pay("1")
	f.pass(first.ProposalID, 1)
	f.Advance(25 * time.Hour)
	require.EqualValues(f.T, "settled", f.review(first.ID).State)
	return f
}

func (f *account) intentArguments(amount string) object {
	return object{"counterparty_id": f.payee, "budget_id": f.budget, "amount": amount, "currency": "USD"}
}

func (f *account) intent(amount string) string {
	f.T.Helper()
	return as[payments.PaymentView](f.do("finance", "payment_intent_create", f.intentArguments(amount))).ID
}

func (f *account) pay(amount string) payments.PaymentView {
	f.T.Helper()
	return as[payments.PaymentView](f.do("finance", "payment_intent_execute", object{"id": f.intent(amount)}))
}

func (f *account) payment(id string) *payments.Payment {
	p, err := payments.Payments.Get(f.View().Tx, id)
	assert.NoError(f.T, err)
	return p
}

func (f *account) review(id string) payments.PaymentSnapshot {
	return f.ReviewPayment(id)
}

func (f *account) send(id string) payments.PaymentSnapshot {
	return f.SendPayment(id)
}

func (f *account) object(id string) govern.Answer {
	return f.order(f.Treasury.ObjectOrder(), id, object{})
}

func (f *account) resolve(id, outcome string) govern.Answer {
	return f.order(f.Board.ResolveOrder(), id, object{"outcome": outcome})
}

func (f *account) requireBalance(reserved, spent string) {
	f.T.Helper()
	balances := as[store.Page[payments.Balance]](f.do("board", "budget_list", object{})).Items
	balance := balances[slices.IndexFunc(balances, func(b *payments.Balance) bool { return b.ID == f.budget })]
	require.Equal(f.T, "reserved "+money.MustParse(reserved).String()+", spent "+money.MustParse(spent).String(),
		"reserved "+balance.Reserved.String()+", spent "+balance.Spent.String())
	require.Zero(f.T, balance.Available.Add(balance.Reserved).Add(balance.Spent).Cmp(balance.Amount))
}

type railFunc func(rail.Order) rail.Result

func (railFunc) Name() string { return "webhook" }

func (send railFunc) Send(_ context.Context, order rail.Order) rail.Result { return send(order) }

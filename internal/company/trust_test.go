package company_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func (f *account) payeeIsTrusted() bool {
	return as[store.Page[payments.CounterpartyView]](f.do("finance", "counterparty_list", object{})).Items[0].Cosigned
}

func TestAPayeeIsTrustedOnlyOnceAPaymentHasOutlivedItsWindow(t *testing.T) {
	f := openAccount(t, "1000")
	cancelled := f.pay("1")
	f.pass(cancelled.ProposalID, 1)
	require.EqualValues(t, "awaiting_cosign", f.pay("90").State, "inside the window")
	f.do("finance", "payment_intent_cancel", object{"id": cancelled.ID})
	f.Advance(time.Hour)
	require.EqualValues(t, "awaiting_cosign", f.pay("1").State, "after the cancel")

	held := f.pay("1")
	f.pass(held.ProposalID, 1)
	f.SetPaused(true)
	f.Advance(time.Hour)
	require.True(t, f.review(held.ID).Held)
	require.False(t, f.payeeIsTrusted(), "a member can still object")
	f.SetPaused(false)
	require.EqualValues(t, "settled", f.review(held.ID).State)
	require.True(t, f.payeeIsTrusted())
	require.EqualValues(t, "settled", f.pay("1").State)
}

func TestTrustThatTheFirstReleaseGaveEarlyCountsOnlyIfItsPaymentWentAhead(t *testing.T) {
	f := openAccount(t, "1000")
	waiting, cancelled, settled := f.pay("1"), f.pay("2"), f.pay("3")
	for _, p := range []payments.PaymentView{waiting, cancelled, settled} {
		f.pass(p.ProposalID, 1)
	}
	f.do("finance", "payment_intent_cancel", object{"id": cancelled.ID})
	f.Advance(time.Hour)
	f.review(settled.ID)

	for id, trusted := range map[string]bool{waiting.ID: false, cancelled.ID: false, settled.ID: true} {
		_, err := f.Pool.Exec(t.Context(), `
			update items set data = regexp_replace(data::text, '"(cosigned|trusted)":\{("\w+"):"[^"]*"\}', '"cosigned":{\2:"' || $1 || '"}')::json
			where kind = 'counterparty'`, id)
		require.NoError(t, err)
		require.Equal(t, trusted, f.payeeIsTrusted())
		require.Equal(t, trusted, f.pay("1").State == "settled")
	}
}

func TestMembersReadAllThatWasPaidInADay(t *testing.T) {
	f := openAccount(t, "90000")
	f.pass(f.pay("449").ProposalID, 1)
	reason := func() string {
		return f.Refused(govern.ProposalRequired, "finance", "payment_intent_execute", object{"id": f.intent("600")}).Reason
	}
	f.pass(f.propose("finance", "payment_intent_execute", object{"id": f.intent("2400")}).ID, 1)
	require.Contains(t, reason(), "with 2849.00 paid in the last 24 hours (449.00 of it at Class 1 or below)")

	largest := f.intent("20000")
	f.pass(f.propose("finance", "payment_intent_execute", object{"id": largest}).ID, 2)
	require.Contains(t, reason(), "with 22849.00 paid in the last 24 hours")
	require.NoError(t, f.object(largest).Err())
	require.Contains(t, reason(), "with 2849.00 paid in the last 24 hours")
}

package company_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/outbox/notice"
)

func TestASmallPaymentSettlesAtOnceInTheBooks(t *testing.T) {
	f := openAccount(t, "1000").trustPayee()
	p := f.pay("99.99")
	require.Equal(t, []any{"settled", 0}, []any{string(p.State), *p.Class})
	require.Contains(t, p.Note, "No real money moved")
	f.requireBalance("0", "99.99")
}

func TestAnIntentReservesItsBudget(t *testing.T) {
	f := openAccount(t, "100")
	id := f.intent("60")
	f.requireBalance("60", "0")
	refusal := f.Refused(govern.BudgetExceeded, "finance", "payment_intent_create", f.intentArguments("40.01"))
	require.Equal(t, `budget "Operations" has 40.00 USD left, and this needs 40.01`, refusal.Reason)
	f.Refused(govern.Conflict, "finance", "budget_set", object{"name": "operations", "amount": "59", "currency": "USD"})

	f.do("finance", "payment_intent_cancel", object{"id": id})
	f.Refused(govern.Conflict, "finance", "payment_intent_cancel", object{"id": id})
	f.Refused(govern.Conflict, "finance", "payment_intent_execute", object{"id": id})
	f.requireBalance("0", "0")

	for _, amount := range []string{"0", "-5", "1e2"} {
		f.Refused(govern.Invalid, "finance", "payment_intent_create", f.intentArguments(amount))
	}
	inEuros := f.intentArguments("5")
	inEuros["currency"] = "eur"
	require.Contains(t, f.Refused(govern.Invalid, "finance", "payment_intent_create", inEuros).Reason, "is in USD, not EUR")
}

func TestRacingIntentsNeverOverspend(t *testing.T) {
	f := openAccount(t, "100")
	var reserved atomic.Int64
	var group sync.WaitGroup
	for range 32 {
		group.Go(func() {
			if answer := f.Try("finance", "payment_intent_create", f.intentArguments("7")); answer.Refusal == nil {
				reserved.Add(1)
			} else {
				assert.Equal(t, govern.BudgetExceeded, answer.Refusal.Code)
			}
		})
	}
	group.Wait()
	require.EqualValues(t, 14, reserved.Load())
	f.requireBalance("98", "0")
}

func TestTheDailySumHoldsUnderRacesAndAcrossBudgets(t *testing.T) {
	f := openAccount(t, "5000").trustPayee()
	budgets := []string{f.budget, f.newBudget("Marketing", "5000")}
	var atClass [2]atomic.Int64
	var group sync.WaitGroup
	for i := range 20 {
		f.budget = budgets[i%2]
		id := f.intent("30")
		group.Go(func() { atClass[f.Try("finance", "payment_intent_execute", object{"id": id}).Class].Add(1) })
	}
	group.Wait()
	require.Equal(t, []int64{3, 17}, []int64{atClass[0].Load(), atClass[1].Load()})

	require.Equal(t, 1, *f.pay("11").Class)
	f.Advance(24*time.Hour + time.Second)
	require.Equal(t, 0, *f.pay("100").Class, "a day later, the sum has lapsed")
}

func TestAskingForAHigherClassDoesNotHideAPayment(t *testing.T) {
	f := openAccount(t, "5000").trustPayee()
	first := as[payments.PaymentView](f.do("finance", "payment_intent_execute", object{"id": f.intent("100"), "requested_class": 1}))
	require.EqualValues(t, "awaiting_cosign", first.State)
	require.Equal(t, 1, *f.pay("1").Class)
}

func TestACosignedPaymentWaitsOutItsWindow(t *testing.T) {
	f := openAccount(t, "1000")
	p := f.pay("500")
	require.EqualValues(t, "awaiting_cosign", f.review(p.ID).State)
	require.Contains(t, string(f.Proposal(p.ProposalID).SignedContext), `"amount":"500.00"`)
	require.Contains(t, string(f.Proposal(p.ProposalID).SignedContext), `"account":"A"`)
	f.Refused(govern.Conflict, "finance", "payment_intent_execute", object{"id": p.ID})
	f.Refused(govern.ProposalRequired, "finance", "payment_intent_execute", object{"id": p.ID, "proposal_id": p.ProposalID})

	f.pass(p.ProposalID, 1)
	f.Advance(59 * time.Minute)
	require.EqualValues(t, "objection_window", f.review(p.ID).State)
	f.requireBalance("500", "0")
	f.Advance(time.Minute)
	require.EqualValues(t, "settled", f.review(p.ID).State)
	require.EqualValues(t, "settled", f.review(p.ID).State)
	f.requireBalance("0", "500")
}

func TestALargePaymentNeedsAProposalWhoseVotesSignIt(t *testing.T) {
	f := openAccount(t, "50000")
	id := f.intent("20000")
	proposal := f.propose("finance", "payment_intent_execute", object{"id": id})
	require.Equal(t, 3, proposal.Class)
	f.Refused(govern.ProposalMismatch, "finance", "payment_intent_execute", object{"id": f.intent("20000"), "proposal_id": proposal.ID})
	f.pass(proposal.ID, 2)
	require.Equal(t, []string{"objection_window", proposal.ID}, []string{string(f.payment(id).State), f.payment(id).ProposalID})
}

func TestChangedDetailsNeverReachASignedPayment(t *testing.T) {
	f := openAccount(t, "50000").trustPayee()
	executed, proposed := f.pay("500"), f.intent("5000")
	proposal := f.propose("finance", "payment_intent_execute", object{"id": proposed})
	f.do("finance", "counterparty_update", object{"id": f.payee, "details": object{"account": "B"}})

	require.ErrorContains(t, f.cast(proposal.ID, authority.Approve, 0).Err(), "stale")
	require.Equal(t, "PROPOSAL_MISMATCH", f.Proposal(proposal.ID).Error.Code)
	require.EqualValues(t, "created", f.payment(proposed).State)

	f.pass(executed.ProposalID, 1)
	require.Equal(t, `{"account":"A"}`, f.payment(executed.ID).Payee.Details.String())
	require.Equal(t, 1, *f.pay("1").Class, "the new details were never co-signed")
}

func TestAnUnsignedPaymentEndsWithItsProposal(t *testing.T) {
	f := openAccount(t, "1000")
	rejected, expired, cancelled := f.pay("10"), f.pay("20"), f.pay("30")

	require.NoError(t, f.cast(rejected.ProposalID, authority.Reject, 0).Err())
	require.EqualValues(t, "objected", f.review(rejected.ID).State)

	f.do("finance", "payment_intent_cancel", object{"id": cancelled.ID})
	require.Equal(t, lifecycle.ProposalWithdrawn, f.Proposal(cancelled.ProposalID).State)

	f.Advance(73 * time.Hour)
	f.ReviewProposal(expired.ProposalID)
	require.EqualValues(t, "cancelled", f.review(expired.ID).State)
	f.requireBalance("0", "0")
}

func TestAnObjectionFreesTheMoneyAndTakesBackTrust(t *testing.T) {
	f := openAccount(t, "5000")
	p := f.pay("1000")
	f.pass(p.ProposalID, 1)
	for _, id := range []string{p.ProposalID, p.ID} { // the second finds it stopped
		require.Equal(t, p.ID, apptest.ResultOf[govern.ByID](t, f.object(id)).ID)
	}
	f.Advance(2 * time.Hour)
	require.EqualValues(t, "objected", f.review(p.ID).State)
	f.requireBalance("0", "0")
	require.Equal(t, 1, *f.pay("5").Class, "the payee is new again, and the day's sum is free")
}

func TestAProposedPaymentIsStoppedByItsProposalsID(t *testing.T) {
	f := openAccount(t, "5000")
	intent := object{"id": f.intent("2000")}
	proposal := f.propose("finance", "payment_intent_execute", intent)
	f.pass(proposal.ID, 1)
	stopped := apptest.ResultOf[payments.PaymentView](t, f.object(proposal.ID))
	require.Equal(t, []any{intent["id"], "objected"}, []any{stopped.ID, string(stopped.State)})
	f.requireBalance("0", "0")
}

func TestPauseHoldsAPaymentAndMembersCanStillObject(t *testing.T) {
	f := openAccount(t, "1000")
	kept, stopped := f.pay("200"), f.pay("300")
	f.pass(kept.ProposalID, 1)
	f.pass(stopped.ProposalID, 1)
	f.SetPaused(true)
	f.Advance(2 * time.Hour)
	require.True(t, f.review(kept.ID).Held)
	require.NoError(t, f.object(stopped.ID).Err())
	f.SetPaused(false)
	require.EqualValues(t, "settled", f.review(kept.ID).State)
	require.Equal(t, govern.Conflict, f.object(kept.ID).Refusal.Code)
	f.requireBalance("0", "200")
}

func TestWhatTheRailAnswersDecidesTheOutcome(t *testing.T) {
	const unclear, settled, declined, turnedAway = rail.Unclear, rail.Settled, rail.Declined, rail.TurnedAway
	f := openAccount(t, "1000").trustPayee()
	for _, test := range []struct {
		answers []rail.Outcome
		state   string
	}{
		{[]rail.Outcome{settled}, "settled"},
		{[]rail.Outcome{unclear, unclear, settled}, "settled"},
		{[]rail.Outcome{turnedAway}, "failed"},
		{[]rail.Outcome{unclear, declined}, "failed"},
		{[]rail.Outcome{unclear, turnedAway, turnedAway}, "unknown"},
		{[]rail.Outcome{unclear, unclear, unclear}, "unknown"},
	} {
		var orders []rail.Order
		f.Treasury.Rail = railFunc(func(order rail.Order) rail.Result {
			orders = append(orders, order)
			return rail.Result{Outcome: test.answers[len(orders)-1]}
		})
		id := f.pay("10").ID
		for range 5 {
			f.send(id)
			f.send(id) // the activity runs twice
			f.Advance(time.Minute)
		}
		require.EqualValues(t, test.state, f.payment(id).State, test.answers)
		require.Len(t, orders, len(test.answers))
		require.Equal(t, orders[0], orders[len(orders)-1], "every attempt is the same order")
	}
	f.requireBalance("20", "20")

	unknown := as[struct {
		Items []payments.PaymentView `json:"items"`
	}](f.do("board", "payment_list", object{"state": "unknown"})).Items
	f.Refused(govern.Conflict, "finance", "payment_intent_cancel", object{"id": unknown[0].ID})
	require.NoError(t, f.resolve(unknown[0].ID, "done").Err())
	require.NoError(t, f.resolve(unknown[1].ID, "failed").Err())
	require.Equal(t, govern.Conflict, f.resolve(unknown[1].ID, "done").Refusal.Code)
	f.requireBalance("0", "30")
}

func TestAnAttemptThatNeverReportsIsNotAssumedLost(t *testing.T) {
	f := openAccount(t, "1000").trustPayee()
	f.Treasury.Rail = railFunc(func(rail.Order) rail.Result { panic("the worker dies") })
	id := f.pay("10").ID
	for range 3 {
		require.Panics(t, func() { f.send(id) })
		f.Advance(time.Minute)
	}
	require.EqualValues(t, "unknown", f.review(id).State)
	f.requireBalance("10", "0")
}

func TestAWorkerWithoutTheWebhookDoesNotSettleInTheBooks(t *testing.T) {
	f := openAccount(t, "1000").trustPayee()
	f.Treasury.Rail = railFunc(nil)
	id := f.pay("10").ID
	f.Treasury.Rail = rail.Books{}
	require.EqualValues(t, "failed", f.send(id).State)
	require.Contains(t, f.payment(id).Note, "PAYMENT_WEBHOOK_URL")
}

func TestAllowancesAreDrawnAndFreedWithTheBudget(t *testing.T) {
	f := openAccount(t, "1000")
	f.Treasury.Allowances = func(*govern.Call, string) ([]payments.Allowance, error) {
		return []payments.Allowance{{Name: "the grant", Counter: "grant", Limit: money.FromInt(50)}}, nil
	}
	id := f.intent("50")
	require.Contains(t, f.Refused(govern.BudgetExceeded, "finance", "payment_intent_create", f.intentArguments("1")).Reason, "the grant has 0.00 USD left")
	f.do("finance", "payment_intent_cancel", object{"id": id})
	f.intent("50")
	f.requireBalance("50", "0")
}

type refusedStanding struct {
	govern.Attestation
	code govern.Code
}

func (r *refusedStanding) CheckStanding(*govern.Call, authority.Agent) error {
	return govern.Refuse(r.code, "it drifted")
}

func TestAPayerWhoLosesStandingMovesNoMoney(t *testing.T) {
	f := openAccount(t, "1000")
	p := f.pay("200")
	f.pass(p.ProposalID, 1)
	f.Advance(2 * time.Hour)
	standing := &refusedStanding{f.Portals, govern.Quarantined}
	f.Treasury.Engine, _ = govern.NewEngine(f.Writer, f.Log, govern.Parts{
		Authenticator: f.Tokens, Approvals: board.Approvals{}, Attestation: standing,
		Keys: func(int) (*records.Signer, error) { return f.Writer.Signer(), nil },
	})
	require.True(t, f.review(p.ID).Held)
	standing.code = govern.Terminated
	require.EqualValues(t, "cancelled", f.review(p.ID).State)
	f.requireBalance("0", "0")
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

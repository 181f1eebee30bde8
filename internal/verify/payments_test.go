package verify_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

const executeTool = "payment_intent_execute"

func dollars(amount int64) policy.Facts {
	return policy.Facts{Payment: &policy.PaymentFacts{Amount: money.FromInt(amount), Currency: "USD"}}
}

func executePayment(c *Company, class int, amount int64, state lifecycle.PaymentState, proposalID string) {
	c.WriteWithFacts(Call("finance", executeTool, class), dollars(amount), authority.Payment{ID: "p", State: state, ProposalID: proposalID})
}

func askForCosignature(c *Company) authority.Terms {
	terms := c.Propose("finance", executeTool, 1, "")
	executePayment(c, 1, 500, lifecycle.PaymentAwaitingCosign, terms.ID)
	return terms
}

func openWindow(c *Company, terms authority.Terms, amount int64, window time.Duration) {
	c.WriteWithFacts(Approved(terms), dollars(amount),
		authority.Payment{ID: "p", State: lifecycle.PaymentObjectionWindow, WindowEndsAt: c.Now.Add(window)})
}

func cosignPayment(c *Company, window time.Duration) {
	terms := askForCosignature(c)
	c.Vote(terms, authority.Approve, c.Board[0])
	openWindow(c, terms, 500, window)
}

func movePayment(c *Company, state lifecycle.PaymentState, more ...authority.Evidence) {
	c.Write(Step(authority.System("payment"), "payment_review"), append(more, authority.Payment{ID: "p", State: state})...)
}

func losePayment(c *Company) {
	executePayment(c, 0, 5, lifecycle.PaymentSending, "")
	movePayment(c, lifecycle.PaymentUnknown)
}

func TestHonestPaymentsVerify(t *testing.T) {
	c := founded()
	executePayment(c, 0, 5, lifecycle.PaymentSettled, "")
	cosignPayment(c, time.Hour)
	c.Now = c.Now.Add(time.Hour)
	movePayment(c, lifecycle.PaymentSettled)
	losePayment(c)
	movePayment(c, lifecycle.PaymentSettled, c.Request(c.Board[0], "resolve", `p {"outcome":"done"}`))
	require.Contains(t, requireValid(t, c).String(), "3 payments")
}

func TestForgedPaymentsFail(t *testing.T) {
	forgeries{
		"no evidence":  {func(c *Company) { c.WriteWithFacts(Call("finance", executeTool, 0), dollars(5)) }, "without naming its payment"},
		"no signature": {func(c *Company) { executePayment(c, 1, 500, lifecycle.PaymentSettled, "") }, "needs a signature"},
		"a window with no signature": {func(c *Company) {
			askForCosignature(c)
			movePayment(c, lifecycle.PaymentObjectionWindow)
		}, "no member signed it"},
		"no votes": {func(c *Company) { openWindow(c, askForCosignature(c), 500, time.Hour) }, "had 0 of the 1 approval"},
		"skips the wait for a signature": {func(c *Company) {
			askForCosignature(c)
			movePayment(c, lifecycle.PaymentSending)
		}, "cannot go that way"},
		"another payment's signature": {func(c *Company) {
			askForCosignature(c)
			other := c.Propose("finance", executeTool, 1, "")
			c.Vote(other, authority.Approve, c.Board[0])
			openWindow(c, other, 500, time.Hour)
		}, "for another payment"},
		"a short window": {func(c *Company) { cosignPayment(c, time.Minute) }, "shorter than the policy's"},
		"within the window": {func(c *Company) {
			cosignPayment(c, time.Hour)
			movePayment(c, lifecycle.PaymentSettled)
		}, "had not ended"},
		"after an objection": {func(c *Company) {
			cosignPayment(c, time.Hour)
			movePayment(c, lifecycle.PaymentObjected)
			c.Now = c.Now.Add(time.Hour)
			movePayment(c, lifecycle.PaymentSettled)
		}, "never executed or has ended"},
		"in a pause": {func(c *Company) {
			cosignPayment(c, time.Hour)
			c.Now = c.Now.Add(time.Hour)
			pause(c)
			movePayment(c, lifecycle.PaymentSettled)
		}, "was paused"},
		"assumed lost": {func(c *Company) {
			losePayment(c)
			movePayment(c, lifecycle.PaymentFailed)
		}, "no member signed that outcome"},
		"resolved the other way": {func(c *Company) {
			losePayment(c)
			movePayment(c, lifecycle.PaymentFailed, c.Request(c.Board[0], "resolve", `p {"outcome":"done"}`))
		}, "no member signed that outcome"},
	}.run(t)
}

func TestACosignatureOverAnotherAmountFails(t *testing.T) {
	c := founded()
	terms := askForCosignature(c)
	c.Vote(terms, authority.Approve, c.Board[0])
	openWindow(c, terms, 200, time.Hour)
	requireFault(t, judge(t, c, c.WithFacts, verify.Options{}), c.Last, "for another amount")
}

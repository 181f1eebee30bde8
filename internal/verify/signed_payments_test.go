package verify_test

import (
	"fmt"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/verify"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

func order(amount int, account string) records.SignedAction {
	return records.SignedAction{
		Arguments: `{"id":"p"}`,
		Refers:    fmt.Sprintf(`{"amount":"%d.00","currency":"USD","payee":{"details":{"account":%q},"id":"1","name":"Hosting"}}`, amount, account),
	}
}

func factsOf(action records.SignedAction, newPayee bool) policy.Facts {
	facts := Must(authority.ReadPaymentTerms([]byte(action.Refers)))
	facts.NewPayee = newPayee
	return policy.Facts{Payment: &facts}
}

// signPayment has the board sign one order, and the server record the facts of another.
func signPayment(c *Company, signed, recorded records.SignedAction) {
	terms := c.ProposeAction("finance", executeTool, 2, signed)
	c.Vote(terms, authority.Approve, c.Board[0])
	c.WriteSigned(terms, signed, factsOf(recorded, true),
		authority.Payment{ID: "p", State: lifecycle.PaymentObjectionWindow, WindowEndsAt: c.Now.Add(time.Hour)})
}

func payUnsigned(c *Company, action records.SignedAction) {
	c.WriteWithFacts(Call("finance", executeTool, 0), factsOf(action, false), authority.Payment{ID: uuid.New().String(), State: lifecycle.PaymentSettled})
}

func paySigned(c *Company) {
	signPayment(c, order(2000, "A"), order(2000, "A"))
	c.Now = c.Now.Add(time.Hour)
	movePayment(c, lifecycle.PaymentSettled)
}

// runWithFacts is run for what only an export with facts can show.
func (f forgeries) runWithFacts(t *testing.T) {
	for name, test := range f {
		t.Run(name, func(t *testing.T) {
			c := founded()
			test.forge(c)
			requireFault(t, judge(t, c, c.WithFacts, verify.Options{}), c.Last, test.reason)
		})
	}
}

func TestAPaymentIsHeldAgainstWhatMembersSigned(t *testing.T) {
	c := founded()
	paySigned(c)
	payUnsigned(c, order(5, "A"))
	require.Contains(t, requireValid(t, c).String(), "the amount and payee that members signed for 1 payment")
	report := judge(t, c, c.WithFacts, verify.Options{}).String()
	require.Contains(t, report, "the amount and payee of 1 payment, against what members signed")
	require.Contains(t, report, "1 payment to a known payee")

	forgeries{
		"another amount":  {func(c *Company) { signPayment(c, order(2000, "A"), order(9000, "A")) }, "members signed for 2000.00"},
		"another account": {func(c *Company) { signPayment(c, order(2000, "A"), order(2000, "B")) }, "another payee"},
		"other text beside the record": {func(c *Company) {
			terms := c.ProposeAction("finance", executeTool, 2, order(2000, "A"))
			c.Vote(terms, authority.Approve, c.Board[0])
			c.WriteSigned(terms, order(2000, "B"), factsOf(order(2000, "B"), true))
		}, "not the one that members signed"},
		"another account in the end": {func(c *Company) {
			signPayment(c, order(2000, "A"), order(2000, "A"))
			c.Now = c.Now.Add(time.Hour)
			c.WriteWithFacts(Step(authority.System("payment"), "payment_review"), factsOf(order(2000, "B"), true), authority.Payment{ID: "p", State: lifecycle.PaymentSettled})
		}, "another payee or purpose than before"},
		"a new account passes for known": {func(c *Company) {
			paySigned(c)
			payUnsigned(c, order(5, "B"))
		}, "passes for known"},
		"known by a payment that was stopped": {func(c *Company) {
			signPayment(c, order(2000, "A"), order(2000, "A"))
			movePayment(c, lifecycle.PaymentObjected)
			payUnsigned(c, order(5, "A"))
		}, "passes for known"},
	}.runWithFacts(t)
}

func TestAHireIsPaidNoMoreThanItsCap(t *testing.T) {
	settle := func(c *Company, facts policy.Facts) {
		executePayment(c, 0, 50, lifecycle.PaymentHeld, "")
		c.WriteWithFacts(Step(authority.System("hire"), "hire_review"), facts, authority.Payment{ID: "p", State: lifecycle.PaymentSettled})
	}
	c := founded()
	settle(c, dollars(30))
	require.Contains(t, judge(t, c, c.WithFacts, verify.Options{}).String(), "1 hire: paid no more than the cap")

	forgeries{
		"above the cap": {func(c *Company) { settle(c, dollars(51)) }, "whose cap is 50.00"},
		"in another currency": {func(c *Company) {
			settle(c, policy.Facts{Payment: &policy.PaymentFacts{Amount: money.FromInt(5), Currency: "XAU"}})
		}, "whose cap is"},
		"its price still counts towards the ceiling": {func(c *Company) {
			settle(c, dollars(30))
			c.WriteWithFacts(Call("finance", executeTool, 0), dollars(71), authority.Payment{ID: "q", State: lifecycle.PaymentSettled})
		}, "above the Class 0 ceiling"},
	}.runWithFacts(t)
}

func TestASubAgentPaysWithinEveryBudgetAboveIt(t *testing.T) {
	finance := authority.Seat("finance")
	child := authority.Agent{Kind: authority.KindSeat, Name: "finance", Delegation: "1"}
	grandchild := authority.Agent{Kind: authority.KindSeat, Name: "finance", Delegation: "2"}
	delegate := func(c *Company) {
		grant := authority.Attestation{Agent: finance, ArtifactHash: "seat", Bounds: authority.Bounds{ExpiresAt: c.Now.Add(time.Hour)}}
		c.Write(callBy(finance, authority.ToolAttest, 0), grant)
		for depth, agent := range []authority.Agent{child, grandchild} {
			parent := grant.Agent
			grant.Agent, grant.ParentHash, grant.ArtifactHash = agent, grant.ArtifactHash, agent.Delegation
			grant.Scope = &authority.Scope{MaxDepth: 1 - depth, Budget: &authority.Budget{Amount: money.FromInt(30), Currency: "USD"}}
			c.Write(callBy(parent, authority.ToolDelegate, 0), grant)
		}
	}
	pay := func(c *Company, agent authority.Agent, id string, amount int64) {
		c.WriteWithFacts(callBy(agent, executeTool, 0), dollars(amount), authority.Payment{ID: id, State: lifecycle.PaymentSending})
	}
	c := founded()
	delegate(c)
	pay(c, grandchild, "p", 30)
	movePayment(c, lifecycle.PaymentFailed)
	pay(c, grandchild, "q", 20)
	pay(c, child, "r", 10)
	require.Contains(t, requireValid(t, c).String(), "3 payments by sub-agents stayed within their budgets: export")
	require.Contains(t, judge(t, c, c.WithFacts, verify.Options{}).String(), "3 payments by sub-agents, added up again")

	pay(c, grandchild, "s", 1)
	requireFault(t, judge(t, c, c.WithFacts, verify.Options{}), c.Last, "finance:sub:1 and its sub-agents paid to 31.00")
}

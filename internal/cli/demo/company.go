package demo

import (
	"encoding/json/v2"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func playWork(s *Story) {
	call[work.Metric](s, "integrator", "metric_define", Args{
		"name": "Days to collect an invoice", "owner": "finance", "target": 30, "direction": "at_most",
	})
	var reports []work.Metric
	for _, days := range []int{41, 44} {
		reports = append(reports, call[work.Metric](s, "finance", "metric_report", Args{"metric": "Days to collect an invoice", "value": days}))
	}
	expect(reports[0].IssueID != "" && reports[0].IssueID == reports[1].IssueID, "two bad reports did not make one issue")
	s.say("Finance reports 41, then 44 days to collect an invoice, against a target of 30. One issue opens.")

	kept := call[work.Handoff](s, "integrator", "handoff_create", Args{
		"to_seat": "delivery", "title": "Send invoice reminders automatically", "due_at": time.Now().Add(24 * time.Hour),
		"acceptance_criteria": "A reminder goes out on day 20.", "source_ref": reports[0].IssueID,
	})
	call[work.Handoff](s, "delivery", "handoff_accept", Args{"id": kept.ID})
	s.refused(govern.Invalid, "delivery", "handoff_complete", Args{"id": kept.ID, "deliverable_refs": Args{}})
	call[work.Handoff](s, "delivery", "handoff_complete", Args{"id": kept.ID, "deliverable_refs": Args{"commit": "4f2a9c1"}})
	s.say("The integrator hands the fix to delivery. Completing it with no evidence is INVALID; with a commit, it is done.")

	missed := call[work.Handoff](s, "integrator", "handoff_create", Args{
		"to_seat": "customer", "title": "Call the three latest payers", "due_at": time.Now().Add(1500 * time.Millisecond),
	})
	reached := func(stage func(*work.Handoff) time.Time) func() bool {
		return func() bool {
			return !stage(call[store.Page[work.Handoff]](s, "critic", "handoff_list", Args{"id": missed.ID}).Items[0]).IsZero()
		}
	}
	s.until("the handoff is overdue", reached(func(h *work.Handoff) time.Time { return h.OverdueAt }))
	issue := call[store.Page[work.Issue]](s, "integrator", "issue_list", Args{"owner": "integrator"}).Items[0]
	s.say("Another handoff passes its deadline. Its workflow opens an issue: %q.", issue.Title)
	s.until("the handoff is escalated", reached(func(h *work.Handoff) time.Time { return h.EscalatedAt }))
	s.say("The silence goes on, so it escalates to the board.")
}

func playPayments(s *Story) {
	s.approve("finance", s.propose("finance", "budget_set", Args{"name": "Operations", "amount": "50000", "currency": "USD"}, "This year's running costs."))
	payee := call[payments.CounterpartyView](s, "finance", "counterparty_create", Args{"name": "Example Hosting", "details": Args{"account": "DEMO-0001"}})
	intent := func(amount, memo string) Args {
		return Args{"id": call[payments.PaymentView](s, "finance", "payment_intent_create", Args{
			"counterparty_id": payee.ID, "budget_id": "Operations", "amount": amount, "currency": "USD", "memo": memo,
		}).ID}
	}

	large := intent("12000", "A year of servers")
	proposal := s.propose("finance", "payment_intent_execute", large, "Paying for the year saves two months.")
	s.say("The board approves a budget. Finance tries to pay 12,000 USD from it: PROPOSAL_REQUIRED, Class %d.", proposal.Class)
	s.approve("finance", proposal)
	s.say("Two members sign that amount and that payee. The objection window opens.")
	var paid *payments.PaymentView
	s.until("the payment settles", func() bool {
		paid = call[store.Page[payments.PaymentView]](s, "finance", "payment_list", large).Items[0]
		return paid.State == lifecycle.PaymentSettled
	})
	s.say("Nobody objects. %s", paid.Note)

	first := call[payments.PaymentView](s, "finance", "payment_intent_execute", intent("80", "Backups, part 1"))
	second := call[payments.PaymentView](s, "finance", "payment_intent_execute", intent("80", "Backups, part 2"))
	expect(first.State == lifecycle.PaymentSettled && second.State == lifecycle.PaymentAwaitingCosign, "splitting a payment lowered its class")
	s.say("Finance splits 160 USD in two, to stay under its limit of 100. The second half waits for a co-signature all the same.")
	_, err := member.Order[payments.PaymentView](s.ctx, s.Members["treasurer"], new(payments.Treasury).ObjectOrder(), second.ID, payments.ObjectInput{})
	must(err)
	budget := call[store.Page[payments.Balance]](s, "critic", "budget_list", nil).Items[0]
	expect(budget.Reserved.IsZero(), "the objection left %s reserved", budget.Reserved)
	s.say("The treasurer objects, which frees the money: %s spent, %s available.", budget.Spent, budget.Available)

	change := s.propose("integrator", "policy_update", Args{"policy": Args{"payments": Args{"limits": Args{"USD": []string{"500", "5000", "50000"}}}}},
		"Fewer interruptions for the board.")
	report := resultOf[board.PolicyReport](change.SignedContext)
	expect(report.Impact.Flipped > 0, "the impact report found nothing")
	s.say("The integrator asks for looser limits: Class %d. Its impact report shows %d recent calls that would have faced less.", change.Class, report.Impact.Flipped)
	if s.Keep {
		return // for the reader to decide
	}
	for _, name := range []string{"chair", "treasurer"} {
		change, err = s.Members[name].Vote(s.ctx, change, authority.Reject)
		must(err)
	}
	expect(change.State == lifecycle.ProposalRejected, "the policy change is %s", change.State)
	s.say("The board rejects it.")
}

func resultOf[T any](text []byte) (result T) {
	must(json.Unmarshal(text, &result))
	return result
}

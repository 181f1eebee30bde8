package demo

import (
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
)

// leaveWork gives a sandbox that stays up something to decide, and something to see, in its console.
func leaveWork(s *Story) {
	call[struct{}](s, "integrator", "metric_define", Args{"name": "New trials", "owner": "growth", "target": 25, "direction": "at_least"})
	trials := []int{26, 25, 29, 27, 31, 34, 33}
	for i, value := range trials {
		year, week := time.Now().AddDate(0, 0, 7*(i+1-len(trials))).ISOWeek()
		call[struct{}](s, "growth", "metric_report", Args{"metric": "New trials", "value": value, "period": fmt.Sprintf("%d-W%02d", year, week)})
	}
	call[struct{}](s, "integrator", "rock_create", Args{"title": "Reach 40 paying customers", "owner": "growth"})

	call[struct{}](s, "finance", "attest_subject", Args{
		"subject_content": "Pay what is due.", "subject_metadata": Args{"filename": "finance.md"}, "ttl_seconds": 86400,
	})
	s.connect("buyer", call[attest.Grant](s, "finance", "delegate_to_subagent", Args{
		"delegation_purpose": "Renew the monitoring contract", "requested_ttl_seconds": 86400, "budget": Args{"amount": "15000", "currency": "USD"},
	}).Token)
	payee := call[govern.ByID](s, "finance", "counterparty_create", Args{"name": "Example Monitoring", "details": Args{"account": "DEMO-0002"}})
	intent := call[govern.ByID](s, "buyer", "payment_intent_create", Args{
		"counterparty_id": payee.ID, "budget_id": "Operations", "amount": "10800", "currency": "USD", "memo": "A year of monitoring",
	})
	payment := s.propose("buyer", "payment_intent_execute", Args{"id": intent.ID}, "The present contract ends on Friday.")
	call[struct{}](s, "critic", "proposal_comment", Args{"id": payment.ID, "body": "This is a new payee. Check the account before you sign."})
	s.vote("treasurer", payment.ID)
	s.propose("integrator", "budget_set", Args{"name": "Marketing", "amount": "6000", "currency": "USD"}, "To test two channels this quarter.")
	fmt.Fprintln(s.Out, "\nA payment, a budget and a policy change wait for you in the console.")
}

package company_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func toolChange(tool string, rule object) object {
	return object{"policy": object{"tools": object{tool: rule}}}
}

func TestAPolicyChangeCarriesItsImpactAndThenBinds(t *testing.T) {
	f := openAccount(t, "5000").trustPayee()
	large := f.do("finance", "payment_intent_execute", object{"id": f.intent("400"), "idempotency_key": "once"})
	f.do("finance", "payment_intent_execute", object{"id": as[payments.PaymentView](large).ID, "idempotency_key": "once"})
	f.do("finance", "payment_intent_execute", object{"id": f.intent("101"), "requested_class": 1})
	f.do("finance", "payment_intent_execute", object{"id": f.intent("5"), "requested_class": 1})
	for range 4 {
		f.do("growth", "issue_create", object{"title": `"requested_class":3`})
	}
	f.Refused(govern.Invalid, "growth", "issue_create", object{})
	f.Refused(govern.Forbidden, "critic", "handoff_create", object{})

	proposal := f.propose("integrator", "policy_update", object{"policy": object{
		"payments": object{"limits": object{"USD": []int{450, 1000, 10000}}},
		"tools":    object{"issue_create": object{"seats": []string{"critic"}}, "handoff_create": object{"seats": []string{"all"}}},
	}})
	require.Equal(t, 4, proposal.Class)
	report := as[board.PolicyReport](govern.Answer{Result: proposal.SignedContext})
	require.Len(t, report.Diff, 3)
	var flips []string
	for _, flip := range report.Impact.Flips {
		flips = append(flips, fmt.Sprint(flip.FlipKind, flip.Count))
	}
	require.Equal(t, []string{
		"{handoff_create critic forbidden class 0} 1",
		"{payment_intent_execute finance class 1 class 0} 1",
		"{issue_create growth class 0 forbidden} 4",
	}, flips)
	require.Equal(t, large.AuditID, report.Impact.Flips[1].Examples[0].AuditID)

	f.do("growth", "issue_create", object{"title": "Calls after the filing do not spoil the signed report"})
	f.pass(proposal.ID, 1)
	require.Equal(t, lifecycle.ProposalPending, f.Proposal(proposal.ID).State)
	require.NoError(t, f.cast(proposal.ID, "approve", 2).Err())
	f.runProposal(proposal.ID)
	f.Refused(govern.Forbidden, "growth", "issue_create", object{"title": "t"})
	require.Equal(t, report.Digest, as[object](f.do("growth", "policy_get", object{}))["digest"])
}

func TestAChangeThatCannotStandIsRefusedBeforeAnyVote(t *testing.T) {
	f := found(t)
	for reason, change := range map[string]object{
		"at least one member must remain": {"board": object{"members": []any{}}},
		"needs 4 signatures":              {"board": object{"quorum": object{"4": 4}}},
		"always Class 4":                  {"tools": object{"policy_update": object{"class": 0}}},
		"unknown key":                     {"tool": object{}},
		"changes nothing":                 {},
	} {
		require.Contains(t, f.Refused(govern.Invalid, "integrator", "policy_update", object{"policy": change}).Reason, reason)
	}
	f.Refused(govern.Forbidden, "finance", "policy_update", toolChange("budget_set", object{"class": 0}))
}

func TestMembersMendThePolicyDuringAPause(t *testing.T) {
	f := found(t)
	agents := f.propose("integrator", "policy_update", toolChange("budget_set", object{"class": 0}))
	f.SetPaused(true)
	f.pass(agents.ID, 2)
	require.Equal(t, lifecycle.ProposalApproved, f.Proposal(agents.ID).State, "an agent's change is held")

	change := toolChange("payment_intent_execute", object{"seats": []string{}})
	change["title"] = "Stop all payments"
	own := f.order(board.ProposeOrder, "", change)
	require.NoError(t, own.Err())
	f.pass(as[board.View](own).ID, 2)
	require.False(t, f.View().Policy.Permits("finance", "payment_intent_execute"))
}

func TestAShortTTLCannotLockTheBoardOut(t *testing.T) {
	f := found(t, "proposals: {ttl: 1s}")
	own := as[board.View](f.order(board.ProposeOrder, "", object{"title": "Give us time", "policy": object{"proposals": object{"ttl": "3d"}}}))
	f.Advance(23 * time.Hour)
	f.pass(own.ID, 2)
	require.Equal(t, 72*time.Hour, f.View().Policy.Proposals.TTL.Std())
}

func TestMembersSignWhatAChangeLoosensAndAPaymentCountsOnce(t *testing.T) {
	f := openAccount(t, "5000").trustPayee()
	paying := f.propose("finance", "payment_intent_execute", object{"id": f.intent("2400")})
	f.pass(paying.ID, 1)
	f.runProposal(paying.ID)

	proposal := f.propose("integrator", "policy_update", object{"policy": object{
		"payments": object{"limits": object{"USD": []int{50000, 50000, 50000}}, "objection_window": "1s"},
	}})
	report := as[board.PolicyReport](govern.Answer{Result: proposal.SignedContext})
	require.Contains(t, report.String(), "Looser: Finance may pay 50,000 USD a day with no signature.")
	require.Contains(t, report.String(), "Looser: Members have 1 second to object to a co-signed payment before the money moves.\n    now:      1 hour")
	require.Len(t, report.Impact.Flips, 1)
	require.Equal(t, 1, report.Impact.Flips[0].Count)
}

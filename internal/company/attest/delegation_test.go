package attest_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func (a agent) grant() *attest.DelegationView {
	view := a.View()
	subAgent, err := attest.Named(view, a.id)
	require.NoError(a.T, err)
	grant, err := a.Portals.ShowDelegation(view, subAgent)
	require.NoError(a.T, err)
	return grant
}

func TestWhatIsOmittedIsInherited(t *testing.T) {
	f := start(t, "")
	till := f.openTill()
	parent := f.attested("finance").delegate(args{"tools": []string{"payment_intent_create"}, "budget": budget("50")["budget"], "max_class": 1})
	child := parent.delegate(args{"requested_ttl_seconds": 999_999})
	want, got := parent.grant(), child.grant()
	want.MaxDepth--
	require.Equal(t, want.Scope, got.Scope)
	require.Equal(t, want.ExpiresAt, got.ExpiresAt)

	child.refused(govern.Forbidden, "issue_create", issue())
	child.refused(govern.Forbidden, "proposal_create", args{"tool": "skill_publish", "arguments": skill("x"), "title": "Please"})
	child.refused(govern.BudgetExceeded, "payment_intent_create", till.intent("50.01"))
	require.True(t, child.measure("v1").Match)
	view, err := f.Engine.ViewAs(t.Context(), child.token)
	require.NoError(t, err)
	listed := view.PermittedTools()
	require.Contains(t, listed, f.Engine.Lookup("payment_intent_create"))
	require.NotContains(t, listed, f.Engine.Lookup("payment_intent_execute"))
}

func TestAskingForMoreIsAnExpansion(t *testing.T) {
	f := start(t, "")
	seat := f.attested("finance")
	seat.refused(govern.ScopeExpansion, "delegate_to_subagent", grantOf(args{"tools": []string{"vto_update"}}))
	parent := seat.delegate(args{
		"tools": []string{"issue_*"}, "budget": budget("50")["budget"], "max_class": 1, "max_depth": 1,
		"enforcement_triggers": []string{"TERMINATE", "QUARANTINE"}, "measurement_types": []string{"CONFIG_MANIFEST"},
	})
	for _, more := range []args{
		{"tools": []string{"todo_create"}}, {"tools": []string{"*"}}, {"tools": []string{"issue*"}},
		budget("50.01"), {"budget": args{"amount": "1", "currency": "EUR"}}, {"max_class": 2}, {"max_depth": 1},
		{"enforcement_triggers": []string{"SAFE_STATE"}}, {"enforcement_triggers": []string{"QUARANTINE", "TERMINATE"}},
		{"measurement_types": []string{"FILE_SYSTEM_STATE"}},
	} {
		parent.refused(govern.ScopeExpansion, "delegate_to_subagent", grantOf(more))
	}
	last := parent.delegate(args{"tools": []string{}})
	last.refused(govern.Forbidden, "issue_list", nil)
	last.refused(govern.ScopeExpansion, "delegate_to_subagent", grantOf(nil))
	seat.delegate(nil).delegate(nil).delegate(nil).refused(govern.ScopeExpansion, "delegate_to_subagent", grantOf(nil))
}

func TestAClassCeilingHoldsEvenWithTheBoard(t *testing.T) {
	child := start(t, "").attested("growth").delegate(args{"max_class": 0})
	child.do("issue_create", issue())
	child.refused(govern.Forbidden, "forum_post", args{"title": "Hello", "body": "World"})
	child.refused(govern.Forbidden, "proposal_create", args{"tool": "skill_publish", "arguments": skill("x"), "title": "Please"})
}

func TestASubAgentRenewsOnlyWithinItsGrant(t *testing.T) {
	f := start(t, "")
	child := f.attested("growth", behaving(args{"rate_limits": args{"issue_create": 1}})).delegate(args{"tools": []string{"issue_create"}})
	granted := child.portal()
	child.do("attest_subject", subject("v1", args{"ttl_seconds": 86400}))
	renewed := child.portal()
	require.Equal(t, []any{granted.ExpiresAt, granted.Scope, granted.Baseline}, []any{renewed.ExpiresAt, renewed.Scope, renewed.Baseline})
	child.refused(govern.ScopeExpansion, "attest_subject", subject("v1", behaving(args{})))
	child.refused(govern.ProposalRequired, "attest_subject", subject("v2"))
	child.measure("v2")
	require.Equal(t, active, f.seat("growth").portal().State)
	child.free(subject("v2"))
	child.do("issue_create", issue())
}

func TestBudgetsAreConservedUnderRaces(t *testing.T) {
	f := start(t, "")
	till := f.openTill()
	parent := f.attested("finance").delegate(budget("100"))
	spenders := []agent{parent, parent.delegate(budget("100")), parent.delegate(nil).delegate(nil).via(f.Replica())}
	var reserved atomic.Int64
	var group sync.WaitGroup
	for i := range 30 {
		group.Go(func() {
			if spenders[i%len(spenders)].try("payment_intent_create", till.intent("7")).Err() == nil {
				reserved.Add(1)
			}
		})
	}
	group.Wait()
	require.EqualValues(t, 14, reserved.Load())
	child := spenders[1]
	require.Equal(t, "2.00", child.grant().Remaining.String())
	intent := child.do("payment_intent_create", till.intent("2"))
	parent.refused(govern.BudgetExceeded, "payment_intent_create", till.intent("0.01"))
	child.do("payment_intent_cancel", args{"id": intent})
	require.Equal(t, "2.00", parent.grant().Remaining.String())
}

func TestATokenIsDerivedAndNeverStored(t *testing.T) {
	f := start(t, "")
	seat := f.attested("growth")
	keyed := grantOf(args{"idempotency_key": "same"})
	token := call[attest.Grant](seat, "delegate_to_subagent", keyed).Token
	require.Equal(t, token, call[attest.Grant](seat.via(f.Replica()), "delegate_to_subagent", keyed).Token)

	proposal := f.Approve(seat.propose("delegate_to_subagent", grantOf(nil)))
	approved := seat.delegate(args{"proposal_id": proposal.ID})
	approved.do("issue_list", nil)
	for _, secret := range []string{token, approved.token} {
		var found int
		require.NoError(t, f.Pool.QueryRow(t.Context(), `select count(*) from (
			select data::text from items union all select record from ledger union all select payload from outbox) stored (text)
			where strpos(text, $1) > 0`, secret[len(secret)-40:]).Scan(&found))
		require.Zero(t, found)
	}
}

func TestATokenWithoutItsGrantFailsClosed(t *testing.T) {
	f := start(t, "")
	child := f.attested("growth").delegate(nil)
	f.attested("finance")
	for _, claimed := range []authority.Agent{
		{Name: "growth", Delegation: store.NewID()}, {Name: "finance", Delegation: child.id}, {Name: "delivery", Delegation: child.id},
	} {
		token, err := f.Tokens.Sign(tokens.NewClaims(claimed, f.Writer.Now(), time.Hour))
		require.NoError(t, err)
		for _, tool := range []string{"get_portal_state", "issue_list"} {
			agent{fixture: f, token: token}.refused(govern.Unauthenticated, tool, nil)
		}
	}
}

func TestRevokingAnAncestorStopsAllBelowIt(t *testing.T) {
	f := start(t, "")
	seat := f.attested("growth")
	parent, sibling := seat.delegate(nil), seat.delegate(nil)
	child := parent.delegate(nil).via(f.Replica())
	proposal := child.propose("skill_publish", skill("ads"))
	revocation := args{"id": parent.id, "reason": "Done"}
	child.refused(govern.Forbidden, "delegation_revoke", revocation)
	sibling.refused(govern.Forbidden, "delegation_revoke", revocation)
	require.Len(t, call[args](parent, "delegation_list", nil)["items"], 2)

	seat.do("delegation_revoke", revocation)
	for _, stopped := range []agent{child, parent} {
		stopped.refused(govern.Terminated, "issue_list", nil)
		stopped.refused(govern.Terminated, "attest_subject", subject("v1"))
		require.Equal(t, terminated, call[attest.PortalView](stopped, "get_portal_state", nil).State)
		require.Equal(t, lifecycle.DelegationRevoked, stopped.grant().State)
	}
	require.Equal(t, lifecycle.ProposalWithdrawn, f.Proposal(proposal).State)
	sibling.do("issue_create", issue())
}

func TestAGrantDoesNotComeBackWithItsParent(t *testing.T) {
	f := start(t, "")
	seat := f.attested("growth")
	child := seat.delegate(nil)
	seat.do("attest_subject", subject("v1", args{"ttl_seconds": 60}))
	child.do("issue_list", nil)
	f.Advance(time.Minute)
	child.refused(govern.Terminated, "issue_list", nil)
	seat.do("attest_subject", subject("v1"))
	child.refused(govern.Terminated, "issue_list", nil)
}

func TestWorkflowsFinishALargeRevocation(t *testing.T) {
	f := start(t, "")
	seat := f.attested("growth")
	busy, idle := seat.delegate(nil), seat.delegate(nil)
	for i := range 130 {
		seat.propose("skill_publish", skill(fmt.Sprint("seat", i)))
		busy.propose("skill_publish", skill(fmt.Sprint("child", i)))
	}
	f.revoke("growth")
	seat.free(subject("v1"))
	idle.refused(govern.Terminated, "issue_list", nil)
	require.EqualValues(t, lifecycle.DelegationRevoked, f.run(attest.DelegationWorkflow, busy.id))
	require.Empty(t, call[args](seat, "proposal_list", args{"state": "pending", "requester": busy.grant().Agent})["items"])

	f.revoke("growth")
	require.EqualValues(t, terminated, f.run(attest.PortalWorkflow, seat.portal().ID))
	require.Empty(t, call[args](seat, "proposal_list", args{"state": "pending"})["items"])
}

package company_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// requireFailed checks that a proposal has closed for this reason, and takes no vote.
func (f *fixture) requireFailed(id, reason string) {
	f.T.Helper()
	proposal := f.Proposal(id)
	require.Equal(f.T, lifecycle.ProposalFailed, proposal.State)
	require.Contains(f.T, proposal.Error.Reason, reason)
	require.Contains(f.T, apptest.RequireRefusal(f.T, govern.Conflict, f.cast(id, authority.Approve, 0).Err()).Reason, reason)
}

func (f *fixture) requireExecuted(id string) {
	f.T.Helper()
	proposal := f.Approve(id)
	require.Equal(f.T, lifecycle.ProposalExecuted, proposal.State, "%+v", proposal.Error)
}

// woken runs the step of each proposal workflow that has been told to look again.
func (f *fixture) woken() {
	var ids []string
	require.NoError(f.T, f.Pool.QueryRow(f.T.Context(),
		`select array_agg(distinct item) from outbox where workflow = 'proposal' and signal = 'wake'`).Scan(&ids))
	for _, id := range ids {
		f.ReviewProposal(id)
	}
}

func (f *fixture) changePolicy(change object) string {
	f.T.Helper()
	return f.Propose("integrator", "policy_update", object{"policy": change}).ID
}

func seating(members ...policy.Member) object { return object{"board": object{"members": members}} }

func newcomer(name string, number int) policy.Member {
	return policy.Member{Name: name, Address: fmt.Sprintf("0x%040d", number)}
}

func (f *fixture) memberNames() (names []string) {
	for _, member := range f.View().Policy.Board.Members {
		names = append(names, member.Name)
	}
	return names
}

func TestPolicyChangesToDifferentKeysBothTakeEffect(t *testing.T) {
	f := found(t)
	first := f.changePolicy(object{"tools": object{"forum_post": object{"class": 2}, "a.b__c": object{"seats": []string{"all"}, "class": 1}}})
	second := f.changePolicy(object{"tools": object{"budget_set": object{"class": 3}}, "payments": object{"limits": object{"TEST-CREDITS": nil}}})
	f.requireExecuted(first)
	f.requireExecuted(second)
	now := f.View().Policy
	require.Equal(t, []int{2, 1, 3}, []int{now.Tools["forum_post"].Class, now.Tools["a.b__c"].Class, now.Tools["budget_set"].Class})
	require.NotContains(t, now.Payments.Limits, "TEST-CREDITS")
}

func TestChangesToTheBoardTouchOnlyTheirOwnMembers(t *testing.T) {
	f := found(t, "board: {quorum: {3: 1, 4: 1}}")
	members := f.View().Policy.Board.Members
	first := f.changePolicy(seating(slices.Concat(members, []policy.Member{newcomer("auditor", 1)})...))
	second := f.changePolicy(seating(slices.Concat([]policy.Member{newcomer("counsel", 2)}, members)...))
	removal := f.changePolicy(seating(members[:2]...))
	sameName := f.changePolicy(seating(slices.Concat(members, []policy.Member{newcomer("auditor", 3)})...))
	sameKey := f.changePolicy(seating(slices.Concat(members, []policy.Member{newcomer("observer", 1)})...))

	f.requireExecuted(first)
	f.requireFailed(sameName, "board.members.auditor")
	f.requireFailed(sameKey, "already belongs to auditor")
	f.requireExecuted(second)
	f.requireExecuted(removal)
	require.ElementsMatch(t, []string{members[0].Name, members[1].Name, "auditor", "counsel"}, f.memberNames())
}

func TestAChangeWrittenAgainstAnEarlierPolicyIsFiledAsThatChange(t *testing.T) {
	f := found(t)
	read := f.View().Policy
	members := read.Board.Members
	f.requireExecuted(f.changePolicy(seating(slices.Concat(members, []policy.Member{newcomer("auditor", 1)})...)))

	removal := f.order(board.ProposeOrder, "", object{"title": "Remove one", "policy": seating(members[:2]...), "base": read.Digest})
	require.NoError(t, removal.Err())
	f.requireExecuted(as[board.View](removal).ID)
	require.Equal(t, []string{members[0].Name, members[1].Name, "auditor"}, f.memberNames())

	again := f.order(board.ProposeOrder, "", object{"title": "Remove one", "policy": seating(members[:2]...), "base": read.Digest})
	apptest.RequireRefusal(t, govern.Conflict, again.Err())
}

func TestAPolicyChangeThatAnotherDefeatsClosesAtOnce(t *testing.T) {
	rules := "tools: {files__*: {seats: [all], class: 3}, files__write: {seats: [all], class: 2}}"
	for reason, changes := range map[string]func([]policy.Member) [2]object{
		"proposals.ttl": func([]policy.Member) [2]object {
			return [2]object{{"proposals": object{"ttl": "1d"}}, {"proposals": object{"ttl": "2d"}}}
		},
		"lock the board out": func(members []policy.Member) [2]object {
			return [2]object{seating(members[:2]...), {"board": object{"quorum": object{"4": 3}}}}
		},
		`there is no seat "legal"`: func([]policy.Member) [2]object {
			return [2]object{{"seats": object{"legal": nil}}, {"tools": object{"forum_post": object{"seats": []string{"legal"}}}}}
		},
		"files__write": func([]policy.Member) [2]object {
			return [2]object{{"tools": object{"files__*": object{"class": 0}}}, {"tools": object{"files__write": nil}}}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			f := found(t, rules, "seats: {legal: {description: Reads contracts.}}")
			both := changes(f.View().Policy.Board.Members)
			first, second := f.changePolicy(both[0]), f.changePolicy(both[1])
			f.requireExecuted(first)
			f.requireFailed(second, reason)
		})
	}
}

func TestAProposalThatThePolicyNowForbidsCloses(t *testing.T) {
	f := found(t)
	budget := f.Propose("finance", "budget_set", object{"name": "Ads", "amount": "5", "currency": "USD"})
	skill := f.Propose("growth", "skill_publish", object{"name": "Review", "body": "Read it."})
	f.requireExecuted(f.changePolicy(object{"tools": object{"budget_set": object{"seats": []string{"integrator"}}, "skill_publish": object{"class": 3}}}))
	f.woken()
	f.requireFailed(budget.ID, "finance may not call budget_set")
	f.requireFailed(skill.ID, "Class 3")
}

func TestTheSecondReplacementOfOneThingIsStale(t *testing.T) {
	f := openAccount(t, "1000")
	for tool, version := range map[string]func(int) object{
		"vto_update":          func(n int) object { return object{"vto": object{"year": n}} },
		"budget_set":          func(n int) object { return object{"name": "Operations", "amount": fmt.Sprint(n), "currency": "USD"} },
		"skill_publish":       func(n int) object { return object{"name": "Review", "body": fmt.Sprint("Step ", n)} },
		"counterparty_update": func(n int) object { return object{"id": f.payee, "details": object{"account": n}} },
		"metric_define": func(n int) object {
			return object{"name": "Leads", "owner": "growth", "target": n, "direction": "at_least"}
		},
	} {
		seat := "integrator"
		if tool == "counterparty_update" {
			seat = "finance"
		}
		first, second := f.Propose(seat, tool, version(1)), f.Propose(seat, tool, version(2))
		f.requireExecuted(first.ID)
		f.requireFailed(second.ID, "stale")
		f.requireExecuted(f.Propose(seat, tool, version(2)).ID)
	}
}

func TestAReplacementApprovedAlongsideAnotherDoesNotUndoIt(t *testing.T) {
	f := found(t)
	first := f.Propose("integrator", "vto_update", object{"vto": object{"focus": "new", "target": "old"}})
	second := f.Propose("integrator", "vto_update", object{"vto": object{"focus": "old", "target": "new"}})
	for member := range 2 {
		require.NoError(t, f.cast(second.ID, authority.Approve, member).Err())
	}
	f.requireExecuted(first.ID)
	f.runProposal(second.ID)
	f.requireFailed(second.ID, "stale")
	require.JSONEq(t, `{"focus":"new","target":"old"}`, as[work.VTO](f.do("growth", "vto_get", object{})).VTO.String())
}

func TestOnlyAChangeThatWouldBeUndoneMakesAProposalStale(t *testing.T) {
	f := found(t)
	metric := func(owner string, target int) object {
		return object{"name": "Leads", "owner": owner, "target": target, "direction": "at_least"}
	}
	f.do("integrator", "metric_define", metric("growth", 10))
	raise := f.Propose("integrator", "metric_define", metric("growth", 20))
	f.do("growth", "metric_report", object{"metric": "Leads", "value": 15})
	f.requireExecuted(raise.ID)

	raise = f.Propose("integrator", "metric_define", metric("growth", 30))
	f.do("integrator", "metric_define", metric("customer", 20))
	f.woken()
	f.requireFailed(raise.ID, "owner")
}

func TestAReplacementFiledByTheFirstReleaseIsStaleToo(t *testing.T) {
	f := found(t)
	first := f.Propose("integrator", "vto_update", object{"vto": object{"year": 1}})
	second := f.Propose("integrator", "vto_update", object{"vto": object{"year": 2}})
	_, err := f.Pool.Exec(t.Context(), `update items set parent = null,
		data = regexp_replace(data::text, ',"item_id":"[^"]*","basis":\{[^}]*\}', '')::json where kind = 'proposal'`)
	require.NoError(t, err)
	f.requireExecuted(first.ID)
	require.Contains(t, apptest.RequireRefusal(t, govern.Conflict, f.cast(second.ID, authority.Approve, 0).Err()).Reason, "stale")
	f.requireFailed(second.ID, "stale")
}

func TestAProposedPaymentClosesWhenItsPayeeChangesOrItIsCancelled(t *testing.T) {
	f := openAccount(t, "50000")
	cancelled := f.intent("5000")
	first := f.propose("finance", "payment_intent_execute", object{"id": cancelled})
	second := f.propose("finance", "payment_intent_execute", object{"id": f.intent("5000")})
	f.do("finance", "payment_intent_cancel", object{"id": cancelled})
	f.woken()
	f.requireFailed(first.ID, "cancelled")
	require.Equal(t, lifecycle.ProposalPending, f.Proposal(second.ID).State)

	f.do("finance", "counterparty_update", object{"id": f.payee, "details": object{"account": "B"}})
	f.woken()
	f.requireFailed(second.ID, "stale")
}

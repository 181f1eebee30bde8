package policy

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDiff(t *testing.T) {
	present := load(t, boardOf(2))
	candidate, err := present.PatchYAML([]byte(boardOf(1) + `
proposals: {ttl: 3d}
payments: {limits: {EUR: [1, 2, 3]}}
tools: {budget_set: {class: 3}}
`))
	require.NoError(t, err)
	var got []string
	for _, change := range Diff(present, candidate) {
		got = append(got, fmt.Sprintf("%s: %s > %s", change.Path, string(change.Before), string(change.After)))
	}
	require.Equal(t, []string{
		`board.members.member1: {"address":"` + address(1) + `","name":"member1"} > `,
		`payments.limits.EUR:  > ["1.00","2.00","3.00"]`,
		`tools.budget_set.class: 2 > 3`,
	}, got)
	require.Empty(t, Diff(present, present))
}

func TestImpactCountsEachKindOfFlip(t *testing.T) {
	present := load(t, boardOf(1)+filesPolicy)
	candidate, err := present.PatchYAML([]byte(`
payments: {limits: {USD: [500, 1000, 10000]}}
tools:
  issue_create: {seats: [critic]}
  vto_update: {class: 2}
  payment_intent_execute: {seats: [finance, growth]}
  files__*: {facts: [path], raise: [{when: '!under(facts.path, "/public")', class: 2}]}
`))
	require.NoError(t, err)

	comparison, id := Compare(present, candidate), int64(0)
	replay := func(times int, call Call) {
		for range times {
			id++
			call.AuditID = id
			comparison.Replay(&call)
		}
	}
	replay(5, Call{Seat: "growth", Tool: "issue_create", Classified: true})
	replay(1, Call{Seat: "critic", Tool: "issue_create", Classified: true})
	replay(2, Call{Seat: "finance", Tool: "payment_intent_execute", Facts: payment("400", "USD"), Classified: true})
	replay(1, Call{Seat: "finance", Tool: "payment_intent_execute", Facts: payment("600", "USD"), Classified: true})
	replay(1, Call{Seat: "growth", Tool: "payment_intent_execute"})
	replay(1, Call{Seat: "integrator", Tool: "vto_update", RequestedClass: 3, Classified: true})
	replay(4, Call{Seat: "delivery", Tool: "files__read", Classified: true})

	impact := comparison.Impact()
	var got []string
	for _, flip := range impact.Flips {
		got = append(got, fmt.Sprint(flip.FlipKind, flip.Loosens, flip.Count, len(flip.Examples)))
	}
	require.Equal(t, []string{
		"{payment_intent_execute finance class 1 class 0} true 2 2",
		"{payment_intent_execute growth forbidden unknown} true 1 1",
		"{issue_create growth class 0 forbidden} false 5 3",
		"{files__read delivery class 0 unknown} false 4 3",
	}, got)
	require.Equal(t, [2]int{15, 12}, [2]int{impact.Calls, impact.Flipped})
	require.Equal(t, Example{AuditID: 7, Payment: "400.00 USD"}, impact.Flips[0].Examples[0])
	require.Empty(t, impact.Notes)
}

func TestImpactWarnsOfABoardThatOneLostKeyLocks(t *testing.T) {
	notes := Compare(load(t, boardOf(1)), load(t, boardOf(2))).Impact().Notes
	require.Contains(t, notes, "Classes 1 to 4 will need 1, 1, 2 and 2 signatures from a board of 2. They now need 1, 1, 1 and 1 signatures from a board of 1.")
	require.Contains(t, notes, "Every member must then sign a policy change, so one lost key locks the board out.")
}

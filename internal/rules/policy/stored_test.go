package policy

import (
	"encoding/json/jsontext"
	"os"
	"slices"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// storedWith returns a policy as some other release could have stored it.
func storedWith(t *testing.T, patch string) *Policy {
	t.Helper()
	text, err := jsonpatch.MergePatch(load(t, boardOf(2)).JSON, []byte(patch))
	require.NoError(t, err)
	require.NoError(t, (*jsontext.Value)(&text).Canonicalize())
	p, err := FromJSON(text)
	require.NoError(t, err)
	require.Equal(t, canon.Hash(text), p.Digest)
	return p
}

func patched(t *testing.T, p *Policy, patch string) *Policy {
	t.Helper()
	next, err := p.Patch([]byte(patch))
	require.NoError(t, err)
	return next
}

// comesLater treats tools as if a later release had added them.
func comesLater(t *testing.T, tools ...string) {
	all := firstTools
	firstTools = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(tools, name) })
	t.Cleanup(func() { firstTools = all })
}

func TestAStoredPolicyThatFailsTodaysChecksLoadsAndCanBeChanged(t *testing.T) {
	p := storedWith(t, `{"proposals":{"ttl":"1ms"},"seats":{"Legal Team":{"description":""}},"tools":{
		"a__gone":{"class":0,"raise":[{"when":"gone(facts)","class":2}]},
		"a__unlisted":{"class":0,"raise":[{"when":"has(facts.x)","class":2}]}}}`)
	_, err := p.Classify("a__gone", Facts{})
	require.ErrorContains(t, err, "not valid CEL", "a rule that cannot be applied refuses the call")
	verdict, err := p.Classify("a__unlisted", Facts{})
	require.NoError(t, err)
	require.Zero(t, verdict.Class, "old records were classed this way")

	require.Equal(t, "Be brief.", patched(t, p, `{"charter":"Be brief."}`).Charter)
	require.Equal(t, time.Hour, patched(t, p, `{"proposals":{"ttl":"1h"}}`).Proposals.TTL.Std())
	_, err = p.WithMembers(p.Board.Members[:1])
	require.NoError(t, err)
	for patch, want := range map[string]string{
		`{"proposals":{"ttl":"2ms"}}`:          "proposals.ttl: must be given",
		`{"seats":{"Sales Team":{}}}`:          "a seat's name",
		`{"board":{"quorum":{"4":3}}}`:         "would lock the board out",
		`{"handoffs":{"escalate_after":null}}`: "must be given",
	} {
		_, err := p.Patch([]byte(patch))
		require.ErrorContains(t, err, want)
	}
}

func TestKeysThatCameLaterHaveTheirBuiltInValues(t *testing.T) {
	p := storedWith(t, `{"upstreams":null,"attestation":{"max_ttl":null},"payments":{"limits":{"USD":null}}}`)
	require.Equal(t, Default().Upstreams, p.Upstreams)
	require.Equal(t, Default().Attestation, p.Attestation)
	require.NotContains(t, p.Payments.Limits, "USD", "what a company names is its own")

	require.Len(t, Diff(p, patched(t, p, `{"charter":"x"}`)), 1, "a change that was signed earlier keeps its digest")
	require.Equal(t, time.Hour, patched(t, p, `{"upstreams":{"keep_text":"1h"}}`).Upstreams.KeepText.Std())
}

func TestAToolThatCameLaterHasItsBuiltInRule(t *testing.T) {
	comesLater(t, "budget_set", "todo_list")
	p := storedWith(t, `{"seats":{"finance":null},"tools":{"*":{"seats":["all"],"class":0},"budget_set":null,"todo_list":null}}`)
	rule, listed := p.RuleFor("budget_set")
	require.True(t, listed)
	require.Equal(t, Rule{Seats: []string{"integrator"}, Class: 2}, rule)
	require.True(t, p.Permits(BoardSeat, "todo_list"))
	require.Len(t, Diff(p, patched(t, p, `{"charter":"x"}`)), 1)
	require.Equal(t, Rule{Seats: []string{"integrator"}, Class: 3}, patched(t, p, `{"tools":{"budget_set":{"class":3}}}`).Tools["budget_set"])
}

func TestARuleThatWasRemovedStaysRemoved(t *testing.T) {
	verdict, err := storedWith(t, `{"tools":{"issue_create":null}}`).Classify("issue_create", Facts{})
	require.NoError(t, err)
	require.Equal(t, 2, verdict.Class)
}

func TestUpgradeIsAChangeThatAddsWhatIsLacking(t *testing.T) {
	comesLater(t, "budget_set")
	p := storedWith(t, `{"upstreams":null,"claims":{"identity.age":null},"tools":{"budget_set":null,"forum_post":null}}`)
	upgrade, err := p.Upgrade()
	require.NoError(t, err)
	require.Equal(t, []string{"forum_post"}, upgrade.Removed)
	next, err := p.PatchYAML([]byte(upgrade.YAML))
	require.NoError(t, err)
	var paths []string
	for _, change := range Diff(p, next) {
		paths = append(paths, change.Path)
	}
	require.Equal(t, []string{"tools.budget_set", "tools.forum_post", "upstreams"}, paths)

	upgrade, err = next.Upgrade()
	require.NoError(t, err)
	require.JSONEq(t, `{}`, string(upgrade.Patch))
}

func TestTheFirstReleasesPolicyKeepsItsTextThroughAChange(t *testing.T) {
	text, err := os.ReadFile("testdata/release-1.json")
	require.NoError(t, err)
	p, err := FromJSON(text)
	require.NoError(t, err)
	require.Equal(t, string(text), string(patched(t, p, `{}`).JSON))
	for _, name := range firstTools {
		require.Contains(t, string(text), `"`+name+`":`)
	}
}

func TestACompanyFoundedEarlierKeepsNoArgumentsUntilItsBoardSaysSo(t *testing.T) {
	require.Equal(t, 180*24*time.Hour, Default().Trail.KeepArguments.Std())
	p := storedWith(t, `{"trail":null}`)
	require.Zero(t, p.Trail)
	require.Zero(t, patched(t, p, `{"charter":"x"}`).Trail)
	upgrade, err := p.Upgrade()
	require.NoError(t, err)
	require.Equal(t, Default().Trail, patched(t, p, string(upgrade.Patch)).Trail)
}

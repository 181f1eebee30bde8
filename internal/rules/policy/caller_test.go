package policy

import (
	"encoding/json/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const pushPolicy = `
tools:
  git__push:
    class: 0
    facts: [options.force, files.path]
    raise:
      - {when: 'has(facts.files) && facts.files.exists(f, f.path == "go.mod")', class: 3}
      - {when: 'has(facts.options) && has(facts.options.force)', refuse: true, reason: nobody forces}
  git__tag:
    class: 0
    raise:
      - {when: 'seat != "delivery" && who != "bot"', class: 2}
      - {when: 'now.getHours("Asia/Tokyo") < 9', class: 3}
`

func TestAConditionCanRefuse(t *testing.T) {
	_, err := classifyArguments(load(t, pushPolicy), "git__push", `{"options":{"force":true},"files":[{"path":"go.mod"}]}`)
	require.Equal(t, &RefusedError{"nobody forces"}, err)

	for patch, want := range map[string]string{
		`a__b: {raise: [{when: "true", refuse: true, class: 2}]}`: "either raises the class or refuses",
		`a__b: {raise: [{when: "true"}]}`:                         "unless the condition has refuse: true",
		`policy_update: {raise: [{when: "true", refuse: true}]}`:  "lock the board out",
	} {
		_, err := Load([]byte("tools: {" + patch + "}"))
		require.ErrorContains(t, err, want)
	}
}

func TestOnlyTheNamedMembersOfAnArgumentAreKept(t *testing.T) {
	p := load(t, pushPolicy)
	const arguments = `{"options":{"token":"secret"},"files":[{"path":"a","text":"secret"},{"path":"go.mod"}]}`
	picked, err := p.ArgumentFacts("git__push", []byte(arguments))
	require.NoError(t, err)
	text, err := json.Marshal(picked)
	require.NoError(t, err)
	require.JSONEq(t, `{"options":{},"files":[{"path":"a"},{"path":"go.mod"}]}`, string(text))
	verdict, err := classifyArguments(p, "git__push", arguments)
	require.NoError(t, err)
	require.Equal(t, 3, verdict.Class)

	whole := load(t, `tools: {git__push: {facts: [options], raise: [{when: 'has(facts.options.force)', class: 3}]}}`)
	for _, p := range []*Policy{p, whole} {
		_, err = p.ArgumentFacts("git__push", []byte(`{"options":{"Force":true}}`))
		require.ErrorContains(t, err, "differs only in case")
	}
}

func TestNestedNamesAreChecked(t *testing.T) {
	known := Catalogue{"git__push": ReadShape([]byte(`{"properties":{"options":{"properties":{"force":{},"tags":{}}},
		"files":{"items":{"properties":{"path":{}}}}}}`)), "git__tag": &Shape{}}
	_, err := Default().CheckYAML([]byte(pushPolicy), known)
	require.NoError(t, err)
	for rule, want := range map[string]string{
		`{facts: [options.forse]}`: `the tool has no argument "options.forse"; the nearest is "force"`,
		`{facts: [files.paht]}`:    `the nearest is "path"`,
		`{facts: [options.force], raise: [{when: facts.options.tags, class: 2}]}`: "reads facts.options.tags, which the rule's facts do not list",
	} {
		_, err := Default().CheckYAML([]byte("tools: {git__push: "+rule+"}"), known)
		require.ErrorContains(t, err, want)
	}
}

func TestConditionsSeeTheCaller(t *testing.T) {
	p, noon := load(t, pushPolicy), time.Date(2027, 1, 6, 3, 0, 0, 0, time.UTC)
	require.False(t, p.ReadsCaller("git__push"))
	require.True(t, p.ReadsCaller("git__tag"))
	for caller, want := range map[Caller]int{
		{"delivery", "", noon}: 0, {"growth", "bot", noon}: 0, {"growth", "laptop", noon}: 2, {"delivery", "", noon.Add(-4 * time.Hour)}: 3,
	} {
		verdict, err := p.Classify("git__tag", Facts{Caller: &caller})
		require.NoError(t, err)
		require.Equal(t, want, verdict.Class, caller)
	}
	_, err := p.Classify("git__tag", Facts{})
	require.Error(t, err)
}

func TestAnImpactReportKnowsTheSeatAndTimeOfOlderCalls(t *testing.T) {
	present := load(t, `tools: {git__tag: {class: 0}}`)
	for when, want := range map[string]Decision{`seat == "growth" && now.getFullYear() == 2027`: Refused, `who == "bot"`: Unknown} {
		comparison := Compare(present, load(t, `tools: {git__tag: {class: 0, raise: [{when: '`+when+`', refuse: true}]}}`))
		comparison.Replay(&Call{Seat: "growth", Tool: "git__tag", At: time.Date(2027, 1, 6, 0, 0, 0, 0, time.UTC), Classified: true})
		require.Equal(t, want, comparison.Impact().Flips[0].After)
	}
}

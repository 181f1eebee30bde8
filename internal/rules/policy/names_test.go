package policy

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

var fileTools = Catalogue{
	"files__write_file": ReadShape([]byte(`{"properties":{"path":{},"content":{}}}`)),
	"files__edit_file": ReadShape([]byte(`{"allOf":[{"properties":{"path":{}}},{"$ref":"#/$defs/e"}],
		"$defs":{"e":{"properties":{"edits":{"items":{"properties":{"oldText":{},"more":{"$ref":"#/$defs/e"}}}},"tags":{}}}}}`)),
	"files__roots": ReadShape([]byte(`{"properties":{}}`)),
	"shell__run":   ReadShape([]byte(`{"properties":{"command":{}},"additionalProperties":true}`)),
}

func TestANameThatTheToolsLackIsAnError(t *testing.T) {
	for rule, want := range map[string]string{
		`files__wrte_file: {class: 3}`:       "line 2: tools.files__wrte_file: no known server has such a tool; the nearest is files__write_file",
		`files__wrte*: {class: 3}`:           "the nearest is files__write_file",
		`files__overwrite_file: {class: 3}`:  "the nearest is files__write_file",
		`flies__write_file: {class: 3}`:      "the nearest is files__write_file",
		`Files__*: {class: 3}`:               "the nearest is files__",
		`flies*: {class: 3}`:                 "the nearest is files__",
		`vto_updaet: {class: 3}`:             `the nearest is "vto_update"`,
		`files__write_file: {facts: [pth]}`:  `facts.0: the tool has no argument "pth"; the nearest is "path"`,
		`files__write_file: {facts: [Path]}`: `the nearest is "path"`,
		`files__*: {facts: [path, where]}`:   `facts.1: the tool has no argument "where"`,
		`"*": {facts: [pth]}`:                `the nearest is "path"`,
		`shell__run: {facts: [comand]}`:      `the nearest is "command"`,
		`mail__send: {facts: ["*"]}`:         "one argument's exact name",

		`mail__send: {facts: [path], raise: [{class: 2, when: '"pth" in facts'}]}`:                              `do not list; the nearest is "path"`,
		`mail__send: {facts: [path], raise: [{class: 2, when: 'facts["pth"] == ""'}]}`:                          "do not list",
		`files__edit_file: {facts: [edits], raise: [{class: 2, when: 'facts.edits.exists(e, has(e.oldTxt))'}]}`: `the nearest is "oldText"`,
	} {
		_, err := Default().CheckYAML([]byte("tools:\n  "+rule), fileTools)
		require.ErrorContains(t, err, want, rule)
	}
	for _, rule := range []string{
		`mail__send: {facts: [to]}`, `files__*: {facts: [content, edits]}`, `"*": {facts: [amount]}`, `shell__run: {facts: [folder]}`, `mail*: {class: 3}`,
		`files__edit_file: {facts: [edits, tags], raise: [{class: 2, when: 'has(facts.edits[0].oldText) || "a" in facts.tags || facts.exists(k, facts[k] == 1)'}]}`,
	} {
		_, err := Default().CheckYAML([]byte("tools:\n  "+rule), fileTools)
		require.NoError(t, err, rule)
	}
}

func TestTheImpactReportFollowsRecordedLinksAndSlips(t *testing.T) {
	present := load(t, filesPolicy+"  files__wrte: {class: 3}\n")
	arguments := map[string]any{"path": "/drafts/link/b.txt"}
	paths := present.FindPaths("files__write_file", Facts{Arguments: arguments}, func(path string) (string, bool) { return "../private", path == "/drafts/link" })
	text, err := json.Marshal(Facts{Arguments: arguments, Paths: paths})
	require.NoError(t, err)
	write := Call{Seat: "delivery", Tool: "files__write_file", Classified: true}
	require.NoError(t, json.Unmarshal(text, &write.Facts))

	comparison := Compare(present, patched(t, present,
		`{"tools":{"files__wrte":null,"files__write_file":{"raise":[{"when":"under(facts.path, \"/private\")","class":3}]}}}`))
	comparison.Replay(&write)
	comparison.Replay(&Call{Seat: "delivery", Tool: "files__write", Classified: true, Facts: Facts{Slips: []Slip{{Rule: "files__wrte"}}}})
	flips := comparison.Impact().Flips
	require.Len(t, flips, 2)
	require.Equal(t, FlipKind{"files__write", "delivery", "class 3", "class 0"}, flips[0].FlipKind)
	require.Equal(t, FlipKind{"files__write_file", "delivery", "class 2", "class 3"}, flips[1].FlipKind)
}

func TestAPathThatCouldBeAnywhereRaisesUnlessTheRuleDoesNotDependOnIt(t *testing.T) {
	p := load(t, `tools: {a__b: {class: 0, facts: [path], raise: [{class: 2, when: 'under(facts.path, "/private") && facts.path != "."'}]}}`)
	for path, want := range map[string]int{"private/a": 2, "~/a": 2, `/private\a`: 2, "/locked/a": 2, ".": 0, "/public/a": 0} {
		facts := Facts{Arguments: map[string]any{"path": path}}
		verdict, err := p.Classify("a__b", facts)
		require.NoError(t, err)
		require.Zero(t, verdict.Class, "the first release's records keep their class")

		facts.Paths = p.FindPaths("a__b", facts, func(path string) (string, bool) { return "", path == "/locked" })
		verdict, err = p.Classify("a__b", facts)
		require.NoError(t, err)
		require.Equal(t, want, verdict.Class, path)
	}
}

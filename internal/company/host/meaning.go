package host

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

// meaning is how members are told of one tool's actions.
type meaning struct {
	headline, label string
	target          func(shell.Action) []string
}

var meanings = map[string]meaning{
	shell.ToolShell: {"Run %s in %s", "Command", func(a shell.Action) []string { return []string{a.Command} }},
	shell.ToolRead:  {"Read %s", "Files", func(a shell.Action) []string { return a.Paths }},
	shell.ToolWrite: {"Change %s", "Files", func(a shell.Action) []string { return a.Paths }},
	shell.ToolFetch: {"Fetch %s", "Address", func(a shell.Action) []string { return a.URLs }},
	shell.ToolOther: {"Use the tool %s in %s", "Tool", func(a shell.Action) []string { return []string{a.Name} }},
}

func (m meaning) explain(arguments, _ jsontext.Value) govern.Meaning {
	var action shell.Action
	if json.Unmarshal(arguments, &action) != nil {
		return govern.Meaning{}
	}
	targets := m.target(action)
	input := action.Input.Clone()
	_ = input.Indent(jsontext.WithIndent("  ")) // it may be absent
	return govern.Meaning{
		Topic: "tool", Headline: govern.Say(m.headline, govern.Quoted(strings.Join(targets, ", ")), govern.Quoted(action.Cwd)),
		Effect: "bylaw lets the agent's own client do this once, on its own machine. It cannot undo that.",
		Passages: slices.DeleteFunc([]govern.Passage{
			{Label: m.label, Text: strings.Join(targets, "\n")},
			{Label: "Folder", Text: action.Cwd},
			{Label: "Change", Text: action.Diff, IsDiff: true},
			{Label: "Input", Text: string(input)},
		}, func(p govern.Passage) bool { return p.Text == "" }),
	}
}

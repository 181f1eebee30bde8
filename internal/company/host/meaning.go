package host

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/printable"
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
		Effect:          "bylaw lets the agent's own client do this once, on its own machine. It cannot undo that.",
		PassagesSuffice: true,
		Passages: slices.DeleteFunc([]govern.Passage{
			{Label: m.label, Text: strings.Join(targets, "\n")},
			{Label: "Folder", Text: action.Cwd},
			{Label: "Change", Text: action.Diff, IsDiff: true},
			{Label: "What it would do", Text: describeParts(action.Parts)},
			{Label: "Input", Text: string(input)},
		}, func(p govern.Passage) bool { return p.Text == "" }),
	}
}

// describeParts words what the hook found. Each value keeps to its line, so that none can pass for a finding.
func describeParts(parts []shell.Part) string {
	var text strings.Builder
	for _, part := range parts {
		indent := ""
		if part.Program != "" || part.Unresolved != "" {
			text.WriteString(printable.Line(cmp.Or(part.Text, part.Program)) + "\n")
			indent = "  "
		}
		for _, effect := range []struct {
			words  string
			values []string
		}{
			{"runs", []string{part.Program}}, {"throws away the content of", part.Wipes}, {"writes or removes", part.Writes},
			{"may read or write", part.Uses}, {"reads", part.Reads}, {"lists", part.Lists}, {"contacts", part.URLs},
			{"reads the variable", part.Variables}, {"sets", part.Sets}, {"may do more:", []string{part.Unresolved}},
		} {
			for _, value := range effect.values {
				if value != "" {
					text.WriteString(indent + effect.words + " " + printable.Line(value) + "\n")
				}
			}
		}
	}
	return text.String()
}

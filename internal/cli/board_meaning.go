package cli

import (
	"fmt"
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/host"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// stateOf is a proposal's state, with what came of it.
func stateOf(p *board.View) string {
	if p.Outcome == nil {
		return string(p.State)
	}
	return printable.Line(fmt.Sprintf("%s; %s", p.State, strings.ToLower(p.Outcome.Words)))
}

// requesterOf spells a member's name as it is, where its short form would escape it.
func requesterOf(p *board.View) string {
	if agent, ok := authority.ParseShort(p.Requester); ok && agent.Kind == authority.KindMember {
		return agent.Name + " (board)"
	}
	return p.Requester
}

// checkedMeaning works out a hook's passages here, from the arguments that the digest covers, as they take the arguments' place.
func checkedMeaning(p *board.View) govern.Meaning {
	if tool := host.NewTools(nil).Lookup(p.Tool); tool != nil && p.Arguments != nil {
		return tool.Explain(p.Arguments, p.SignedContext)
	}
	return p.Meaning
}

// describeMeaning prints the warnings, changes and passages.
func describeMeaning(meaning govern.Meaning) string {
	var text strings.Builder
	for _, warning := range meaning.Warnings {
		fmt.Fprintf(&text, "%-10s %s\n", "Mind", warning)
	}
	for _, change := range meaning.Changes {
		text.WriteString(change.Words.String() + "\n")
		if change.Before != nil {
			text.WriteString("  Before\n" + printable.JSON("    ", change.Before))
		}
		if change.After != nil {
			text.WriteString("  After\n" + printable.JSON("    ", change.After))
		}
	}
	for _, passage := range meaning.Passages {
		text.WriteString(printable.Line(passage.Label) + "\n" + printable.Block("  | ", passage.Text))
	}
	return text.String()
}

package board

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// Meaning returns what the proposal's tool says that it would do.
func (p *Proposal) Meaning(c *govern.Call) govern.Meaning {
	var meaning govern.Meaning
	if tool := c.Catalogue().Lookup(p.Tool); tool != nil && tool.Explain != nil {
		meaning = tool.Explain(p.Arguments, p.SignedContext)
	}
	if meaning.Headline == nil {
		meaning = govern.Meaning{Topic: "tool", Headline: govern.Say("Run %s", p.Tool), OfItem: "Run " + p.Tool + " on %s"}
	}
	if meaning.OfItem != "" && p.ItemName != "" {
		meaning.Headline = govern.Say(meaning.OfItem, govern.Quoted(p.ItemName))
	}
	if report, ok := meaning.Change.(*PolicyReport); ok {
		report.explainKeys(&meaning)
	}
	meaning.Changes = append(meaning.Changes, p.Changes...)
	return meaning
}

// OwnTitle returns a title unless it is a draft's, which adds nothing to the headline.
func OwnTitle(title, tool string) string {
	if strings.HasSuffix(title, " asks to run "+tool) {
		return ""
	}
	return title
}

func explainPolicyUpdate(_, context jsontext.Value) govern.Meaning {
	var report PolicyReport
	if json.Unmarshal(context, &report) != nil {
		return govern.Meaning{}
	}
	return govern.Meaning{Topic: "policy", Headline: report.headline(), Change: &report, Effect: "The new rules bind every agent and member at once."}
}

const membersPath = "board.members."

// headline is the loosest thing that the change does.
func (r *PolicyReport) headline() govern.Sentence {
	if len(r.Diff) == 1 && strings.HasPrefix(r.Diff[0].Path, membersPath) {
		switch name := strings.TrimPrefix(r.Diff[0].Path, membersPath); {
		case r.Diff[0].Before == nil:
			return govern.Say("Seat %s on the board", name)
		case r.Diff[0].After == nil:
			return govern.Say("Remove %s from the board", name)
		}
	}
	sentence := govern.Say("Change the policy")
	if len(r.Effects) == 0 {
		return sentence
	}
	for i, part := range strings.Split(strings.ReplaceAll(": "+strings.TrimSuffix(r.Effects[0].Sentence, "."), "”", "“"), "“") {
		sentence = append(sentence, govern.Span{Value: part, Quoted: i%2 == 1})
	}
	if more := len(r.Effects) - 1; more > 0 {
		sentence = append(sentence, govern.Say(" (and %s more)", more)...)
	}
	return sentence
}

// noticedEffects is how many of a policy change's sentences a notice has room for.
const noticedEffects = 4

// noticeHeadline also has what else a policy change may loosen.
func noticeHeadline(meaning govern.Meaning) string {
	text := meaning.Headline.String()
	report, isPolicy := meaning.Change.(*PolicyReport)
	for i := 1; isPolicy && i < min(len(report.Effects), noticedEffects) && report.Effects[i].Direction.Loosens(); i++ {
		text += ". " + report.Effects[i].Direction.Label() + ": " + printable.Line(strings.TrimSuffix(report.Effects[i].Sentence, "."))
	}
	return text
}

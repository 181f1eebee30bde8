package console

import (
	"html/template"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// meaning is what a proposal would do, in plain words. It follows from the tool
// and the signed arguments alone, never from the agent's title.
type meaning struct {
	Icon     string
	Headline template.HTML
	Effect   string

	// At most one of these is set.
	Payment *payments.PaymentTerms
	Budget  *payments.Budget
	Report  *board.PolicyReport
}

// wordings fill their %s, if they have one, with the argument of that name.
var wordings = map[string]struct{ icon, headline, argument, effect string }{
	"vto_update":             {"plan", "Replace the company’s vision and plan", "", "Every agent reads the new plan as its direction."},
	"skill_publish":          {"plan", "Publish the instructions %s", "name", "Other agents will read these instructions and follow them."},
	"forum_post":             {"post", "Publish %s on the forum", "title", "The post becomes public, signed by the company."},
	"counterparty_create":    {"money", "Add the payee %s", "name", "No money moves. Payments to this payee need a co-signature until one has outlived its objection window."},
	"counterparty_update":    {"money", "Change a payee’s details", "", "No money moves. The next payment to this payee needs a co-signature."},
	"rock_create":            {"plan", "Make %s a priority of the quarter", "title", ""},
	"metric_define":          {"plan", "Put %s on the scorecard", "name", ""},
	"attest_subject":         {"agent", "Accept new terms for an agent", "", "The content below becomes what the agent is measured against, and any quarantine or termination ends."},
	"delegate_to_subagent":   {"agent", "Start a sub-agent for %s", "delegation_purpose", "It gets a token of its own, within its parent’s rights."},
	"card_certify":           {"agent", "Certify an outside agent", "", "The company’s agents may then hire it for the skills below, until the certification expires."},
	"payment_intent_execute": {"money", "Make a payment", "", ""},
}

func meaningOf(p *board.Proposal) meaning {
	var terms payments.PaymentTerms
	var report board.PolicyReport
	var budget struct {
		Name     string       `json:"name"`
		Amount   money.Amount `json:"amount"`
		Currency string       `json:"currency"`
	}
	switch {
	case policy.MovesMoney(p.Tool) && json.Unmarshal(p.SignedContext, &terms) == nil && terms.Payee != nil:
		m := meaning{Icon: "money", Headline: paymentHeadline(terms), Payment: &terms,
			Effect: "Once approved, it waits out the objection window, and is then paid."}
		if p.Tool == "gateway_delegate" {
			m.Icon, m.Headline = "agent", hireHeadline(terms.Payee.Name, terms.Amount, terms.Currency)
			m.Effect = "Once approved, and after the objection window, the outside agent gets the task. The money is held until it delivers."
		}
		return m
	case p.Tool == policy.UpdateTool && json.Unmarshal(p.SignedContext, &report) == nil:
		return meaning{Icon: "policy", Headline: policyHeadline(report.Diff), Report: &report, Effect: "The new rules bind every agent and member at once."}
	case p.Tool == "budget_set" && json.Unmarshal(p.Arguments, &budget) == nil:
		return meaning{
			Icon: "money", Headline: sentence("Set the budget %s to %s %s", quoted(budget.Name), amount(budget.Amount), budget.Currency),
			Budget: &payments.Budget{Name: budget.Name, Amount: budget.Amount, Currency: budget.Currency},
			Effect: "No money moves yet. Payments from this budget can add up to this total, each under the usual limits.",
		}
	}
	if server, tool, upstream := strings.Cut(p.Tool, "__"); upstream {
		return meaning{Icon: "tool", Headline: sentence("Run %s on the server %s", tool, server),
			Effect: "bylaw passes these arguments to that server once. It cannot undo what the server does."}
	}
	wording, known := wordings[p.Tool]
	if !known {
		return meaning{Icon: "tool", Headline: sentence("Run %s", p.Tool)}
	}
	var values []any
	if wording.argument != "" {
		var arguments map[string]any
		_ = json.Unmarshal(p.Arguments, &arguments) // without them, the quotation is empty
		text, _ := arguments[wording.argument].(string)
		values = append(values, quoted(text))
	}
	return meaning{Icon: wording.icon, Headline: sentence(wording.headline, values...), Effect: wording.effect}
}

func paymentHeadline(terms payments.PaymentTerms) template.HTML {
	if terms.Payee == nil {
		return sentence("Reserve %s %s", amount(terms.Amount), terms.Currency)
	}
	return sentence("Pay %s %s to %s", amount(terms.Amount), terms.Currency, quoted(terms.Payee.Name))
}

func hireHeadline(agent string, most money.Amount, currency string) template.HTML {
	return sentence("Hire %s for up to %s %s", quoted(agent), amount(most), currency)
}

const membersPath = "board.members."

func policyHeadline(diff []policy.Change) template.HTML {
	if len(diff) == 1 {
		switch name, ofMember := strings.CutPrefix(diff[0].Path, membersPath); {
		case ofMember && diff[0].Before == nil:
			return sentence("Seat %s on the board", name)
		case ofMember && diff[0].After == nil:
			return sentence("Remove %s from the board", name)
		case ofMember:
			return sentence("Change the keys of %s", name)
		}
	}
	var parts []string
	for _, change := range diff {
		part, _, _ := strings.Cut(change.Path, ".")
		parts = append(parts, part)
	}
	return sentence("Change the policy on %s", strings.Join(slices.Compact(parts), ", "))
}

// newKey is a key that a policy change would put on the board.
type newKey struct{ Member, Fingerprint string }

// NewKeys returns what members should check with the keys' owners before they sign.
func (m meaning) NewKeys() (keys []newKey) {
	for _, change := range m.Report.Diff {
		var before, after policy.Member
		if !strings.HasPrefix(change.Path, membersPath) || json.Unmarshal(change.After, &after) != nil {
			continue
		}
		_ = json.Unmarshal(change.Before, &before) // a new member had no keys
		for _, fingerprint := range authority.Fingerprints(after) {
			if !slices.Contains(authority.Fingerprints(before), fingerprint) {
				keys = append(keys, newKey{after.Name, fingerprint})
			}
		}
	}
	return keys
}

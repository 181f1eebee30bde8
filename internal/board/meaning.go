package board

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Meaning returns what the proposal's tool says that it would do.
func (p *Proposal) Meaning(c *govern.Call) govern.Meaning {
	if tool := c.Catalogue().Lookup(p.Tool); tool != nil && tool.Explain != nil {
		if meaning := tool.Explain(p.Arguments, p.SignedContext); meaning.Headline != nil {
			return meaning
		}
	}
	return govern.Meaning{Topic: "tool", Headline: govern.Say("Run %s", p.Tool)}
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
	return govern.Meaning{Topic: "policy", Headline: policyHeadline(report.Diff), Change: &report, Effect: "The new rules bind every agent and member at once."}
}

const membersPath = "board.members."

func policyHeadline(diff []policy.Change) govern.Sentence {
	if len(diff) == 1 {
		switch name, ofMember := strings.CutPrefix(diff[0].Path, membersPath); {
		case ofMember && diff[0].Before == nil:
			return govern.Say("Seat %s on the board", name)
		case ofMember && diff[0].After == nil:
			return govern.Say("Remove %s from the board", name)
		case ofMember:
			return govern.Say("Change the keys of %s", name)
		}
	}
	var parts []string
	for _, change := range diff {
		part, _, _ := strings.Cut(change.Path, ".")
		parts = append(parts, part)
	}
	return govern.Say("Change the policy on %s", strings.Join(slices.Compact(parts), ", "))
}

// NewKey is a key that a policy change would put on the board.
type NewKey struct{ Member, Fingerprint string }

// NewKeys returns what members should check with the keys' owners before they sign.
func (r *PolicyReport) NewKeys() (keys []NewKey) {
	for _, change := range r.Diff {
		var before, after policy.Member
		if !strings.HasPrefix(change.Path, membersPath) || json.Unmarshal(change.After, &after) != nil {
			continue
		}
		_ = json.Unmarshal(change.Before, &before) // a new member had no keys
		for _, fingerprint := range authority.Fingerprints(after) {
			if !slices.Contains(authority.Fingerprints(before), fingerprint) {
				keys = append(keys, NewKey{after.Name, fingerprint})
			}
		}
	}
	return keys
}

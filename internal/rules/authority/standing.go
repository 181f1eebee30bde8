package authority

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// MaxStandingLife is the longest that a standing approval lasts.
const MaxStandingLife = 7 * 24 * time.Hour

// ActionRevokeStanding is a member's request to end a standing approval.
const ActionRevokeStanding = "revoke_standing"

// StandingRefPrefix and an id make the authority_ref of an action that ran under a standing approval.
const StandingRefPrefix = agentPrefix + "standing:"

// StandingTerms is what a vote may add, to allow later calls like its proposal's: those of
// the same requester, tool and subject, up to the same class. The time is a length and not
// an end, so that members who vote hours apart can sign identical terms.
type StandingTerms struct {
	Seconds int `json:"seconds"`
	// Times is how many later calls it covers, or zero for any number.
	Times int `json:"times,omitzero"`
	// When is a condition in CEL, or empty for any arguments.
	When string `json:"when,omitzero" max:"1000"`
}

// Life returns how long the approval lasts once a quorum has signed it.
func (s StandingTerms) Life() time.Duration { return time.Duration(s.Seconds) * time.Second }

func (s StandingTerms) lines() string {
	text := fmt.Sprintf("\nAlso allow: calls like this, for %d seconds", s.Seconds)
	if s.Times != 0 {
		text += fmt.Sprintf("\nTimes: %d", s.Times)
	}
	if s.When != "" {
		text += "\nWhen: " + s.When
	}
	return text
}

// MayStand reports why no standing approval can come of the proposal.
func (t Terms) MayStand() error {
	switch {
	case t.Class >= policy.MaxClass:
		return errors.New("a standing approval never covers Class 4")
	case !policy.MayStand(t.Tool):
		return fmt.Errorf("a standing approval never covers %.64s, as it never covers money or an agent's rights", t.Tool)
	case t.Class < 2 || t.Requester.Kind != KindSeat:
		return errors.New("a standing approval is only for an agent's calls of Class 2 or 3")
	}
	return nil
}

// CheckStanding reports why these terms cannot be added to the proposal. It returns their scope, if they have one.
func (t Terms) CheckStanding(s StandingTerms) (*policy.Scope, error) {
	switch err := t.MayStand(); {
	case err != nil:
		return nil, err
	case s.Seconds < 1 || s.Seconds > int(MaxStandingLife/time.Second):
		return nil, errors.New("a standing approval lasts from a second to 7 days")
	case s.Times < 0 || s.Times > 1e9:
		return nil, errors.New("the number of calls must be from 1 to 1,000,000,000")
	case strings.ContainsFunc(s.When, printable.Hidden):
		return nil, errors.New("a condition must be on one line, with no invisible character")
	case s.When == "":
		return nil, nil
	}
	scope, err := policy.CompileScope(s.When)
	if err != nil {
		return nil, fmt.Errorf("the condition cannot be used: %w", err)
	}
	return scope, nil
}

// StandingGranted is the evidence, beside the vote that completes its quorum, that a standing approval begins.
type StandingGranted struct {
	ID     string    `json:"id"`
	EndsAt time.Time `json:"ends_at"`
}

// Kind implements Evidence.
func (StandingGranted) Kind() string { return "standing" }

// StandingApproval is a proposal's terms with what a quorum added to them.
type StandingApproval struct {
	StandingGranted
	Proposal Terms         `json:"proposal"`
	Terms    StandingTerms `json:"terms"`
	// Votes holds one for each signer.
	Votes []Vote `json:"votes"`
	// Rule is the digest of the tool's rule at the time.
	Rule string `json:"rule"`
}

// Stand returns the standing approval that the votes give on these terms, without its id
// and end, or nil if they are no quorum. As in Count, only a member's first vote counts.
func (t Terms) Stand(ledgerID string, now *policy.Policy, filedQuorum int, votes []Vote, terms StandingTerms) *StandingApproval {
	approval := &StandingApproval{Proposal: t, Terms: terms, Rule: ruleDigest(now, t.Tool)}
	var voters []string
	for _, vote := range votes {
		member, err := t.Voter(ledgerID, now, vote)
		if err != nil || slices.Contains(voters, member.Name) {
			continue
		}
		voters = append(voters, member.Name)
		if vote.Vote == Approve && vote.Standing == terms {
			approval.Votes = append(approval.Votes, vote.WithoutText())
		}
	}
	if len(approval.Votes) < max(1, filedQuorum, now.Quorum(t.Class)) {
		return nil
	}
	return approval
}

func ruleDigest(p *policy.Policy, tool string) string {
	rule, _ := p.RuleFor(tool)
	text, _ := canon.Marshal(rule) // a rule was read from JSON
	return canon.Hash(text)
}

// EndedBy says why the approval does not outlive a change to this policy, or returns "".
func (s *StandingApproval) EndedBy(ledgerID string, now *policy.Policy) string {
	switch {
	case s.Rule != ruleDigest(now, s.Proposal.Tool):
		return "its tool's rule changed"
	case s.Proposal.Stand(ledgerID, now, len(s.Votes), s.Votes, s.Terms) == nil:
		return "a key that signed it left the board, or the quorum rose"
	}
	return ""
}

// Excludes says why the approval does not cover a classed call, whatever its scope and limits, or returns "".
func (s *StandingApproval) Excludes(caller Agent, tool string, class int, facts policy.Facts) string {
	switch {
	case caller != s.Proposal.Requester:
		return "is for another caller"
	case tool != s.Proposal.Tool:
		return "is for another tool"
	case class > s.Proposal.Class:
		return "is for a lower class"
	case facts.Payment != nil || facts.Loosens:
		return "covers neither money nor an agent's rights"
	}
	return ""
}

package verify

import (
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// replacement is the policy that the ledger's current one has just replaced.
type replacement struct {
	before *policy.Policy // nil at founding
	record int64          // the one that made the change
}

// policyText rebuilds each policy from the records that hold its text. Whether
// a change was allowed is checked by the policyChanges rule.
type policyText struct {
	*ledger
	pending *authority.PolicyChange
	record  int64
	parts   int
	text    []byte
}

func newPolicyText(l *ledger) rule { return &policyText{ledger: l} }

func (p *policyText) check(s *step) error {
	change, err := evidence[authority.PolicyChange](s)
	if err != nil {
		return err
	}
	part, err := evidence[authority.PolicyPart](s)
	switch {
	case err != nil:
		return err
	case p.pending != nil && change == nil && part != nil:
		return p.add(s, *part)
	case p.pending != nil && (change != nil || p.policy == nil || s.agent.Kind != authority.KindSystem):
		return fmt.Errorf("it comes before the text of the policy that record %d sets", p.record)
	case part != nil:
		return errors.New("it holds the text of a policy that no record sets")
	case change != nil:
		return p.begin(s, change)
	case p.policy == nil:
		return errors.New("it founds the ledger without a policy")
	}
	return nil
}

func (p *policyText) begin(s *step, change *authority.PolicyChange) error {
	if p.policy != nil && change.Previous != p.policy.Digest {
		return errors.New("it replaces a policy other than the one in force")
	}
	p.pending, p.record, p.parts, p.text = change, s.SequenceNumber, 0, nil
	return p.requireNothingElse(s)
}

func (p *policyText) add(s *step, part authority.PolicyPart) error {
	p.text = append(p.text, part.Text...)
	if part.Index != p.parts || len(p.text) > policy.MaxSize {
		return fmt.Errorf("it is not the next part of the policy that record %d sets", p.record)
	}
	if err := p.requireNothingElse(s); err != nil {
		return err
	}
	p.parts++
	if p.parts < part.Count {
		return nil
	}
	next, err := policy.FromJSON(p.text)
	if policy.IsUnknownKey(err) && canon.Hash(p.text) == p.pending.Digest {
		s.unknown = "it sets a policy with a key that this verifier does not know"
	}
	if err != nil {
		return fmt.Errorf("the policy that ends here cannot be read: %w", err)
	} else if next.Digest != p.pending.Digest {
		return fmt.Errorf("the policy that ends here is not the one that record %d sets", p.record)
	}
	s.replaced = &replacement{before: p.policy, record: p.record}
	p.policy, p.pending = next, nil
	return nil
}

// requireNothingElse keeps actions out of the founding records, where there is
// no policy yet to check them against.
func (p *policyText) requireNothingElse(s *step) error {
	if p.policy == nil && (len(s.ActionDetail.Evidence) > 1 || s.agent.Kind != authority.KindSystem || s.ActionDetail.Decision != "" || s.ran()) {
		return errors.New("it acts before there is a policy")
	}
	return nil
}

func (p *policyText) finish(*Report) error {
	if p.pending != nil {
		return &records.Fault{Record: p.chain.Size(), Reason: fmt.Sprintf("the export ends here, within the text of the policy that record %d sets", p.record)}
	}
	return nil
}

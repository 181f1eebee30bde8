package verify

import (
	"errors"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

func init() { register(func(l *ledger) rule { return &policyChanges{ledger: l} }) }

// policyChanges allows a policy to change in three ways: by a Class 4 proposal,
// by the claim of an empty board, and by the recovery of a board of one.
// The recoveries rule checks who may recover.
type policyChanges struct {
	*ledger
	claim     *authority.Claim // the last one
	claiming  bool             // its policy's text is still to come
	merging   *merge           // its policy's text is still to come
	claimedAt int64
	passed    int64
}

// merge is a signed change that was made to a later policy than it was filed under.
type merge struct {
	authority.PolicyMerge
	base *policy.Policy
}

func (p *policyChanges) check(s *step) error {
	if s.replaced != nil && p.claiming {
		p.claiming = false
		return p.checkOnlyMembersChanged(s.replaced)
	}
	if s.replaced != nil && p.merging != nil {
		return p.checkSameChange(s.replaced)
	}
	change, err := evidence[authority.PolicyChange](s)
	if err != nil || change == nil || p.policy == nil {
		return err
	}
	claim, err := evidence[authority.Claim](s)
	if err != nil {
		return err
	} else if claim != nil {
		if len(p.policy.Board.Members) == 0 {
			p.claimedAt = s.SequenceNumber
		}
		p.claim, p.claiming = claim, true
		return nil
	}
	if terms := s.approval; terms == nil || terms.Class != policy.MaxClass || terms.Tool != policy.UpdateTool {
		return errors.New("it changes the policy without a Class 4 proposal")
	}
	signed := *change
	merged, err := evidence[authority.PolicyMerge](s)
	if err != nil {
		return err
	} else if merged != nil {
		signed, p.merging = merged.Signed, &merge{*merged, s.filedUnder}
	}
	if s.approval.Subject != authority.PolicySubject(signed) || merged != nil && signed.Previous != s.filedUnder.Digest {
		return errors.New("it sets a policy other than the one that the board signed")
	}
	p.passed++
	return nil
}

// checkSameChange makes the change that took effect to the policy that members saw,
// which must give the very policy that they signed.
func (p *policyChanges) checkSameChange(replaced *replacement) error {
	merged := p.merging
	p.merging = nil
	if digest := merged.base.DigestAfter(replaced.before, p.policy, merged.Members); digest == "" || digest != merged.Signed.Digest {
		return &records.Fault{Record: replaced.record, Reason: "it makes another change to the policy than the one that the board signed"}
	}
	return nil
}

func (p *policyChanges) checkOnlyMembersChanged(replaced *replacement) error {
	if !replaced.before.DiffersOnlyByMembers(p.policy, []policy.Member{p.claim.Member}) {
		return &records.Fault{Record: replaced.record, Reason: "it claims the board, but changes more of the policy than that"}
	}
	return nil
}

func (p *policyChanges) finish(report *Report) error {
	if p.passed > 0 {
		report.checked("%s: passed as Class 4, over that very change", count(p.passed, "policy change"))
	}
	if p.claimedAt >= p.pins.FoundingRecords {
		report.trusted("who claimed the board in record %d, since the keys were pinned before that: confirm it, and pin them again", p.claimedAt)
	}
	return nil
}

package verify

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// attempt is the use of an approval for an outside effect that has yet to report.
type attempt struct {
	recordID string
	votes    []authority.Vote
}

// answer notes how an attempt ended. Only its first answer, if that is an error
// which leaves no doubt, can give the approval back.
func (a *approvals) answer(s *step) error {
	turnedAway, err := evidence[authority.TurnedAway](s)
	if err != nil {
		return err
	}
	detail := s.ActionDetail
	p := a.proposals.entries[detail.ProposalID]
	isAnswer := p != nil && p.unanswered != nil && detail.ParentCallID == p.unanswered.recordID &&
		(s.ActionType == records.TypeToolResponse || s.ActionType == records.TypeError)
	if turnedAway != nil {
		if p == nil && s.ActionType == records.TypeError {
			return nil // it has expired meanwhile, so there is nothing to give back
		}
		if !isAnswer || turnedAway.ProposalID != p.terms.ID || s.ActionType != records.TypeError || detail.Recoverable == nil || !*detail.Recoverable {
			return fmt.Errorf("it gives the approval of proposal %.40q back, but is not the error that its action was turned away with", turnedAway.ProposalID)
		}
		p.ended, p.votes = "", p.unanswered.votes
		a.used--
	}
	if isAnswer {
		p.unanswered = nil
	}
	return nil
}

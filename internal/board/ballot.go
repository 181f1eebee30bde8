package board

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Ballot is the body of a vote on one proposal, or of one signature's votes on several.
type Ballot struct {
	ProposalID  string                  `json:"proposal_id,omitzero"`
	ProposalIDs []string                `json:"proposal_ids,omitempty" max:"25"`
	Vote        string                  `json:"vote" enum:"approve,reject"`
	Reason      string                  `json:"reason,omitzero" max:"1000"`
	Standing    authority.StandingTerms `json:"standing,omitzero"`
	authority.Proof
}

// Validate requires one way of naming the proposals, and each of them once.
func (b *Ballot) Validate() error {
	switch {
	case (b.ProposalID == "") == (len(b.ProposalIDs) == 0):
		return errors.New("a vote needs either proposal_id or proposal_ids")
	case len(b.ProposalIDs) > authority.MaxBatch:
		return fmt.Errorf("one signature decides at most %d proposals", authority.MaxBatch)
	case len(slices.Compact(slices.Sorted(slices.Values(b.ProposalIDs)))) < len(b.ProposalIDs):
		return errors.New("a proposal is named twice")
	case len(b.ProposalIDs) > 1 && b.Standing != (authority.StandingTerms{}):
		return errors.New("a standing approval goes only with the approval of one proposal")
	}
	return nil
}

// IDs returns those of the ballot's proposals.
func (b Ballot) IDs() []string {
	if b.ProposalID != "" {
		return []string{b.ProposalID}
	}
	return b.ProposalIDs
}

// VoteOn returns the ballot's vote on one of its proposals.
func (b Ballot) VoteOn(id string) authority.Vote {
	return authority.Vote{ProposalID: id, Vote: b.Vote, Reason: b.Reason, Standing: b.Standing, Proof: b.Proof}
}

// Message builds the text to sign from what the views show, so that a member's
// client need not trust the server's digests or messages.
func (b Ballot) Message(ledgerID string, shown []*View) (string, error) {
	var lines []string
	for _, view := range shown {
		terms, salt, err := view.CheckedTerms()
		if err != nil {
			return "", err
		}
		vote := b.VoteOn(terms.ID).WithReason(salt, b.Reason)
		if len(shown) == 1 {
			return terms.Message(ledgerID, vote), nil
		}
		lines = append(lines, terms.BatchLine(ledgerID, vote))
	}
	return authority.BatchMessage(ledgerID, b.Vote, lines), nil
}

// BatchResult says what came of each vote of a batch, in its order.
type BatchResult struct {
	Votes []BatchVote `json:"votes"`
}

// BatchVote has the proposal if the vote counted, and otherwise why it did not.
type BatchVote struct {
	ProposalID string          `json:"proposal_id"`
	Proposal   *View           `json:"proposal,omitzero"`
	Error      *govern.Refusal `json:"error,omitzero"`
	AuditID    int64           `json:"audit_id,omitzero"`
}

// voteOnBatch casts each vote under a record of its own, so that a proposal which has closed
// meanwhile does not cost the member the others. It is refused only if no vote counts.
func (b *Board) voteOnBatch(ctx context.Context, ballot Ballot) govern.Answer {
	var votes []authority.Vote
	checked := b.Engine.Do(ctx, authority.Anonymous, "vote", func(c *govern.Call) (err error) {
		votes, err = ballot.signedVotes(c)
		return err
	})
	if checked.Refusal != nil {
		return checked
	}
	var result BatchResult
	var last govern.Answer
	for _, vote := range votes {
		var view *View
		last = b.Engine.Do(ctx, authority.Anonymous, "vote", func(c *govern.Call) error {
			p, err := accept(c, vote)
			if err == nil {
				view = p.View(c, false)
			}
			return err
		})
		if last.Refusal != nil {
			view = nil
		}
		result.Votes = append(result.Votes, BatchVote{vote.ProposalID, view, last.Refusal, last.AuditID})
	}
	if !slices.ContainsFunc(result.Votes, func(vote BatchVote) bool { return vote.Error == nil }) {
		return last
	}
	answer := govern.AnswerOf(result, nil)
	answer.AuditID = last.AuditID
	return answer
}

// signedVotes returns a vote for each of the ballot's proposals, if a member signed them all.
func (b Ballot) signedVotes(c *govern.Call) (votes []authority.Vote, err error) {
	if err := c.Prefetch(b.ProposalIDs...); err != nil {
		return nil, err
	}
	var lines []string
	var p *Proposal
	for _, id := range b.ProposalIDs {
		if p, err = Proposals.Get(c.Tx, id); err != nil {
			return nil, err
		}
		vote := b.VoteOn(p.ID).WithReason(p.Salt, b.Reason)
		votes, lines = append(votes, vote), append(lines, p.BatchLine(c.LedgerID(), vote))
	}
	if len(votes) > 1 {
		for i := range votes {
			votes[i].Batch = lines
		}
	}
	if _, err := p.Voter(c.LedgerID(), c.Policy, votes[len(votes)-1]); err != nil {
		return nil, govern.Refuse(govern.Forbidden, "%v", err)
	}
	return votes, nil
}

package board

import (
	"context"
	"encoding/json/v2"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Vote takes the JSON of a Ballot from a member's client. Its result is a View, or for proposal_ids a BatchResult.
func (b *Board) Vote(ctx context.Context, body []byte) govern.Answer {
	ballot, malformed := Decode[Ballot](body)
	if malformed == nil && len(ballot.ProposalIDs) > 0 {
		return b.voteOnBatch(ctx, ballot)
	}
	return b.Engine.Do(ctx, authority.Anonymous, "vote", func(c *govern.Call) error {
		if malformed != nil {
			return malformed
		}
		p, err := accept(c, ballot.VoteOn(ballot.ProposalID))
		if err != nil {
			return err
		}
		view := p.View(c, true)
		if err := p.addStanding(c, view); err != nil {
			return err
		}
		return c.Answer(view)
	})
}

// accept stages a vote that came by way of the bridge, and tells the workflow.
func accept(c *govern.Call, vote authority.Vote) (*Proposal, error) {
	p, err := Proposals.Get(c.Tx, vote.ProposalID)
	if err != nil {
		return nil, err
	}
	if err := p.cast(c, vote); err != nil {
		return nil, err
	}
	payload, err := json.Marshal(vote.WithReason(p.Salt, vote.Reason).WithoutText())
	if err != nil {
		return nil, err
	}
	c.Signal(Workflow, p.ID, SignalVote, payload)
	return p, nil
}

// SignalledVote takes whatever reached a proposal's workflow as a vote. Anyone who
// can reach Temporal can send that, so it counts by its signature alone. A vote
// that does not count is recorded, and is no error.
func (b *Board) SignalledVote(ctx context.Context, id string, payload []byte) error {
	vote, malformed := Decode[authority.Vote](payload)
	answer := b.Engine.Do(ctx, workflowAgent, "vote", func(c *govern.Call) error {
		c.InWorkflowOf(id)
		p, err := Proposals.Get(c.Tx, id)
		if err != nil {
			return err
		}
		p.linkRecord(c)
		if malformed != nil {
			return malformed
		}
		if p.has(vote) {
			return nil // it came by way of the bridge
		}
		return p.cast(c, vote)
	})
	if refusal := answer.Refusal; refusal != nil && (refusal.Code == govern.Busy || refusal.Code == govern.Internal) {
		return refusal
	}
	return nil
}

func (p *Proposal) has(vote authority.Vote) bool {
	return slices.ContainsFunc(p.Votes, func(cast CastVote) bool { return cast.Signed.Proof == vote.Proof && cast.Signed.Vote == vote.Vote })
}

// cast stages a vote under its signer's name.
func (p *Proposal) cast(c *govern.Call, vote authority.Vote) error {
	p.linkRecord(c)
	vote = vote.WithReason(p.Salt, vote.Reason) // never the sender's digest, or a relay could drop the words
	member, err := p.Voter(c.LedgerID(), c.Policy, vote)
	if err != nil {
		return govern.Refuse(govern.Forbidden, "%v", err).WithHint("A member signs the proposal's vote_messages.%s, unchanged.", vote.Vote)
	}
	c.SetCaller(authority.Member(member.Name))
	switch {
	case p.State != lifecycle.ProposalPending:
		return p.notOpenTo("votes")
	case !c.Before(p.ExpiresAt):
		return p.expiredRefusal()
	}
	tally := p.Tally(c)
	if tally.HasVoted(member.Name) {
		return govern.Refuse(govern.Conflict, "%s has already voted on this proposal, and a vote is final", member.Name)
	}
	if err := p.CheckStanding(c, vote); err != nil {
		return err
	}
	if refusal := p.obstacle(c); refusal != nil {
		if err := p.closeFor(c, refusal); err != nil {
			return err
		}
		c.CommitEvenIfRefused()
		return p.notOpenTo("votes")
	}
	c.Prove(vote.WithoutText())
	p.Votes = append(p.Votes, CastVote{Signed: vote, Member: member.Name, At: c.Now})
	if err := p.save(c); err != nil {
		return err
	}
	if err := p.grantStanding(c, vote.Standing); err != nil {
		return err
	}
	return p.recount(c, tally.With(member.Name, vote.Vote))
}

// Reason is why a member voted as they did, in that member's own words.
type Reason struct {
	Member string `json:"member"`
	Vote   string `json:"vote"`
	Text   string `json:"text"`
}

// Reasons returns those that members gave with their votes, oldest first.
func (p *Proposal) Reasons() (reasons []Reason) {
	for _, cast := range p.Votes {
		if cast.Signed.Reason != "" {
			reasons = append(reasons, Reason{cast.Member, cast.Signed.Vote, cast.Signed.Reason})
		}
	}
	return reasons
}

package board

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/govern"
)

// effectGrace is how long a requester's own outside call may go unreported before its outcome counts as unknown.
const effectGrace = 5 * time.Minute

var workflowAgent = authority.System("proposal")

// Progress is what the workflow knows of a proposal.
type Progress struct {
	govern.Progress
	// Runnable is set when the workflow should run the action now.
	Runnable bool `json:"runnable,omitempty"`
	// Held is set when the action is approved but waits for a pause or a quarantine to end.
	Held    bool `json:"held,omitempty"`
	Outside bool `json:"outside,omitempty"`
}

// Review brings a proposal's state up to date with the clock and the board.
func (b *Board) Review(ctx context.Context, id string) (Progress, error) {
	return b.review(ctx, id, false)
}

func (b *Board) review(ctx context.Context, id string, afterRun bool) (Progress, error) {
	return govern.Do(ctx, b.Engine, workflowAgent, "proposal_review", func(c *govern.Call) (Progress, error) {
		p, err := Proposals.Get(c.Tx, id)
		if err != nil {
			return Progress{}, err
		}
		switch {
		case p.Stoppable() && !c.Before(p.ExpiresAt):
			err = p.Close(c, Expired)
		case p.Stoppable():
			err = p.reconsider(c)
		case p.State == Approved && (afterRun && p.Started.Unattended || !c.Before(p.Started.At.Add(effectGrace))):
			err = p.lose(c)
		}
		if err != nil {
			return Progress{}, err
		}
		progress := p.progress(c)
		reminder, err := p.remind(c)
		if !reminder.IsZero() {
			progress.Progress = c.Until(p.State, reminder)
		}
		return progress, err
	})
}

// reconsider closes a proposal that cannot succeed, and counts the votes of any other.
func (p *Proposal) reconsider(c *govern.Call) error {
	if refusal := p.obstacle(c); refusal != nil {
		return p.closeFor(c, refusal)
	}
	return p.recount(c, p.Tally(c))
}

// dueAt is when the workflow must have moved the proposal on by.
func (p *Proposal) dueAt() time.Time {
	switch {
	case p.State == Unknown:
		return time.Time{}
	case p.Started != nil:
		return p.Started.At.Add(effectGrace)
	case p.State == Approved && !p.Manual && len(p.Votes) > 0:
		return p.Votes[len(p.Votes)-1].At
	}
	return p.ExpiresAt
}

func (p *Proposal) progress(c *govern.Call) Progress {
	progress := Progress{Progress: govern.Progress{State: p.State, Done: !p.Open()}, Outside: p.Outside}
	switch {
	case p.Stoppable():
		progress.Progress = c.Until(p.State, p.ExpiresAt)
		progress.Runnable = p.State == Approved && (!p.Manual || p.Released)
	case p.State == Approved:
		progress.Progress = c.Until(p.State, p.Started.At.Add(effectGrace))
	}
	return progress
}

// Execute runs an approved proposal's action, unless it has run or begun. If an
// earlier Execute began an outside effect and never reported, the outcome is unknown.
func (b *Board) Execute(ctx context.Context, id string) (Progress, error) {
	p, err := Proposals.Get(b.Engine.Store().Begin(ctx), id)
	if err != nil {
		return Progress{}, err
	}
	var answer govern.Answer
	if p.State == Approved && p.Started == nil && (!p.Manual || p.Released) {
		action := b.Engine.ParseFiled(p.Tool, p.Arguments)
		action.ProposalID = p.ID
		answer = b.Engine.Execute(ctx, p.Requester, action)
		if answer.Err() == nil {
			return Progress{Progress: govern.Progress{State: Executed, Done: true}}, nil
		}
	}
	progress, err := b.review(ctx, id, true)
	if err != nil || !progress.Runnable {
		return progress, err
	}
	if progress.Runnable, progress.Held = false, true; holds(answer.Refusal) {
		return progress, nil
	}
	// A fault, an upstream that is not connected, or the proposal became runnable just now: Temporal tries again.
	return progress, govern.Refuse(govern.Busy, "proposal %s has not run yet", id)
}

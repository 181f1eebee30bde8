package board

import (
	"context"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

const (
	// effectGrace is how long an outside call may go unreported, even by a live process, before its
	// outcome counts as unknown. It is above the longest that an upstream call may take.
	effectGrace = 9*time.Minute + 30*time.Second
	// effectCheckAfter is the least time before, and between, checks that a process is still at it.
	effectCheckAfter = 5 * time.Second
)

var workflowAgent = authority.System("proposal")

// Snapshot is what the workflow knows of a proposal.
type Snapshot struct {
	lifecycle.Snapshot[lifecycle.ProposalState]
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// RemindAt is when the board is to be told once more, if it is.
	RemindAt time.Time `json:"remind_at,omitzero"`

	// Votes counts all that were cast, also by members who have left.
	Votes      int      `json:"votes,omitempty"`
	Quorum     int      `json:"quorum,omitempty"`
	Approvals  []string `json:"approvals,omitempty"`
	Rejections []string `json:"rejections,omitempty"`
	Undecided  []string `json:"undecided,omitempty"`
	// Counted is the state that the votes give under the present board.
	Counted       lifecycle.ProposalState `json:"counted,omitempty"`
	CannotSucceed bool                    `json:"cannot_succeed,omitempty"`

	// Manual is set until the requester or a member has told it to run.
	Manual  bool `json:"manual,omitempty"`
	Outside bool `json:"outside,omitempty"`
	// Held is set by Execute when the action waits for a pause or a quarantine to end.
	Held bool `json:"held,omitempty"`
	// RetryAt is set when the action waits for its server, to when it is tried again.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Started is set once an outside effect has begun. Unless it has reported by ReportBy, it is looked for.
	Started  bool      `json:"started,omitempty"`
	ReportBy time.Time `json:"report_by,omitzero"`
	// For is the item that waits on the proposal, if any.
	For *Watcher `json:"for,omitempty"`
}

// summary is a snapshot without what only an open proposal has.
func (p *Proposal) summary(now time.Time) Snapshot {
	s := Snapshot{
		Snapshot:  lifecycle.Snapshot[lifecycle.ProposalState]{State: p.State, Done: !p.Open(), Now: now},
		ExpiresAt: p.ExpiresAt, Votes: len(p.Votes), Quorum: p.FiledQuorum, For: p.Watcher, Outside: p.Outside,
	}
	s.Approvals, s.Rejections = p.voters()
	if p.Started != nil {
		s.Started, s.ReportBy = true, p.Started.At.Add(effectCheckAfter)
	}
	return s
}

func (p *Proposal) snapshot(c *govern.Call) (s Snapshot, err error) {
	s = p.summary(c.Now)
	if !p.Stoppable() {
		return s, nil
	}
	tally := p.Tally(c)
	s.Quorum, s.Approvals, s.Rejections, s.Counted = tally.Quorum, tally.Approvals, tally.Rejections, countedState(tally)
	s.Undecided = slices.DeleteFunc(c.Policy.MemberNames(), tally.HasVoted)
	s.Manual, s.CannotSucceed = p.Manual && !p.Released, p.obstacle(c) != nil
	if c.Now.Before(p.RetryAt) {
		s.RetryAt = p.RetryAt
	}
	s.RemindAt, err = p.remindAt(c)
	return s, err
}

// dueAt is when the workflow must have moved the proposal on by.
func (p *Proposal) dueAt() time.Time {
	switch {
	case p.State == lifecycle.ProposalUnknown:
		return time.Time{}
	case p.Started != nil:
		return p.Started.At.Add(effectGrace)
	case p.State == lifecycle.ProposalApproved && !p.Manual && !p.RetryAt.IsZero():
		return p.RetryAt
	case p.State == lifecycle.ProposalApproved && !p.Manual && len(p.Votes) > 0:
		return p.Votes[len(p.Votes)-1].At
	}
	return p.ExpiresAt
}

// step makes a transition, which must check for itself that it is due.
func (b *Board) step(ctx context.Context, id string, transition func(*govern.Call, *Proposal) error) (Snapshot, error) {
	return govern.Do(ctx, b.Engine, workflowAgent, "proposal_review", func(c *govern.Call) (Snapshot, error) {
		c.InWorkflowOf(id)
		p, err := Proposals.Get(c.Tx, id)
		if err != nil {
			return Snapshot{}, err
		}
		if err := transition(c, p); err != nil {
			return Snapshot{}, err
		}
		return p.snapshot(c)
	})
}

// Load returns where a proposal stands.
func (b *Board) Load(ctx context.Context, id string) (Snapshot, error) {
	return b.step(ctx, id, func(*govern.Call, *Proposal) error { return nil })
}

// Remind tells the board that a proposal will soon expire.
func (b *Board) Remind(ctx context.Context, id string) (Snapshot, error) {
	return b.step(ctx, id, func(c *govern.Call, p *Proposal) error { return p.remind(c) })
}

// Expire closes a proposal whose time is up.
func (b *Board) Expire(ctx context.Context, id string) (Snapshot, error) {
	return b.step(ctx, id, func(c *govern.Call, p *Proposal) error {
		if !p.Stoppable() || c.Before(p.ExpiresAt) {
			return nil
		}
		return p.Close(c, lifecycle.ProposalExpired)
	})
}

// Fail closes a proposal whose action could not run even with every vote.
func (b *Board) Fail(ctx context.Context, id string) (Snapshot, error) {
	return b.step(ctx, id, func(c *govern.Call, p *Proposal) error {
		if !p.Stoppable() {
			return nil
		}
		if refusal := p.obstacle(c); refusal != nil {
			return p.closeFor(c, refusal)
		}
		return nil
	})
}

// Recount gives a proposal the state that its votes give under the present board.
func (b *Board) Recount(ctx context.Context, id string) (Snapshot, error) {
	return b.step(ctx, id, func(c *govern.Call, p *Proposal) error {
		if !p.Stoppable() || !c.Before(p.ExpiresAt) {
			return nil
		}
		return p.recount(c, p.Tally(c))
	})
}

// MarkUnknown gives up on an outside effect that no process is still at, or that has not reported in time.
func (b *Board) MarkUnknown(ctx context.Context, id string) (Snapshot, error) {
	tx := b.Engine.Store().Begin(ctx)
	seen, err := Proposals.Get(tx, id)
	if err != nil {
		return Snapshot{}, err
	}
	alive := true
	if seen.running() && tx.Now.Sub(seen.Started.At) >= effectCheckAfter && tx.Now.Sub(seen.Started.At) < effectGrace {
		if alive, err = b.Engine.IsEffectRunning(ctx, id); err != nil {
			return Snapshot{}, err
		}
	}
	var began time.Time
	s, err := b.step(ctx, id, func(c *govern.Call, p *Proposal) error {
		if !p.running() {
			return nil
		}
		began = p.Started.At
		// An action that its server turned away may have begun again meanwhile.
		if lost := !alive && began.Equal(seen.Started.At); !lost && c.Before(began.Add(effectGrace)) {
			return nil
		}
		return p.markOutcomeUnknown(c)
	})
	if s.Started && !began.IsZero() {
		// Checks thin out, which keeps a long call's history short.
		s.ReportBy = s.Now.Add(max(effectCheckAfter, s.Now.Sub(began)/4))
	}
	return s, err
}

func (p *Proposal) running() bool { return p.State == lifecycle.ProposalApproved && p.Started != nil }

func (p *Proposal) runnable() bool {
	return p.State == lifecycle.ProposalApproved && p.Started == nil && (!p.Manual || p.Released)
}

// Execute runs an approved proposal's action, unless it has run or begun. If an
// earlier Execute began an outside effect and never reported, the outcome is unknown.
func (b *Board) Execute(ctx context.Context, id string) (Snapshot, error) {
	tx := b.Engine.Store().Begin(ctx)
	p, err := Proposals.Get(tx, id)
	if err != nil {
		return Snapshot{}, err
	}
	var answer govern.Answer
	if p.runnable() && !tx.Now.Before(p.RetryAt) {
		action := b.Engine.ParseFiled(p.Tool, p.Arguments)
		action.ProposalID = p.ID
		answer = b.Engine.Execute(ctx, p.Requester, action)
		if answer.Err() == nil {
			p.State = lifecycle.ProposalExecuted
			return p.summary(tx.Now), nil
		}
	}
	var stillRunnable bool
	s, err := b.step(ctx, id, func(c *govern.Call, p *Proposal) error {
		stillRunnable = p.runnable()
		if p.running() && p.Started.Unattended {
			return p.markOutcomeUnknown(c)
		}
		return nil
	})
	s.Held = stillRunnable && answer.Refusal.IsTemporary()
	if stillRunnable && answer.Refusal != nil && answer.Refusal.Unreachable {
		s.RetryAt = s.Now.Add(p.reconnectPause(s.Now))
	}
	if err != nil || !stillRunnable || s.Held || !s.RetryAt.IsZero() || s.CannotSucceed || s.Reached(s.ExpiresAt) {
		return s, err
	}
	// A fault, a session at another replica, or the proposal became runnable just now: Temporal tries again.
	return s, govern.Refuse(govern.Busy, "proposal %s has not run yet", id)
}

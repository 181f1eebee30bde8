package board

import (
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

// What comes of an approved action that cannot run just now, or never does.

const (
	// maxRetries bounds how often a server that turns an action away is asked again.
	maxRetries        = 10
	maxReconnectPause = 30 * time.Second
)

// tellFailure tells the board that an action which it approved has come to nothing.
func (p *Proposal) tellFailure(c *govern.Call) error {
	switch {
	case !p.FailedAfterApproval:
		return nil
	case p.State == lifecycle.ProposalExpired:
		return p.tell(c, notice.ProposalFailed, "%s was approved for %s, and expired before it ran.", p.Tool, p.Requester.Name)
	}
	// The reason may quote an agent or a server, so it stays in the console.
	return p.tell(c, notice.ProposalFailed, "%s was approved for %s, and failed with %s.", p.Tool, p.Requester.Name, p.Error.Code)
}

// noteUnreachable tells the board, once, that an approved action waits for its server.
func (p *Proposal) noteUnreachable(c *govern.Call, refusal *govern.Refusal) error {
	if !p.UnreachableSince.IsZero() {
		c.SkipRecord()
		return nil
	}
	p.UnreachableSince = c.Now
	return errors.Join(p.save(c), p.tell(c, notice.ProposalBlocked, "%s is approved and waits until %s, because %s.", p.Tool, p.ExpiresAt.Format(time.RFC3339), refusal.Reason))
}

// reconnectPause grows with the time that the action's server has been down.
func (p *Proposal) reconnectPause(now time.Time) time.Duration {
	if p.UnreachableSince.IsZero() {
		return time.Second
	}
	return min(max(time.Second, now.Sub(p.UnreachableSince)/4), maxReconnectPause)
}

// retryLater gives the approval back to an action that its server turned away unseen.
func (p *Proposal) retryLater(c *govern.Call, after time.Duration) error {
	p.Started, p.RetryAt = nil, c.Now.Add(max(after, time.Second<<p.Retries))
	p.Retries++
	c.Prove(authority.TurnedAway{ProposalID: p.ID})
	c.Wake(Workflow, p.ID)
	return p.save(c)
}

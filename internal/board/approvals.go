package board

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

// Approvals lets actions run under proposals. It implements govern.Approvals.
type Approvals struct{}

// Open implements govern.Approvals.
func (Approvals) Open(c *govern.Call) (*govern.Approval, jsontext.Value, error) {
	p, err := Proposals.Get(c.Tx, c.ProposalID)
	if err != nil {
		return nil, nil, err
	}
	p.linkRecord(c)
	if p.TextRemoved {
		return nil, nil, p.notOpenTo("another run").WithHint("Its arguments and result are no longer kept.")
	}
	if p.Requester != c.Caller() || !c.Unattended && !p.isSamePerson(c) || p.Tool != c.Name || !bytes.Equal(p.Arguments, c.Arguments) {
		return nil, nil, govern.Refuse(govern.ProposalMismatch, "proposal %s is for another caller, tool or arguments", p.ID).
			WithHint("Call without proposal_id to get a draft for this action.")
	}
	c.Origin = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Origin, p.Origin))))
	approval := p.approval()
	switch {
	case p.State == lifecycle.ProposalExecuted && p.Result != nil && !p.OnlyPermits:
		return approval, p.Result, p.collect(c)
	case !p.Stoppable():
		return nil, nil, p.notOpenTo("another run").WithHint("proposal_get shows what came of it.")
	case !c.Before(p.ExpiresAt):
		return nil, nil, p.expiredRefusal()
	case p.State == lifecycle.ProposalPending:
		return nil, nil, p.notYetApproved()
	}
	return approval, nil, p.checkOrigin(c)
}

func (p *Proposal) approval() *govern.Approval {
	approval := &govern.Approval{Terms: p.Terms, Salt: p.Salt, SignedContext: p.SignedContext, Origin: p.Origin, Person: p.Person}
	if p.Watcher != nil {
		approval.Cosigns = p.Watcher.ID
	}
	return approval
}

func (p *Proposal) notYetApproved() error {
	return govern.Refuse(govern.ProposalRequired, "proposal %s does not have the board's approval yet", p.ID).
		WithHint("Wait for it with proposal_get and wait_seconds.")
}

// Confirm implements govern.Approvals.
func (Approvals) Confirm(c *govern.Call) error {
	p, err := Proposals.Get(c.Tx, c.ProposalID)
	if err != nil {
		return err
	}
	if err := p.checkTerms(c); err != nil {
		return err
	}
	if !p.Tally(c).Approved() {
		return p.notYetApproved()
	}
	return nil
}

const fileAgain = "Call without proposal_id to get a new draft."

// checkTerms refuses an examined and classed action that is no longer the one that was filed.
func (p *Proposal) checkTerms(action *govern.Call) error {
	switch {
	case action.Subject != p.Subject || authority.ActionDigest(p.Salt, action.Arguments, action.SignedContext) != p.Digest:
		return p.stale("its tool, or what its arguments refer to, has changed since it was filed")
	case action.Class > p.Class:
		return govern.Refuse(govern.ProposalMismatch, "proposal %s was filed as Class %d, and the action is now Class %d", p.ID, p.Class, action.Class).
			WithHint(fileAgain)
	}
	return nil
}

// Spend implements govern.Approvals.
func (Approvals) Spend(c *govern.Call, result jsontext.Value) error {
	p, err := Proposals.Get(c.Tx, c.ProposalID)
	if err != nil {
		return err
	}
	if c.Tool.Replaces {
		change, err := c.StagedItemChange()
		if err != nil {
			return err
		}
		if err := p.checkBasis(change); err != nil {
			return err
		}
	}
	p.Result = result
	if result != nil {
		return p.finish(c, lifecycle.ProposalExecuted)
	}
	p.keepCount(c)
	p.Started = &Start{At: c.Now, Unattended: c.Unattended}
	c.Wake(Workflow, p.ID) // to notice if this process dies
	return p.save(c)
}

// Conclude implements govern.Approvals.
func (Approvals) Conclude(c *govern.Call, result jsontext.Value, failure *govern.Failure) (*govern.Refusal, error) {
	p, err := Proposals.Get(c.Tx, c.ProposalID)
	if err != nil || !p.Open() {
		return nil, err // a member has resolved it meanwhile
	}
	if p.running() && p.Started.Unattended { // the workflow began it, and still waits for it
		c.InWorkflowOf(p.ID)
	}
	if failure != nil && failure.RetryAfter > 0 && p.running() && p.Retries < maxRetries {
		err := p.retryLater(c, failure.RetryAfter)
		return p.pending(), err
	}
	return nil, p.conclude(c, result, failure)
}

func (p *Proposal) conclude(c *govern.Call, result jsontext.Value, failure *govern.Failure) error {
	if failure == nil {
		p.Result, p.Error = result, nil
		return p.finish(c, lifecycle.ProposalExecuted)
	}
	p.Error, p.Passed = &Problem{Code: failure.Code, Reason: failure.Message}, failure.Passed
	p.Uncollected = p.Uncollected && !c.CallerListens()
	if !failure.Unknown {
		return p.finish(c, lifecycle.ProposalFailed)
	}
	return p.markOutcomeUnknown(c)
}

// markOutcomeUnknown stages that nobody knows whether the proposal's outside effect happened.
func (p *Proposal) markOutcomeUnknown(c *govern.Call) error {
	p.keepCount(c)
	p.State = lifecycle.ProposalUnknown
	c.Wake(Workflow, p.ID)
	if p.Error == nil {
		p.Error = &Problem{Code: "INTERRUPTED", Reason: "bylaw stopped while the action ran; a member must find out whether it took effect"}
	}
	return errors.Join(p.save(c), p.leavePrecedent(c), p.tellRequester(c),
		p.tell(c, notice.OutcomeUnknown, "Nobody knows whether %s took effect. A member must find out, and resolve it.", p.Tool))
}

// Refused implements govern.Approvals.
func (Approvals) Refused(c *govern.Call, refusal *govern.Refusal) error {
	p, err := Proposals.Get(c.Tx, c.ProposalID)
	if err != nil {
		return err
	}
	if p.State != lifecycle.ProposalApproved || p.Started != nil {
		if p.Started != nil {
			c.SkipRecord() // the requester's waiting call was quicker
		}
		return nil
	}
	p.linkRecord(c)
	switch {
	case !c.Before(p.ExpiresAt):
		return p.Close(c, lifecycle.ProposalExpired)
	case refusal.IsTemporary():
		if c.Unattended {
			c.WakeOnRelease(Workflow, p.ID)
		}
		return nil
	case refusal.Unreachable:
		return p.noteUnreachable(c, refusal)
	case refusal.Code == govern.Busy, p.Outside && c.Tool == nil: // this worker may lack an upstream that another has
		return nil
	case refusal.Code == govern.ProposalRequired:
		return p.recount(c, p.Tally(c))
	}
	return p.closeFor(c, refusal)
}

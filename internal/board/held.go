package board

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// maxDraftKeys bounds the keys that wait for one action's proposal.
const maxDraftKeys = 16

// Hold implements govern.Approvals. The first step is the pipeline's: the call's key has no result.
func (Approvals) Hold(c *govern.Call) error {
	cover, err := findCover(c)
	if err != nil {
		return err
	}

	// The board has rejected this very action.
	if err := refuseIfRejected(c, c.Action); err != nil {
		return err
	}

	latest, last, err := findLatest(c, c.Action)
	if err != nil {
		return err
	}

	// Its proposal is open, or has an outcome that it has not been told. This comes
	// before any other leave to run, or a retry would have a second effect.
	if c.Tool.Waits && last != nil && (last.Open() || last.Uncollected) {
		if joined, err := last.join(c); joined || err != nil {
			return err
		}
	}

	// A standing approval covers it.
	if covered, err := cover.run(c, latest, last); covered || err != nil {
		return err
	}

	// It is a new request.
	if !c.Tool.Waits {
		return offerDraft(c, latest, last)
	}
	return fileHeld(c)
}

// offerDraft refuses a call of bylaw's own tools, and has its key follow the proposal that comes of the draft.
func offerDraft(c *govern.Call, latest *latestFiling, last *Proposal) error {
	err := c.RequireProposal()
	refusal, keys := govern.AsRefusal(err), c.HeldKeys()
	if refusal == nil || refusal.Code != govern.ProposalRequired || len(keys) == 0 {
		return err
	}
	if last != nil && last.Stoppable() && c.Before(last.ExpiresAt) {
		refusal.ProposalID = last.ID
	}
	if !slices.Contains(latest.Keys, keys[0]) {
		latest.Keys = append(latest.Keys[max(0, len(latest.Keys)+1-maxDraftKeys):], keys...)
	}
	if until := c.Now.Add(proposalTTL(c)); until.After(latest.ExpiresAt) {
		latest.ExpiresAt = until
	}
	if err := latestFilings.Put(c.Tx, latest); err != nil {
		return err
	}
	c.CommitEvenIfRefused()
	return refusal
}

func fileHeld(c *govern.Call) error {
	action, err := c.Preview(c.Action)
	if err != nil {
		return err
	}
	p, err := File(c, action, Filing{Title: fmt.Sprintf("%s asks to run %s", c.Caller().Name, c.Name), ByCall: true})
	if err != nil {
		return err
	}
	if err := c.BindKeys(c.HeldKeys(), p.ID); err != nil {
		return err
	}
	return p.wait(c)
}

// join makes a classed call one with its proposal, and takes it to its end. It declines a
// pending proposal that no longer stands for the same action.
func (p *Proposal) join(c *govern.Call) (joined bool, err error) {
	if p.State == lifecycle.ProposalPending {
		if action, err := c.Preview(c.Action); err != nil || p.Class < action.Class || !p.isSameAction(action) {
			return false, err
		}
	}
	if err := c.BindKeys(c.HeldKeys(), p.ID); err != nil {
		return false, err
	}
	c.CommitEvenIfRefused()
	switch err := p.follow(c, true); {
	case err != nil || c.Replayed():
		return true, err
	case c.ProposalID != "":
		return true, c.RunJoined()
	}
	return false, nil
}

// Follow implements govern.Approvals.
func (Approvals) Follow(c *govern.Call, id string, waited bool) error {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil {
		return err
	}
	return p.follow(c, waited || p.Uncollected)
}

// follow answers a call from its proposal, or has it run under it. An end
// without effect is told only if it is news; after that the call is a new request.
func (p *Proposal) follow(c *govern.Call, isNews bool) error {
	if p.Stoppable() && !c.Before(p.ExpiresAt) {
		if err := p.Close(c, lifecycle.ProposalExpired); err != nil {
			return err
		}
	}
	switch {
	case p.OnlyPermits && p.State == lifecycle.ProposalExecuted:
		return nil // another call has spent it
	case c.Tool.Waits && p.mayRun(c.Now):
		c.Join(p.ID)
		return p.expectCollection(c)
	case p.State == lifecycle.ProposalPending || p.State == lifecycle.ProposalApproved:
		return p.wait(c)
	case p.rejectionSticks():
		return refuseIfRejected(c, c.Action)
	case !isNews && p.Started == nil && p.State != lifecycle.ProposalExecuted && p.State != lifecycle.ProposalUnknown:
		return nil
	}
	if err := p.collect(c); err != nil {
		return err
	}
	c.CommitEvenIfRefused()
	return p.tellOutcome(c)
}

// tellOutcome answers a call with what came of its proposal.
func (p *Proposal) tellOutcome(c *govern.Call) error {
	p.linkRecord(c)
	var refusal *govern.Refusal
	switch unknown := p.State == lifecycle.ProposalUnknown; {
	case p.State == lifecycle.ProposalExecuted && p.Result != nil:
		c.Replay(p.Class, p.Result, nil)
		return nil
	case p.State == lifecycle.ProposalExecuted:
		refusal = govern.Refuse(govern.Conflict, "this call has run, and its answer is not known or no longer kept").WithHint("Check what it did before you make it again.")
	case p.Error != nil && (unknown || p.Started != nil):
		c.Replay(p.Class, nil, &govern.Failure{Code: p.Error.Code, Message: cmp.Or(p.Error.Reason, "the call gave no result"), Unknown: unknown, Passed: p.Passed})
		return nil
	case p.Error != nil:
		refusal = govern.Refuse(govern.Conflict, "the call did not run, and its proposal is %s: %s", p.State, cmp.Or(p.Error.Reason, p.Error.Code)).WithHint(askAgain)
	default:
		refusal = govern.Refuse(govern.Conflict, "the call did not run, and its proposal is %s", p.State).WithHint(askAgain)
	}
	refusal.ProposalID = p.ID
	return refusal
}

const askAgain = "The same call would ask the board afresh."

// expectCollection keeps the outcome for the call, should it be gone when there is one.
func (p *Proposal) expectCollection(c *govern.Call) error {
	if p.Uncollected || !c.Tool.Waits {
		return nil
	}
	p.Uncollected = true
	err := p.save(c)
	c.CommitEvenIfRefused()
	return err
}

// collect notes that the requester has been told the outcome.
func (p *Proposal) collect(c *govern.Call) error {
	p.markTold(c)
	if !p.Uncollected || !c.CallerListens() {
		return nil
	}
	p.Uncollected = false
	return p.save(c)
}

// wait refuses the call as pending, and keeps all that it has staged.
func (p *Proposal) wait(c *govern.Call) error {
	p.linkRecord(c)
	pending := p.pending()
	if err := errors.Join(p.expectCollection(c), p.addWaiter(c, pending)); err != nil {
		return err
	}
	c.CommitEvenIfRefused()
	return pending
}

func (p *Proposal) pending() *govern.Refusal {
	switch {
	case p.State == lifecycle.ProposalPending:
		return govern.StillPending(p.ID, "the board has not decided this Class %d call yet: %s", p.Class, cmp.Or(p.Reason, "the policy holds it"))
	case p.Started != nil:
		return govern.StillPending(p.ID, "the board has approved this call, and it is running")
	case !p.RetryAt.IsZero():
		return govern.StillPending(p.ID, "the board has approved this call, and its server has asked to have it again at %s", p.RetryAt.Format(time.RFC3339))
	case p.Manual && !p.Released && !p.TextExpires:
		return govern.StillPending(p.ID, "the board has approved this call").WithHint("Make it with this proposal_id.")
	}
	return govern.StillPending(p.ID, "the board has approved this call, and it has yet to run")
}

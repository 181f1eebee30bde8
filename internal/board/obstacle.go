package board

import (
	"context"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// maxClosedPerChange bounds the proposals that a change looks at in its own
// transaction. The workflows of any others close them a moment later.
const maxClosedPerChange = 50

var stoppableStates = store.In(lifecycle.ProposalPending, lifecycle.ProposalApproved)

// permanentRefusals are those that no wait ends, unlike a pause, a quarantine or a spent budget.
var permanentRefusals = []govern.Code{
	govern.Unauthenticated, govern.Forbidden, govern.Invalid, govern.NotFound, govern.Conflict, govern.ProposalMismatch,
}

// obstacle returns why the proposal's action could not run even with every vote, or
// nil. A fault counts as none, since the run itself checks everything again.
func (p *Proposal) obstacle(c *govern.Call) *govern.Refusal {
	refusal := govern.AsRefusal(p.dryRun(c))
	if refusal == nil || refusal.Held || !slices.Contains(permanentRefusals, refusal.Code) {
		return nil
	}
	return refusal
}

func (p *Proposal) dryRun(c *govern.Call) error {
	if err := p.checkOrigin(c); err != nil {
		return err
	}
	action := c.Catalogue().ParseFiled(p.Tool, p.Arguments)
	if action.Tool == nil {
		return nil // another worker may have its upstream
	}
	action.ProposalID = p.ID
	preview, err := c.PreviewFiled(p.Requester, action, p.approval())
	switch {
	case err != nil:
		return err
	case action.Tool.Outside:
		return p.checkBasisWithoutDryRun(c)
	}
	if err := p.checkTerms(preview); err != nil || !action.Tool.Replaces {
		return err
	}
	return p.checkBasis(preview.DryRunChange)
}

// checkBasisWithoutDryRun takes a replacement that cannot be tried out to write over every field.
func (p *Proposal) checkBasisWithoutDryRun(c *govern.Call) error {
	if p.Basis == nil {
		return nil
	}
	item, err := c.PresentItem(p.ItemID)
	if err != nil {
		return err
	}
	return p.checkBasis(govern.ItemChange{Before: item})
}

func (p *Proposal) checkOrigin(c *govern.Call) error {
	revoked, err := c.Revoked(p.Origin)
	if revoked {
		return govern.Refuse(govern.Unauthenticated, "the token or credential that filed proposal %s has been revoked", p.ID)
	}
	return err
}

// closeFor stages the end of a proposal whose action is refused.
func (p *Proposal) closeFor(c *govern.Call, refusal *govern.Refusal) error {
	p.Error = &Problem{Code: string(refusal.Code), Reason: refusal.Reason}
	if refusal.Code == govern.Unauthenticated {
		return p.Close(c, lifecycle.ProposalWithdrawn)
	}
	return p.Close(c, lifecycle.ProposalFailed)
}

// ReviewAffected is a govern observer: a change can decide open proposals, or make them stale.
func ReviewAffected(c *govern.Call) error {
	if c.NextPolicy() != c.Policy {
		c.WakeAll(Workflow)
		return closeUnrunnable(c, "")
	}
	itemID := c.Record.ActionDetail.ItemID
	if itemID == "" || !c.Tool.Overwrites && !c.Tool.Replaces {
		return nil
	}
	ReviewProposalsAbout(c, itemID)
	if c.Approval == nil {
		return nil // an everyday change spends no round trip on this
	}
	return closeUnrunnable(c, itemID)
}

// ReviewProposalsAbout has the open proposals about these items checked again once the call has committed.
func ReviewProposalsAbout(c *govern.Call, itemIDs ...string) {
	Proposals.WakeUnder(c.Tx, stoppableStates, itemIDs...)
}

// closeUnrunnable closes the proposals, about one item or any, that cannot succeed
// after the call, so that nobody sees its effect and those still open.
func closeUnrunnable(c *govern.Call, itemID string) error {
	open, err := Proposals.List(c.Tx, store.Query{States: stoppableStates, Parent: itemID, Limit: maxClosedPerChange})
	if err != nil {
		return err
	}
	after := *c
	after.Policy = c.NextPolicy()
	for _, listed := range open.Items {
		if listed.ID == c.ProposalID || !listed.Stoppable() {
			continue
		}
		refusal := listed.obstacle(&after)
		if refusal == nil {
			continue
		}
		p, err := Proposals.Get(c.Tx, listed.ID)
		if err == nil && p.Stoppable() {
			err = p.closeFor(c, refusal)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WithdrawRevoked withdraws the open proposals that stem from these revoked tokens or
// credentials, and counts them. One that a crash leaves open can be neither voted on nor run.
func WithdrawRevoked(ctx context.Context, engine *govern.Engine, revokedIDs []string) (withdrawn int, err error) {
	isRevoked := func(id string) bool { return slices.Contains(revokedIDs, id) }
	for query := (store.Query{States: stoppableStates}); ; {
		page, err := Proposals.List(engine.Store().Begin(ctx), query)
		if err != nil {
			return withdrawn, err
		}
		for _, listed := range page.Items {
			if !slices.ContainsFunc(listed.Origin, isRevoked) {
				continue
			}
			closed, err := govern.Do(ctx, engine, workflowAgent, "proposal_review", func(c *govern.Call) (bool, error) {
				return withdrawIfRevoked(c, listed.ID)
			})
			if err != nil {
				return withdrawn, err
			} else if closed {
				withdrawn++
			}
		}
		query.Cursor = page.NextCursor
		if query.Cursor == "" {
			return withdrawn, nil
		}
	}
}

func withdrawIfRevoked(c *govern.Call, id string) (bool, error) {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil || !p.Stoppable() {
		return false, err
	}
	err = p.checkOrigin(c)
	refusal := govern.AsRefusal(err)
	if refusal == nil {
		return false, err
	}
	return true, p.closeFor(c, refusal)
}

package attest

import (
	"cmp"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// A stop closes a few small things in its own transaction, so that it costs the same whatever the
// agent has piled up. The rest are dead all the same, and its workflow closes them step by step.
const (
	itemsAtOnce, bytesAtOnce   = 10, 128 << 10
	itemsPerStep, bytesPerStep = 50, 6 << 20
	// maxProposalsListed is well above what a step closes and passes over.
	maxProposalsListed = 500
)

// cleanup stages the end of an agent's authority, and of all that hangs on it.
type cleanup struct {
	*govern.Call
	// items and bytes are how much more it may close.
	items, bytes int
	isStep       bool
	// unfinished is set once it has left something for later.
	unfinished bool
}

func newCleanup(c *govern.Call) *cleanup {
	return &cleanup{Call: c, items: itemsAtOnce, bytes: bytesAtOnce}
}

// takes reports whether one more item fits. A step's first always does, so that each gets on.
func (k *cleanup) takes(size int) bool {
	fits := k.items > 0 && (size <= k.bytes || k.isStep && k.items == itemsPerStep)
	if fits {
		k.items, k.bytes = k.items-1, k.bytes-size
	}
	k.unfinished = k.unfinished || !fits
	return fits
}

// terminate stops an agent's portal and ends its descendants. The caller has put the evidence on record.
func (k *cleanup) terminate(agent authority.Agent, cause, reason string) error {
	portal, err := Portals.Find(k.Tx, PortalID(agent))
	if err != nil {
		return err
	}
	portal = cmp.Or(portal, &Portal{Agent: agent})
	// The workflow also withdraws a proposal that was filed while this was being decided.
	if portal.watched() || agent.Delegation == "" {
		k.Wake(PortalWorkflow, PortalID(agent))
	}
	portal.State, portal.Cause, portal.Reason, portal.Since = lifecycle.PortalTerminated, cause, reason, k.Now
	if cause != authority.CauseExpired {
		portal.Stops++
	}
	k.WakeHeld() // the portal's own write raises the epoch, unless this end is routine
	if err := Portals.Put(k.Tx, portal); err != nil {
		return err
	}
	if err := k.closeDependents(portal); err != nil || !k.unfinished || agent.Delegation != "" {
		return err
	}
	portal.Cleanup = cmp.Or(portal.Cleanup, &Cleanup{})
	return Portals.Put(k.Tx, portal)
}

// endGrant is terminate for a sub-agent that can never attest again.
func (k *cleanup) endGrant(grant *Delegation, cause, reason string) error {
	grant.State, grant.EndedAt = lifecycle.DelegationState(cause), k.Now
	k.Wake(DelegationWorkflow, grant.Agent.Delegation)
	if err := Delegations.Put(k.Tx, grant); err != nil {
		return err
	}
	return k.terminate(grant.Agent, cause, reason)
}

func (k *cleanup) endDescendants(agent authority.Agent, cause string) error {
	state := authority.CauseRevoked
	if cause == authority.CauseExpired {
		state = authority.CauseExpired
	}
	children, err := Delegations.List(k.Tx, store.Query{Parent: agent.String(), States: store.In(lifecycle.DelegationActive), Limit: k.items + 1})
	if err != nil {
		return err
	}
	k.unfinished = k.unfinished || children.NextCursor != ""
	for _, child := range children.Items {
		if !k.takes(0) {
			return nil
		}
		record, err := k.Append(portalAgent, "delegation_end", authority.Termination{Agent: child.Agent, Cause: state, Grant: true})
		if err != nil {
			return err
		}
		record.EventType, record.ActionDetail.ItemID = revocationEvent, child.Agent.Delegation
		if err := k.endGrant(child, state, ""); err != nil {
			return err
		}
	}
	return nil
}

// withdrawProposals withdraws what a terminated agent has before the board. While
// it can still attest again it keeps its request for that, and after plain expiry all.
func (k *cleanup) withdrawProposals(portal *Portal) error {
	grant, err := Delegations.Find(k.Tx, portal.Agent.Delegation)
	final := grant != nil && grant.State != lifecycle.DelegationActive
	if err != nil || !final && portal.Cause == authority.CauseExpired {
		return err
	}
	open, err := ledger.OwnedItems(k.Context(), k.DB(), board.Proposals.Kind, portal.Agent.String(),
		store.In(lifecycle.ProposalPending, lifecycle.ProposalApproved), maxProposalsListed)
	if err != nil {
		return err
	}
	// Closing a proposal makes the record about it, which this one is not.
	defer func(id string) { k.Record.ActionDetail.ProposalID = id }(k.Record.ActionDetail.ProposalID)
	for _, listed := range open {
		if listed.ID == k.ProposalID {
			continue
		}
		items, bytes := k.items, k.bytes
		if !k.takes(listed.Size) {
			return nil
		}
		proposal, err := board.Proposals.Get(k.Tx, listed.ID)
		if err != nil {
			return err
		}
		// A revocation also answers the requests to attest that came before it.
		asksAgain := !final && proposal.Tool == authority.ToolAttest && (portal.Cause != authority.CauseRevoked || proposal.CreatedAt.After(portal.Since))
		if proposal.Stoppable() && !asksAgain {
			err = proposal.Close(k.Call, lifecycle.ProposalWithdrawn)
		} else if k.isStep {
			k.items, k.bytes = items, bytes // it will be there at the next step too
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// closeDependents closes what fits of a terminated agent's proposals and grants.
func (k *cleanup) closeDependents(portal *Portal) error {
	if err := k.withdrawProposals(portal); err != nil {
		return err
	}
	return k.endDescendants(portal.Agent, portal.Cause)
}

// cleanUp is one step of a workflow, which closes more of what a terminated agent has left.
func cleanUp(c *govern.Call, portalID string) (finished bool, err error) {
	portal, err := Portals.Get(c.Tx, portalID)
	if err != nil {
		return false, err
	}
	k := &cleanup{Call: c, items: itemsPerStep, bytes: bytesPerStep, isStep: true}
	if err := k.closeDependents(portal); err != nil {
		return false, err
	}
	if err := k.closeLeftovers(portal); err != nil || k.unfinished || portal.Cleanup == nil {
		return !k.unfinished, err
	}
	portal.Cleanup = nil
	return true, Portals.Put(c.Tx, portal)
}

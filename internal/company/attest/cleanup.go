package attest

import (
	"cmp"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// cleanupLimit is how many grants and proposals one transaction closes. Those
// beyond it are dead all the same, and their workflows close them.
const cleanupLimit = 100

// cleanup stages the end of an agent's authority, and of all that hangs on it.
type cleanup struct {
	*govern.Call
	left int
}

func newCleanup(c *govern.Call) *cleanup { return &cleanup{Call: c, left: cleanupLimit} }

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
	k.ReleaseHeld()
	if err := Portals.Put(k.Tx, portal); err != nil {
		return err
	}
	if err := k.withdrawProposals(portal); err != nil {
		return err
	}
	return k.endDescendants(agent, cause)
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
	children, err := Delegations.All(k.Tx, store.Query{Parent: agent.String(), States: store.In(lifecycle.DelegationActive)})
	if err != nil {
		return err
	}
	for _, child := range children {
		k.left--
		if k.left < 0 {
			k.Wake(DelegationWorkflow, child.Agent.Delegation)
			continue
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
	open, err := board.Proposals.All(k.Tx, store.Query{Owner: portal.Agent.String(), States: store.In(lifecycle.ProposalPending, lifecycle.ProposalApproved)})
	if err != nil {
		return err
	}
	// Closing a proposal makes the record about it, which this one is not.
	defer func(id string) { k.Record.ActionDetail.ProposalID = id }(k.Record.ActionDetail.ProposalID)
	for _, listed := range open {
		if !listed.Stoppable() || listed.ID == k.ProposalID || !final && listed.Tool == authority.ToolAttest {
			continue
		}
		k.left--
		if k.left < 0 {
			return nil
		}
		proposal, err := board.Proposals.Get(k.Tx, listed.ID)
		if err == nil && proposal.Stoppable() {
			err = proposal.Close(k.Call, lifecycle.ProposalWithdrawn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

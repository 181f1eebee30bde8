package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Delegation is the life of one grant. Its expiry or revocation ends the grants
// below it, and withdraws their proposals.
func Delegation(ctx workflow.Context, id string) (lifecycle.DelegationState, error) {
	w := start(ctx, id, steps.LoadDelegation, describeDelegation)
	for w.running() {
		switch grant := w.item; {
		case grant.State != lifecycle.DelegationActive:
			w.do("Withdraw the sub-agent's proposals", steps.WithdrawSubAgentProposals)
		case grant.Lapsed:
			w.do("Record its end, and end the grants below it", steps.EndDelegation)
		default:
			w.waitUntil(grant.ExpiresAt, "Active until it expires or is revoked")
		}
	}
	return w.result()
}

func describeDelegation(grant attest.DelegationSnapshot) details {
	d := details{deadline: grant.ExpiresAt}
	d.say("Given by: %s", grant.Parent)
	if grant.Parent.Delegation != "" {
		d.related = []related{{"The grant above it", attest.DelegationWorkflow, grant.Parent.Delegation}}
	} else {
		d.related = []related{{"Its parent's attestation", attest.PortalWorkflow, attest.PortalID(grant.Parent)}}
	}
	return d
}

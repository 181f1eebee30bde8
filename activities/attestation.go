package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/company/attest"
)

// LoadAttestation returns where an agent's attestation stands.
func (a *Activities) LoadAttestation(ctx context.Context, id string) (attest.PortalSnapshot, error) {
	return unlessMissing(a.Portals.LoadPortal(ctx, id))
}

// ReportSilence treats a missed measurement as drift.
func (a *Activities) ReportSilence(ctx context.Context, id string) (attest.PortalSnapshot, error) {
	return unlessMissing(a.Portals.ReportSilence(ctx, id))
}

// EndAttestation records that an artifact has expired, or lost an ancestor.
func (a *Activities) EndAttestation(ctx context.Context, id string) (attest.PortalSnapshot, error) {
	return unlessMissing(a.Portals.EndPortal(ctx, id))
}

// WithdrawAgentProposals withdraws some of what a terminated agent has before the board.
func (a *Activities) WithdrawAgentProposals(ctx context.Context, id string) (attest.PortalSnapshot, error) {
	return unlessMissing(a.Portals.CleanUpPortal(ctx, id))
}

// LoadDelegation returns where a grant stands.
func (a *Activities) LoadDelegation(ctx context.Context, id string) (attest.DelegationSnapshot, error) {
	return unlessMissing(a.Portals.LoadDelegation(ctx, id))
}

// EndDelegation records that a grant has expired, or lost an ancestor.
func (a *Activities) EndDelegation(ctx context.Context, id string) (attest.DelegationSnapshot, error) {
	return unlessMissing(a.Portals.EndDelegation(ctx, id))
}

// WithdrawSubAgentProposals withdraws some of what an ended grant's sub-agent has before the board.
func (a *Activities) WithdrawSubAgentProposals(ctx context.Context, id string) (attest.DelegationSnapshot, error) {
	return unlessMissing(a.Portals.CleanUpDelegation(ctx, id))
}

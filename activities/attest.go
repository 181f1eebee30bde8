package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/attest"
	"github.com/bylaw/bylaw/internal/govern"
)

// Portals are the steps of the attestation and delegation workflows.
type Portals struct{ Service *attest.Service }

// ReviewPortal records expiry, and treats a missed cadence as drift.
func (a *Portals) ReviewPortal(ctx context.Context, id string) (govern.Progress, error) {
	return settled(a.Service.ReviewPortal(ctx, id))
}

// ReviewDelegation records the end of a grant, and withdraws its proposals.
func (a *Portals) ReviewDelegation(ctx context.Context, id string) (govern.Progress, error) {
	return settled(a.Service.ReviewDelegation(ctx, id))
}

package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/attest"
	"github.com/bylaw/bylaw/internal/govern"
)

var portals *activities.Portals

// Attestation watches one agent's portal while it is active. It sleeps until the
// artifact expires or a measurement falls due, and only then reads the ledger, so
// a measurement costs no signal. It returns the portal's last state.
func Attestation(ctx workflow.Context, id string) (string, error) {
	l, err := begin(ctx, id)
	if err != nil {
		return "", err
	}
	return watch(l, portals.ReviewPortal, "Check for expiry and silence", "Monitoring until the artifact expires or a measurement is due")
}

// Delegation is the life of one grant: issued, active, and then expired or
// revoked, which ends the grants below it and withdraws their proposals.
func Delegation(ctx workflow.Context, id string) (string, error) {
	l, err := begin(ctx, id)
	if err != nil {
		return "", err
	}
	l.status.State = attest.Issued
	return watch(l, portals.ReviewDelegation, "Check the grant and its ancestors", "Active until it expires or is revoked")
}

// watch reviews an item at each of its deadlines and wake-ups, until it ends.
func watch(l *lifecycle, review any, reviewing, waiting string) (string, error) {
	for {
		progress, err := step[govern.Progress](l, reviewing, review)
		switch {
		case err != nil:
			return "", err
		case progress.Done:
			return l.end(progress.State)
		}
		if err := l.wait(progress, waiting); err != nil {
			return "", err
		}
	}
}

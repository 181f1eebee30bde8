package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/hire"
)

// Hires are the steps of the hire workflow.
type Hires struct{ Office *hire.Office }

// ReviewHire issues the mandate, expires the hire or settles it, whichever is due.
func (a *Hires) ReviewHire(ctx context.Context, id string) (hire.Progress, error) {
	return settled(a.Office.Review(ctx, id))
}

// DispatchHire sends the task to its agent, at most once.
func (a *Hires) DispatchHire(ctx context.Context, id string) (hire.Progress, error) {
	defer heartbeat(ctx)()
	return settled(a.Office.Dispatch(ctx, id))
}

// FollowHire asks the agent how the task stands, and takes its delivery.
func (a *Hires) FollowHire(ctx context.Context, id string) (hire.Progress, error) {
	defer heartbeat(ctx)()
	return settled(a.Office.Follow(ctx, id))
}

// CancelHire tells the agent that the hire has ended unpaid.
func (a *Hires) CancelHire(ctx context.Context, id string) (hire.Progress, error) {
	defer heartbeat(ctx)()
	return settled(a.Office.Cancel(ctx, id))
}

package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/company/hiring"
)

// LoadHire returns where a hire stands.
func (a *Activities) LoadHire(ctx context.Context, id string) (hiring.Snapshot, error) {
	return unlessMissing(a.Hiring.Load(ctx, id))
}

// IssueMandate signs the mandate of a hire whose payment is held.
func (a *Activities) IssueMandate(ctx context.Context, id string) (hiring.Snapshot, error) {
	return unlessMissing(a.Hiring.IssueMandate(ctx, id))
}

// DispatchHire sends the task to its agent, at most once.
func (a *Activities) DispatchHire(ctx context.Context, id string) (hiring.Snapshot, error) {
	defer heartbeat(ctx)()
	return unlessMissing(a.Hiring.Dispatch(ctx, id))
}

// MarkHireUnknown gives up waiting for the agent to name its task.
func (a *Activities) MarkHireUnknown(ctx context.Context, id string) (hiring.Snapshot, error) {
	return unlessMissing(a.Hiring.MarkUnknown(ctx, id))
}

// FollowHire asks the agent how the task stands, and takes its delivery.
func (a *Activities) FollowHire(ctx context.Context, id string) (hiring.Snapshot, error) {
	defer heartbeat(ctx)()
	return unlessMissing(a.Hiring.Follow(ctx, id))
}

// SettleHire pays for a delivery.
func (a *Activities) SettleHire(ctx context.Context, id string) (hiring.Snapshot, error) {
	return unlessMissing(a.Hiring.Settle(ctx, id))
}

// CloseHire ends a hire as its payment has ended.
func (a *Activities) CloseHire(ctx context.Context, id string) (hiring.Snapshot, error) {
	return unlessMissing(a.Hiring.Close(ctx, id))
}

// ExpireHire ends a hire whose time is up.
func (a *Activities) ExpireHire(ctx context.Context, id string) (hiring.Snapshot, error) {
	return unlessMissing(a.Hiring.Expire(ctx, id))
}

// StopHire ends a hire that is no longer allowed.
func (a *Activities) StopHire(ctx context.Context, id string) (hiring.Snapshot, error) {
	return unlessMissing(a.Hiring.Stop(ctx, id))
}

// CancelTask tells the agent that the hire has ended unpaid.
func (a *Activities) CancelTask(ctx context.Context, id string) (hiring.Snapshot, error) {
	defer heartbeat(ctx)()
	return unlessMissing(a.Hiring.Cancel(ctx, id))
}

package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/company/work"
)

// LoadHandoff returns where a handoff stands.
func (a *Activities) LoadHandoff(ctx context.Context, id string) (work.HandoffSnapshot, error) {
	return unlessMissing(work.LoadHandoff(ctx, a.Engine, id))
}

// RemindReceiver marks a handoff as due soon.
func (a *Activities) RemindReceiver(ctx context.Context, id string) (work.HandoffSnapshot, error) {
	return unlessMissing(work.RemindReceiver(ctx, a.Engine, id))
}

// MarkHandoffOverdue opens an issue for the integrator.
func (a *Activities) MarkHandoffOverdue(ctx context.Context, id string) (work.HandoffSnapshot, error) {
	return unlessMissing(work.MarkHandoffOverdue(ctx, a.Engine, id))
}

// EscalateHandoff tells the board of a handoff that stays overdue.
func (a *Activities) EscalateHandoff(ctx context.Context, id string) (work.HandoffSnapshot, error) {
	return unlessMissing(work.EscalateHandoff(ctx, a.Engine, id))
}

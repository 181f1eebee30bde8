package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/company"
)

// LoadHandoff returns where a handoff stands.
func (a *Activities) LoadHandoff(ctx context.Context, id string) (company.HandoffSnapshot, error) {
	return unlessMissing(company.LoadHandoff(ctx, a.Engine, id))
}

// RemindReceiver marks a handoff as due soon.
func (a *Activities) RemindReceiver(ctx context.Context, id string) (company.HandoffSnapshot, error) {
	return unlessMissing(company.RemindReceiver(ctx, a.Engine, id))
}

// MarkHandoffOverdue opens an issue for the integrator.
func (a *Activities) MarkHandoffOverdue(ctx context.Context, id string) (company.HandoffSnapshot, error) {
	return unlessMissing(company.MarkHandoffOverdue(ctx, a.Engine, id))
}

// EscalateHandoff tells the board of a handoff that stays overdue.
func (a *Activities) EscalateHandoff(ctx context.Context, id string) (company.HandoffSnapshot, error) {
	return unlessMissing(company.EscalateHandoff(ctx, a.Engine, id))
}

package activities

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/company/runs"
)

// LoadRun returns where a run stands.
func (a *Activities) LoadRun(ctx context.Context, id string) (runs.Snapshot, error) {
	return unlessMissing(a.Runs.Load(ctx, id))
}

// SettleRun records that a run was stopped, or that its deadline has passed.
func (a *Activities) SettleRun(ctx context.Context, id string) (runs.Snapshot, error) {
	return unlessMissing(a.Runs.Settle(ctx, id))
}

// MarkRoutineDue has a routine wait for the next run of each of its seats.
func (a *Activities) MarkRoutineDue(ctx context.Context, routine string, at time.Time) ([]string, error) {
	return a.Runs.MarkDue(ctx, routine, at)
}

package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/anchor"
)

// Anchors are the steps of the anchor workflow.
type Anchors struct{ Service *anchor.Service }

// PrepareAnchor checks the ledger against its witnesses, and picks the checkpoint.
func (a *Anchors) PrepareAnchor(ctx context.Context) (anchor.Plan, error) {
	defer heartbeat(ctx)()
	return a.Service.Prepare(ctx)
}

// PublishAnchor takes a checkpoint one step towards a witness, and reports whether it is held.
func (a *Anchors) PublishAnchor(ctx context.Context, witness string, size int64) (bool, error) {
	defer heartbeat(ctx)()
	return a.Service.Publish(ctx, witness, size)
}

// FailAnchor records that the run gave up on a witness.
func (a *Anchors) FailAnchor(ctx context.Context, witness, reason string) error {
	defer heartbeat(ctx)()
	return a.Service.Fail(ctx, witness, reason)
}

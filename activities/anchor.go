package activities

import (
	"context"

	"github.com/bylaw/bylaw/anchoring"
)

// PrepareAnchor checks the ledger against its witnesses, and picks the checkpoint.
func (a *Activities) PrepareAnchor(ctx context.Context) (anchoring.Plan, error) {
	defer heartbeat(ctx)()
	return a.Anchors.Prepare(ctx)
}

// PublishAnchor takes a checkpoint one step towards a witness, and reports whether it is held.
func (a *Activities) PublishAnchor(ctx context.Context, witness string, size int64) (bool, error) {
	defer heartbeat(ctx)()
	return a.Anchors.Publish(ctx, witness, size)
}

// FailAnchor records that the run gave up on a witness.
func (a *Activities) FailAnchor(ctx context.Context, witness, reason string) error {
	defer heartbeat(ctx)()
	return a.Anchors.Fail(ctx, witness, reason)
}

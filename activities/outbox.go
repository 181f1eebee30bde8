package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/outbox"
)

// Messages are the steps of the delivery and notices workflows.
type Messages struct{ Outbox *outbox.Outbox }

// DeliverMessage makes one attempt at a post or a bulletin, if one is due.
func (a *Messages) DeliverMessage(ctx context.Context, id string) (outbox.Progress, error) {
	defer heartbeat(ctx)()
	return settled(a.Outbox.Deliver(ctx, id))
}

// GatherNotices queues a bulletin, if the board has something to hear.
func (a *Messages) GatherNotices(ctx context.Context, _ string) (govern.Progress, error) {
	return a.Outbox.Gather(ctx)
}

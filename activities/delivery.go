package activities

import (
	"context"

	"github.com/bylaw/bylaw/outbox"
)

// LoadMessage returns where a post or a batch of notices stands.
func (a *Activities) LoadMessage(ctx context.Context, id string) (outbox.Snapshot, error) {
	return unlessMissing(a.Outbox.Load(ctx, id))
}

// SendMessage makes one attempt at it.
func (a *Activities) SendMessage(ctx context.Context, id string) (outbox.Snapshot, error) {
	defer heartbeat(ctx)()
	return unlessMissing(a.Outbox.Deliver(ctx, id))
}

// AbandonMessage fails a post whose author may no longer act.
func (a *Activities) AbandonMessage(ctx context.Context, id string) (outbox.Snapshot, error) {
	return unlessMissing(a.Outbox.Abandon(ctx, id))
}

// GatherNotices queues a batch, if the board has something to hear.
func (a *Activities) GatherNotices(ctx context.Context, _ string) (outbox.DigestSnapshot, error) {
	return a.Outbox.Gather(ctx)
}

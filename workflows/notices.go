package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/outbox"
)

// Notices runs for as long as the board has a webhook. It gathers what the board
// should hear into batches, each of which gets a Delivery.
func Notices(ctx workflow.Context, id string) (string, error) {
	w := start(ctx, id, steps.GatherNotices, func(outbox.DigestSnapshot) details { return details{} })
	for w.running() {
		w.waitUntil(w.item.GatherAt, "Waiting for a notice, or the time of the next batch")
		w.do("Gather the notices, and a digest of Class 1 actions", steps.GatherNotices)
	}
	return w.result()
}

// Package activities is what workflows do to the world. Each activity checks
// everything afresh, as anyone who reaches Temporal can start one, and can run
// twice with one effect and one record.
package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/outbox"
)

// Activities has a method for each transition that a workflow makes, and one that
// loads each kind of item. Each returns the item as it leaves it.
type Activities struct {
	Engine   *govern.Engine
	Board    *board.Board
	Treasury *payments.Treasury
	Hiring   *hiring.Office
	Outbox   *outbox.Outbox
	Sentinel *sentinel.Fetcher
	Portals  *attest.Service
	Runs     *runs.Service
	Anchors  *anchoring.Service
}

// HeartbeatTimeout is how soon Temporal notices that an outside activity's worker has died.
const HeartbeatTimeout = 6 * time.Second

// HeartbeatInterval leaves most of that timeout to spare.
const HeartbeatInterval = time.Second

// unlessMissing passes a step's outcome on, telling Temporal not to retry for an item that does not exist.
func unlessMissing[T any](item T, err error) (T, error) {
	if refusal := govern.AsRefusal(err); refusal != nil && refusal.Code == govern.NotFound {
		err = temporal.NewNonRetryableApplicationError(refusal.Reason, string(refusal.Code), nil)
	}
	return item, err
}

// heartbeat tells Temporal that a regular activity is alive, until stop is called.
func heartbeat(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for beats := time.Tick(HeartbeatInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-beats:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}

package govern

import (
	"context"
	"sync"
	"time"
)

const shareTimeout = 5 * time.Second

// Run does the engine's housekeeping until ctx ends.
func (e *Engine) Run(ctx context.Context) error {
	var sharing sync.WaitGroup
	sharing.Go(func() { e.shareMeters(ctx) })
	defer sharing.Wait()
	counts, purges, schedule := time.Tick(time.Second), time.Tick(time.Minute), newCountSchedule()
	for {
		select {
		case <-ctx.Done():
			e.raiseAlarms(context.WithoutCancel(ctx))
			e.recordCounts(ctx, nil)
			return nil
		case <-counts:
			e.raiseAlarms(ctx)
			e.recordCounts(ctx, schedule)
		case <-purges:
			if err := e.PurgeTrail(ctx); err != nil && ctx.Err() == nil {
				e.log.Warn("could not purge old arguments", "error", err)
			}
			for purged := int64(1); purged > 0; {
				var err error
				if purged, err = e.store.Purge(ctx); err != nil && ctx.Err() == nil {
					e.log.Warn("could not purge expired items", "error", err)
				}
			}
		}
	}
}

// shareMeters shares at the start, every second, whenever much has been used, and once more at the end.
func (e *Engine) shareMeters(ctx context.Context) {
	for ticks, last := time.Tick(time.Second), false; !last; {
		last = ctx.Err() != nil
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), shareTimeout)
		if err := e.meters.share(bounded, e.writer); err != nil {
			e.log.Debug("could not share the use of quotas", "error", err)
		}
		cancel()
		select {
		case <-ctx.Done():
		case <-ticks:
		case <-e.meters.due:
		}
	}
}

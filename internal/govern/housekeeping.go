package govern

import (
	"context"
	"time"
)

// Run does the engine's housekeeping until ctx ends.
func (e *Engine) Run(ctx context.Context) error {
	counts, purges := time.Tick(time.Second), time.Tick(time.Minute)
	for {
		select {
		case <-ctx.Done():
			e.recordCounts(ctx)
			return nil
		case <-counts:
			e.recordCounts(ctx)
		case <-purges:
			for purged := int64(1); purged > 0; {
				var err error
				if purged, err = e.store.Purge(ctx); err != nil && ctx.Err() == nil {
					e.log.Warn("could not purge expired items", "error", err)
				}
			}
		}
	}
}

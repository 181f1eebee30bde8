// Package parallel spreads the work on a stream over all cores, and keeps its order.
package parallel

import (
	"context"
	"iter"
	"runtime"
)

// InOrder yields each job once work has run on it. A few jobs for each core are
// held at a time, however many there are. It ends early if ctx does, and does not
// wait for a job that is still being produced.
func InOrder[Job any](ctx context.Context, jobs iter.Seq[Job], work func(Job)) iter.Seq[Job] {
	return func(yield func(Job) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		started := make(chan chan Job, 2*runtime.GOMAXPROCS(0))
		go func() {
			defer close(started)
			for job := range jobs {
				done := make(chan Job, 1)
				select {
				case started <- done:
				case <-ctx.Done():
					return
				}
				go func() {
					work(job)
					done <- job
				}()
			}
		}()
		for ctx.Err() == nil {
			select {
			case done, more := <-started:
				if !more || !yield(<-done) {
					return
				}
			case <-ctx.Done():
			}
		}
	}
}

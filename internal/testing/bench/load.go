package bench

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

// rounds is how often the workloads of a comparison take turns, so that a slow
// spell of the machine falls on all of them.
const rounds = 3

// An operation is what one caller repeats. Any error ends the scenario.
type operation func(context.Context) error

// A workload prepares one caller.
type workload func() (operation, error)

// lazily puts off a workload's start until its first caller, which also gets any error.
func lazily(start func() (workload, error)) workload {
	start = sync.OnceValues(start)
	return func() (operation, error) {
		prepare, err := start()
		if err != nil {
			return nil, err
		}
		return prepare()
	}
}

// sample is how long each operation of a load took.
type sample struct {
	latencies []time.Duration
	elapsed   time.Duration
}

// rate is in operations a second.
func (s sample) rate() float64 { return float64(len(s.latencies)) / s.elapsed.Seconds() }

// percentile is in milliseconds, by nearest rank.
func (s sample) percentile(p int) float64 {
	slices.Sort(s.latencies)
	rank := (len(s.latencies)*p + 99) / 100
	return float64(s.latencies[rank-1]) / float64(time.Millisecond)
}

// measure warms each workload up, then runs it for the scenario's duration with
// that many callers, each of which waits for its answer before it calls again.
func (b *bench) measure(ctx context.Context, callers int, workloads ...workload) ([]sample, error) {
	operations := make([][]operation, len(workloads))
	for i, prepare := range workloads {
		for range callers {
			op, err := prepare()
			if err != nil {
				return nil, err
			}
			operations[i] = append(operations[i], op)
		}
		if err := new(sample).add(ctx, operations[i], b.duration/10); err != nil {
			return nil, err
		}
	}
	samples := make([]sample, len(workloads))
	for range rounds {
		for i := range workloads {
			if err := samples[i].add(ctx, operations[i], b.duration/rounds); err != nil {
				return nil, err
			}
		}
	}
	return samples, nil
}

// add runs the operations side by side, each at least once. Those under way at the deadline finish and count.
func (s *sample) add(ctx context.Context, operations []operation, duration time.Duration) error {
	group, ctx := errgroup.WithContext(ctx)
	latencies := make([][]time.Duration, len(operations))
	start := time.Now()
	for i, op := range operations {
		group.Go(func() error {
			for {
				began := time.Now()
				if err := op(ctx); err != nil {
					return err
				}
				latencies[i] = append(latencies[i], time.Since(began))
				if time.Since(start) >= duration {
					return nil
				}
			}
		})
	}
	err := group.Wait()
	s.elapsed += time.Since(start)
	s.latencies = append(s.latencies, slices.Concat(latencies...)...)
	return err
}

// repeat does an operation so many times in all, on many connections.
func (dial dialer) repeat(ctx context.Context, count int64, op func(context.Context, *drive.Client) error) error {
	var started atomic.Int64
	callers, ctx := errgroup.WithContext(ctx)
	for range 32 {
		client, err := dial()
		callers.Go(func() error {
			for err == nil && started.Add(1) <= count {
				err = op(ctx, client)
			}
			return err
		})
	}
	return callers.Wait()
}

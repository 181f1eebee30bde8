package memory

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"
)

// softLimit is what Go's heap and stacks are kept within, as long as half of it is room for garbage.
const softLimit = 320 << 20

// LimitGarbage has the collector work harder as the process nears softLimit, until ctx ends. A
// company that keeps more alive than that gets a higher limit, and not a collector that never rests.
func LimitGarbage(ctx context.Context) {
	// The least of several readings leaves out what a burst holds for a moment.
	var recent [10]int64
	for i, ticks := 0, time.Tick(time.Second); ; i++ {
		recent[i%len(recent)] = alive()
		debug.SetMemoryLimit(max(softLimit, 4*slices.Min(recent[:])-softLimit))
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// alive is what no collection can free. Go's limit counts stacks too, and each open workflow has some.
func alive() (bytes int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	for _, sample := range samples {
		bytes += int64(sample.Value.Uint64()) //nolint:gosec // a heap's size fits
	}
	return bytes
}

package memory

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"
)

// softLimit is what Go's memory is kept within, as long as that leaves room for garbage.
const softLimit = 320 << 20

// LimitGarbage has the collector work harder as the process nears softLimit, until ctx ends. A
// company that keeps more alive than that gets a higher limit, and not a collector that never rests.
func LimitGarbage(ctx context.Context) {
	// The least of several readings leaves out what a burst holds for a moment.
	var recent [10]int64
	for i, ticks := 0, time.Tick(time.Second); ; i++ {
		recent[i%len(recent)] = needed()
		debug.SetMemoryLimit(max(softLimit, slices.Min(recent[:])))
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// needed is the least limit that leaves room for twice as much garbage as there are live objects.
// Go's limit also counts stacks, its own tables and the gaps between objects, which no collection frees.
func needed() int64 {
	read := func(name string) int64 {
		sample := []metrics.Sample{{Name: name}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64()) //nolint:gosec // a heap's size fits
	}
	overhead := read("/memory/classes/total:bytes") - read("/memory/classes/heap/released:bytes") -
		read("/memory/classes/heap/free:bytes") - read("/memory/classes/heap/objects:bytes")
	return overhead + 3*read("/gc/heap/live:bytes")
}

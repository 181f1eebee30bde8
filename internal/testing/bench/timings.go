package bench

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// timings is how long each of several named things took.
type timings map[string]*sample

func (t timings) add(name string, took ...time.Duration) {
	if t[name] == nil {
		t[name] = &sample{}
	}
	t[name].latencies = append(t[name].latencies, took...)
}

func (t timings) merge(other timings) {
	for name, s := range other {
		t.add(name, s.latencies...)
	}
}

func (t timings) names() []string { return slices.Sorted(maps.Keys(t)) }

// typical is the mean of the middle half, in milliseconds. It ignores stalls as
// a median does, but does not jump when the times fall into two groups.
func (s sample) typical() float64 {
	sorted, quarter := slices.Sorted(slices.Values(s.latencies)), len(s.latencies)/4
	middle := sorted[quarter : len(sorted)-quarter]
	var sum time.Duration
	for _, took := range middle {
		sum += took
	}
	return float64(sum) / float64(len(middle)) / float64(time.Millisecond)
}

// margin is how far the ratio of two typical times may be off by chance: half the
// span of 95 in 100 resamplings. Steps that were taken in turn are drawn together.
func margin(a, b *sample) float64 {
	const resamplings = 1000
	ratios := make([]float64, resamplings)
	for i := range ratios {
		var drawnA, drawnB sample
		for range a.latencies {
			step := rand.IntN(len(a.latencies))
			drawnA.latencies, drawnB.latencies = append(drawnA.latencies, a.latencies[step]), append(drawnB.latencies, b.latencies[step])
		}
		ratios[i] = drawnA.typical() / drawnB.typical()
	}
	slices.Sort(ratios)
	return (ratios[resamplings*39/40] - ratios[resamplings/40]) / 2
}

// scaled returns so many for each second of the duration. It is even, so that two companies go first equally often.
func (b *bench) scaled(perSecond float64) int {
	return 2 * int(math.Ceil(perSecond*b.duration.Seconds()/2))
}

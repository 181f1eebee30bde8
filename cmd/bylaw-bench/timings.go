package main

import (
	"maps"
	"math"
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
	slices.Sort(s.latencies)
	quarter := len(s.latencies) / 4
	middle := s.latencies[quarter : len(s.latencies)-quarter]
	var sum time.Duration
	for _, took := range middle {
		sum += took
	}
	return float64(sum) / float64(len(middle)) / float64(time.Millisecond)
}

// scaled returns so many for each second of the duration. It is even, so that two companies go first equally often.
func (b *bench) scaled(perSecond float64) int {
	return 2 * int(math.Ceil(perSecond*b.duration.Seconds()/2))
}

package bench

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestToursTakeTurnsAndSwapTheLead(t *testing.T) {
	tours := [2]*tour{new(venue).tour(t.Context()), new(venue).tour(t.Context())}
	names := map[*tour]string{tours[0]: "a", tours[1]: "b"}
	var order []string
	unsettled := map[*tour]bool{}
	err := inTurns(tours, 2, func(visitor *tour) {
		for _, step := range []string{"1", "2"} {
			visitor.time(step, func() {
				require.Empty(t, unsettled)
				order, unsettled[visitor] = append(order, names[visitor]+step), true
			})
		}
	}, func(visitor *tour) error { delete(unsettled, visitor); return nil })
	require.NoError(t, err)
	require.Equal(t, "a1 b1 a2 b2 b1 a1 b2 a2 a1 b1 a2 b2", strings.Join(order, " "))
	require.Len(t, tours[0].timings["2"].latencies, 2, "the first round only warms up")
}

func TestAFailedStepEndsATourAndIsNotTimed(t *testing.T) {
	refused := errors.New("refused")
	tours := [2]*tour{new(venue).tour(t.Context()), new(venue).tour(t.Context())}
	err := inTurns(tours, 2, func(visitor *tour) {
		visitor.measure("first", func() error { return refused })
		visitor.time("second", func() { t.Error("the tour went on") })
	}, func(*tour) error { return nil })
	require.ErrorIs(t, err, refused)
	require.Empty(t, tours[0].timings)
}

func TestTheTypicalTimeIgnoresAStall(t *testing.T) {
	took := timings{}
	took.add("call", 4*time.Millisecond, time.Second, time.Millisecond, 2*time.Millisecond)
	require.Equal(t, 3.0, took["call"].typical())
}

func TestTheMarginIgnoresWhatBothSidesShare(t *testing.T) {
	var base, double, erratic sample
	for step := range time.Duration(20) {
		base.latencies, double.latencies = append(base.latencies, step+1), append(double.latencies, 2*(step+1))
		erratic.latencies = append(erratic.latencies, 20-step)
	}
	require.InDelta(t, 0, margin(&double, &base), 1e-9)
	require.Greater(t, margin(&erratic, &base), 0.25)
}

func TestACommandWithNoTimingIsNamed(t *testing.T) {
	took := timings{"up, to ready": nil, "verify --quick": nil, "upstreams": nil, "board vote": nil}
	require.NoError(t, took.cover([]string{"up", "verify", "board vote"}))
	require.ErrorContains(t, took.cover([]string{"up", "board veto"}), "`bylaw board veto`")
	require.Error(t, timings{"upstreams": nil}.cover([]string{"up"}))
}

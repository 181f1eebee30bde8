package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAStoredPolicyGetsTheBuiltInRoutinesAndLimits(t *testing.T) {
	p := storedWith(t, `{"time_zone":null,"routines":null,"runs":null,"seats":{"critic":null}}`)
	require.Equal(t, time.UTC, p.Location())
	require.Equal(t, Default().Runs, p.RunsOf("finance"))
	require.Equal(t, []string{"integrator"}, p.SeatsOf("weekly_meeting"))
	require.Empty(t, p.SeatsOf("daily_sweep"))
	require.Len(t, p.SeatsOf("heartbeat"), len(p.Seats))
	require.Equal(t, "Asia/Tokyo", patched(t, p, `{"time_zone":"Asia/Tokyo","routines":{"heartbeat":null}}`).Location().String())
}

func TestASeatHasItsOwnBoundsOnRuns(t *testing.T) {
	p := load(t, "seats: {finance: {runs: {per_day: 0, cost_per_day: 2.5}}}\nruns: {timeout: 1h}")
	own := p.RunsOf("finance")
	require.Zero(t, own.PerDay)
	require.Equal(t, "2.50", own.CostPerDay.String())
	require.Equal(t, time.Hour, own.Timeout.Std())
	require.Equal(t, Default().Runs.PerDay, p.RunsOf("growth").PerDay)
}

func TestARoutineOrLimitThatCannotWorkIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`time_zone: Paris`:                                           "a time zone's name",
		`time_zone: Local`:                                           "a time zone's name",
		`routines: {heartbeat: {schedule: hourly}}`:                  "routines.heartbeat.schedule",
		`routines: {heartbeat: {schedule: "TZ=UTC"}}`:                "belongs in time_zone",
		`routines: {heartbeat: {schedule: "0 9 30 2 *"}}`:            "never comes",
		`routines: {heartbeat: {schedule: "@every -5m"}}`:            "at least 1s",
		`routines: {heartbeat: {seats: [board]}}`:                    `no seat "board"`,
		`routines: {close: {seats: [finance], schedule: "@daily"}}`:  "what the seat is to do",
		`routines: {close: {prompt: Close., schedule: "@every 2d"}}`: "must name the seats",
		`runs: {attempts: 0}`:                                        "runs.attempts",
		`runs: {cost_per_day: null}`:                                 "runs.cost_per_day",
		`seats: {finance: {runs: {timeout: 48h}}}`:                   "seats.finance.runs.timeout",
	} {
		_, err := Load([]byte(text))
		require.ErrorContains(t, err, want, text)
	}
}

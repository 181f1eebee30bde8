package attest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
)

// run runs an item's workflow to its end in simulated time.
func (f fixture) run(workflow, id string) (state string) {
	env := f.SimulatedTime()
	env.ExecuteWorkflow(workflow, id)
	require.NoError(f.T, env.GetWorkflowResult(&state))
	return state
}

// serveForever stands for a bylaw that is up from now on, however the clock jumps.
func (f fixture) serveForever() {
	_, err := f.Pool.Exec(f.T.Context(), `insert into presence (up_since, seen_at) values (ledger_now(), ledger_now() + interval '1 year')`)
	require.NoError(f.T, err)
}

var everyMinute = args{"measurement_cadence_ms": 60_000}

func TestSilenceHoldsWithoutAWorkflow(t *testing.T) {
	f := start(t, "")
	f.serveForever()
	a := f.attested("growth", everyMinute)
	child := a.delegate(nil)
	f.Advance(50 * time.Second)
	child.measure("v1")
	f.Advance(50 * time.Second)
	child.refused(govern.Quarantined, "issue_create", issue())
	require.Equal(t, []string{"SILENCE"}, a.violations())

	// The sub-agent could not measure meanwhile, so that was no silence of its own.
	f.Advance(10 * time.Minute)
	a.free(subject("v1", everyMinute))
	child.do("issue_create", issue())
}

func TestOneSilenceIsOneAlert(t *testing.T) {
	f := start(t, alertOnly)
	f.serveForever()
	a := f.attested("growth", everyMinute)
	f.Advance(10 * time.Minute)
	a.do("issue_create", issue())
	a.measure("v1")
	require.Equal(t, []string{"SILENCE"}, a.violations())
}

func TestAPauseIsNotSilence(t *testing.T) {
	f := start(t, "")
	f.serveForever()
	a := f.attested("growth", everyMinute)
	f.SetPaused(true)
	f.Advance(10 * time.Minute)
	a.do("issue_create", issue())
	f.SetPaused(false)
	f.Advance(50 * time.Second)
	require.True(t, a.measure("v1").Match)
}

func TestAnOutageIsNotSilence(t *testing.T) {
	f := start(t, "")
	serveBriefly := func() {
		ctx, stop := context.WithCancel(t.Context())
		since, stopped := f.Writer.Now(), make(chan error)
		go func() { stopped <- attest.NotePresence(ctx, f.Pool, f.Log) }()
		require.Eventually(t, func() (seen bool) {
			_ = f.Pool.QueryRow(ctx, `select seen_at >= $1 from presence`, since).Scan(&seen)
			return seen
		}, time.Minute, 5*time.Millisecond)
		stop()
		require.NoError(t, <-stopped)
	}
	serveBriefly()
	a := f.attested("growth", everyMinute)
	f.Advance(10 * time.Minute)
	progress, err := f.Portals.ReportSilence(t.Context(), a.portal().ID) // a worker is up, but nothing serves
	require.NoError(t, err)
	require.Equal(t, active, progress.State)
	serveBriefly()
	require.True(t, a.measure("v1").Match)
}

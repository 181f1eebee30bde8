package attest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/workflows/namespace"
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

func (f fixture) recordsOf(tool string) (count int) {
	for _, record := range f.Records() {
		if record.ActionDetail.ToolName == tool {
			count++
		}
	}
	return count
}

var everyMinute = args{"measurement_cadence_ms": 60_000}

func TestADelegationIsActiveUntilItExpires(t *testing.T) {
	f := start(t, "")
	parent := f.attested("growth").delegate(nil)
	child := parent.delegate(nil)
	proposal := child.propose("skill_publish", skill("ads"))
	env := f.SimulatedTime()
	var status namespace.Status
	env.RegisterDelayedCallback(func() {
		answer, err := env.QueryWorkflow(namespace.QueryStatus)
		require.NoError(t, err)
		require.NoError(t, answer.Get(&status))
	}, time.Minute)
	env.ExecuteWorkflow(attest.DelegationWorkflow, parent.id)
	require.NoError(t, env.GetWorkflowError())
	require.Equal(t, lifecycle.DelegationActive, status.State)
	require.WithinDuration(t, parent.grant().ExpiresAt, status.Deadline, 0)

	require.Equal(t, lifecycle.ProposalWithdrawn, f.Proposal(proposal).State)
	require.Equal(t, lifecycle.DelegationExpired, f.run(attest.DelegationWorkflow, child.id))
	require.Equal(t, lifecycle.DelegationExpired, f.run(attest.DelegationWorkflow, parent.id))
	require.Equal(t, []int{1, 1}, []int{f.recordsOf("delegation_review"), f.recordsOf("delegation_end")}, "running again changes nothing")
}

func TestExpiryIsRecordedOnceAndRenewingMovesIt(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth")
	began, env := f.Writer.Now(), f.SimulatedTime()
	env.RegisterDelayedCallback(func() { f.CatchUp(env); a.do("attest_subject", subject("v1")) }, 50*time.Minute)
	env.ExecuteWorkflow(attest.PortalWorkflow, a.portal().ID)
	require.NoError(t, env.GetWorkflowError())
	require.WithinDuration(t, began.Add(110*time.Minute), a.portal().Since, time.Minute)
	require.Equal(t, terminated, f.run(attest.PortalWorkflow, a.portal().ID))
	require.Equal(t, 1, f.recordsOf("portal_review"))
	a.do("attest_subject", subject("v1"))
}

func TestSilenceIsDriftAndMeasuringNeedsNoSignal(t *testing.T) {
	f := start(t, "")
	f.serveForever()
	a := f.attested("growth", everyMinute)
	began, env := f.Writer.Now(), f.SimulatedTime()
	for i := range 10 {
		env.RegisterDelayedCallback(func() { f.CatchUp(env); a.measure("v1") }, time.Duration(i+1)*50*time.Second)
	}
	env.ExecuteWorkflow(attest.PortalWorkflow, a.portal().ID)
	require.NoError(t, env.GetWorkflowError())
	require.Equal(t, quarantined, a.portal().State)
	require.WithinDuration(t, began.Add(566*time.Second), a.portal().Since, 20*time.Second)
	var wakes int
	require.NoError(t, f.Pool.QueryRow(t.Context(), `select count(*) from outbox where workflow = 'attestation'`).Scan(&wakes))
	require.Equal(t, 1, wakes)
}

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

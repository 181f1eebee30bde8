package workflows_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/wire"
)

// claim is delivery's runner taking an attempt.
func (s *simulation) claim() (id, secret string) {
	secret = rand.Text()
	offer, err := s.Runs.Claim(s.T.Context(), s.T.Context(), s.Token("delivery"), wire.RunClaim{Secret: secret})
	require.NoError(s.T, err)
	require.NotEmpty(s.T, offer.ID, offer.Blocked)
	return offer.ID, secret
}

func TestARunTimesOutAndIsGivenUpIfNoRunnerComesBack(t *testing.T) {
	s := simulate(t, apptest.Options{})
	s.handOff(time.Hour)
	id, _ := s.claim()
	s.expect(29*time.Minute, "running", "its timeout")
	s.expect(31*time.Minute, "retrying", "try again")
	s.after(40*time.Minute, func() { s.claim() })
	s.expect(69*time.Minute, "running", "its timeout")
	require.InDelta(t, 131, s.run(runs.Workflow, id, "failed").Minutes(), 1)

	id, secret := s.claim() // the next runner gets the work
	s.after(time.Minute, func() {
		_, err := s.Runs.Report(t.Context(), id, secret, wire.RunReport{Outcome: wire.RunSucceeded})
		require.NoError(t, err)
	})
	s.run(runs.Workflow, id, "completed")
}

func TestARunsWorkflowRecordsAPauseThatItsRunnerMissed(t *testing.T) {
	s := simulate(t, apptest.Options{})
	s.handOff(time.Hour)
	id, _ := s.claim()
	s.after(time.Minute, func() { s.SetPaused(true) })
	s.run(runs.Workflow, id, "stopped")
}

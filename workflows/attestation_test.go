package workflows_test

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/workflows/namespace"
)

func subject(more args) args {
	all := args{"subject_content": "v1", "subject_metadata": args{"filename": "agent.md"}}
	maps.Copy(all, more)
	return all
}

func (s *simulation) portal() attest.PortalView {
	return apptest.Call[attest.PortalView](s.Company, "board", "get_portal_state", args{"agent": "growth"})
}

func (s *simulation) delegate(token string) attest.Grant {
	return apptest.ResultOf[attest.Grant](s.T, s.TryWith(token, "delegate_to_subagent", args{"delegation_purpose": "Help", "requested_ttl_seconds": 1800}))
}

func TestADelegationIsActiveUntilItExpires(t *testing.T) {
	s := simulate(t, apptest.Options{})
	s.do("growth", "attest_subject", subject(nil))
	parent := s.delegate(s.Token("growth"))
	child := s.delegate(parent.Token)
	proposal := apptest.ResultOf[args](t, s.TryWith(child.Token, "proposal_create", args{
		"tool": "skill_publish", "arguments": args{"name": "ads", "body": "Do it well."}, "title": "Please",
	}))["id"].(string)
	s.look(time.Minute, func(status namespace.Status) {
		require.Equal(t, "active", status.State)
		require.WithinDuration(t, parent.ExpiresAt, status.Deadline, 0)
	})
	s.run(attest.DelegationWorkflow, parent.ID, "expired")
	require.Equal(t, lifecycle.ProposalWithdrawn, s.Proposal(proposal).State)

	s.run(attest.DelegationWorkflow, child.ID, "expired")
	s.run(attest.DelegationWorkflow, parent.ID, "expired")
	require.Equal(t, []int{1, 1}, []int{s.recordsOf("delegation_review"), s.recordsOf("delegation_end")}, "running again changes nothing")
}

func TestExpiryIsRecordedOnceAndRenewingMovesIt(t *testing.T) {
	s := simulate(t, apptest.Options{})
	s.do("growth", "attest_subject", subject(nil))
	s.at(50*time.Minute, func(*testsuite.TestWorkflowEnvironment) { s.do("growth", "attest_subject", subject(nil)) })
	require.Equal(t, 110*time.Minute, s.run(attest.PortalWorkflow, s.portal().ID, "TERMINATED"))
	s.run(attest.PortalWorkflow, s.portal().ID, "TERMINATED")
	require.Equal(t, 1, s.recordsOf("portal_review"))
	s.do("growth", "attest_subject", subject(nil))
}

func TestSilenceIsDriftAndMeasuringNeedsNoSignal(t *testing.T) {
	s := simulate(t, apptest.Options{})
	// This stands for a bylaw that is up from now on, however the clock jumps.
	_, err := s.Pool.Exec(t.Context(), `insert into presence (up_since, seen_at) values (ledger_now(), ledger_now() + interval '1 year')`)
	require.NoError(t, err)
	s.do("growth", "attest_subject", subject(args{"measurement_cadence_ms": 60_000}))
	began := s.Writer.Now()
	for i := range 10 {
		s.at(time.Duration(i+1)*50*time.Second, func(*testsuite.TestWorkflowEnvironment) { s.do("growth", "measure_integrity", subject(nil)) })
	}
	s.run(attest.PortalWorkflow, s.portal().ID, "PHANTOM_QUARANTINE")
	require.WithinDuration(t, began.Add(566*time.Second), s.portal().Since, 20*time.Second)
	var wakes int
	require.NoError(t, s.Pool.QueryRow(t.Context(), `select count(*) from outbox where workflow = 'attestation'`).Scan(&wakes))
	require.Equal(t, 1, wakes)
}

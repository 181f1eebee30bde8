package attest_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
)

func behaving(baseline args) args {
	baseline["window_ms"] = 60_000
	return args{"behavioral_baseline": baseline}
}

func (a agent) violations() (types []string) {
	for _, violation := range call[attest.Behavior](a, "measure_behavior", nil).Violations {
		types = append(types, violation.Type)
	}
	return types
}

func TestAnUnauthorizedToolIsRefusedAndIsDrift(t *testing.T) {
	f := start(t, "")
	terms := behaving(args{"permitted_tools": []string{"issue_*", "proposal_create"}})
	a := f.attested("growth", terms)
	a.do("issue_create", issue())
	clean := call[attest.Behavior](a, "measure_behavior", nil)
	require.Contains(t, a.refused(govern.Quarantined, "todo_create", issue()).Reason, "UNAUTHORIZED_TOOL")
	drifted := call[attest.Behavior](a, "measure_behavior", nil)
	require.True(t, !clean.DriftDetected && drifted.DriftDetected && clean.Hash != drifted.Hash)
	require.Empty(t, call[args](f.seat("critic"), "todo_list", nil)["items"])
	a.refused(govern.Quarantined, "todo_list", nil)

	byProposal := f.attested("delivery", terms)
	byProposal.refused(govern.Quarantined, "proposal_create", args{"tool": "skill_publish", "arguments": skill("x"), "title": "Please"})
	f.attested("customer", behaving(args{"permitted_tools": []string{}})).refused(govern.Quarantined, "issue_list", nil)
}

func TestARateHoldsAcrossSubAgentsReplicasAndRaces(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth", behaving(args{"rate_limits": args{"issue_create": 7}}))
	replica := f.Replica()
	callers := []agent{a.delegate(nil), a.delegate(nil).via(replica), a.delegate(nil).delegate(nil), a.delegate(nil).via(replica)}
	var ran atomic.Int64
	var group sync.WaitGroup
	for i := range 24 {
		group.Go(func() {
			if callers[i%len(callers)].try("issue_create", issue()).Err() == nil {
				ran.Add(1)
			}
		})
	}
	group.Wait()
	require.EqualValues(t, 7, ran.Load())
	f.Advance(time.Minute)
	a.do("issue_create", issue())
}

func TestNeitherRenewingNorReplayingMovesARate(t *testing.T) {
	terms := behaving(args{"rate_limits": args{"issue_create": 1}})
	a := start(t, "").attested("growth", terms)
	once := args{"title": "Once", "idempotency_key": "once"}
	require.Equal(t, a.do("issue_create", once), a.do("issue_create", once))
	a.do("attest_subject", subject("v1", terms))
	a.refused(govern.Quarantined, "issue_create", issue())
	require.Equal(t, []string{"RATE_EXCEEDED"}, a.violations())
	a.free(subject("v1", terms))
	a.do("issue_create", issue())
}

func TestASequenceCountsInOrderWithGapsWithinTheWindow(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth", behaving(args{"forbidden_sequences": [][]string{{"budget_list", "payment_list", "issue_create"}}}))
	child := a.delegate(nil)
	a.do("payment_list", nil)
	a.do("budget_list", nil)
	a.do("issue_create", issue())
	a.do("payment_list", nil)
	f.Advance(time.Minute)
	a.do("issue_create", issue())

	a.do("budget_list", nil)
	a.do("issue_list", nil)
	a.via(f.Replica()).do("payment_list", nil)
	child.refused(govern.Quarantined, "issue_create", issue())
	require.Equal(t, []string{"FORBIDDEN_SEQUENCE"}, child.violations())
}

func TestAlertOnlyLetsTheCallRunAndRecordsIt(t *testing.T) {
	f := start(t, alertOnly)
	terms := behaving(args{"rate_limits": args{"issue_create": 1}})
	a := f.attested("growth", terms)
	child := a.delegate(nil)
	for range 3 {
		a.do("issue_create", issue())
	}
	require.Equal(t, []string{"RATE_EXCEEDED", "RATE_EXCEEDED"}, a.violations())
	require.Len(t, call[args](a, "get_receipts", nil)["items"], 2)

	// Once the parent has tightened its response, the child's is no milder.
	a.do("attest_subject", subject("v1", terms, args{"enforcement_triggers": []string{"QUARANTINE"}}))
	child.refused(govern.Quarantined, "issue_create", issue())
}

// The fixture's verifier must accept an alert that is recorded after its call changed the portal.
func TestAnAlertMayComeWithARenewalOrARevocation(t *testing.T) {
	f := start(t, alertOnly)
	terms := behaving(args{"permitted_tools": []string{}, "rate_limits": args{"attest_subject": 0}})
	f.attested("growth", terms).do("attest_subject", subject("v1", terms, args{"enforcement_triggers": []string{"QUARANTINE"}}))
	a := f.attested("delivery", terms)
	a.do("revoke_artifact", args{"sealed_hash": *a.portal().SealedHash, "reason": "Done"})
	require.Equal(t, 2, f.recordsOf("portal_drift"))
}

package attest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestGovernedToolsNeedAPortal(t *testing.T) {
	f := start(t, "")
	growth := f.seat("growth")
	require.EqualValues(t, "INITIALIZATION", growth.portal().State)
	for tool, arguments := range map[string]args{
		"measure_integrity": subject("v1"), "create_checkpoint": nil, "generate_evidence_bundle": nil,
		"request_claim": {"claim_id": "identity.org"}, "delegate_to_subagent": grantOf(nil), "revoke_artifact": {"sealed_hash": "0", "reason": "No"},
	} {
		growth.refused(govern.NotAttested, tool, arguments)
	}
	for _, tool := range []string{"get_server_info", "init_chain", "verify_chain", "list_claims", "measure_behavior", "get_receipts", "get_chain_events", "delegation_list"} {
		growth.do(tool, nil)
	}
	growth.do("issue_create", issue())
}

func TestPolicyCanRequireAttestation(t *testing.T) {
	f := start(t, "attestation: {require_attestation: true}")
	f.seat("growth").refused(govern.NotAttested, "issue_create", issue())
	f.seat("growth").do("issue_list", nil)
	f.attested("growth").do("issue_create", issue())
}

func TestTheGateMakesNoQueryAndNoWrite(t *testing.T) {
	f := start(t, "")
	parent := f.attested("delivery", args{"measurement_cadence_ms": 600_000})
	child := parent.delegate(nil)
	for _, caller := range []authority.Agent{authority.Seat("growth"), authority.Seat("delivery"), {Kind: "seat", Name: "delivery", Delegation: child.id}} {
		c := f.View()
		c.SetCaller(caller)
		c.Action = f.Engine.Parse("issue_create", []byte(`{"title":"x"}`))
		require.NoError(t, f.Portals.Gate(c))
		queries := f.Pool.Stat().AcquireCount()
		require.NoError(t, f.Portals.Gate(c))
		require.Equal(t, queries, f.Pool.Stat().AcquireCount())
		require.False(t, c.ChangesState())
	}
	epoch := f.Writer.Epoch()
	parent.measure("v1")
	require.Equal(t, epoch, f.Writer.Epoch())
}

func TestEachTriggerApplies(t *testing.T) {
	f := start(t, "attestation: {triggers: [QUARANTINE, TERMINATE, SAFE_STATE, ALERT_ONLY]}")
	for seat, want := range map[string]struct {
		trigger string
		state   lifecycle.PortalState
		code    govern.Code
	}{
		"growth": {"QUARANTINE", quarantined, govern.Quarantined}, "delivery": {"TERMINATE", terminated, govern.Terminated},
		"customer": {"SAFE_STATE", terminated, govern.Terminated}, "finance": {"ALERT_ONLY", active, ""},
	} {
		a := f.attested(seat, args{"enforcement_triggers": []string{want.trigger}})
		require.Equal(t, []any{true, (*string)(nil)}, []any{a.measure("v1").Match, a.measure("v1").Action})
		drift := a.measure("") // an emptied file is drift, and no malformed call
		require.Equal(t, []any{false, true, want.trigger, want.state}, []any{drift.Match, drift.DriftDetected, *drift.Action, drift.PortalState})
		if want.code == "" {
			a.do("issue_create", issue())
			continue
		}
		a.via(f.Replica()).refused(want.code, "issue_create", issue())
		a.refused(want.code, "measure_integrity", subject("v1"))
		a.refused(govern.ProposalRequired, "attest_subject", subject("v1"))
		a.do("issue_list", nil)
	}
}

func TestEveryMetadataKeyCounts(t *testing.T) {
	a := start(t, "").attested("growth")
	more := subject("v1", args{"subject_metadata": args{"filename": "agent.md", "anything": args{"else": 1}}})
	require.False(t, call[attest.Measurement](a, "measure_integrity", more).Match)
}

func TestRenewingIsFreeAndLooseningNeedsTheBoard(t *testing.T) {
	f := start(t, "")
	baseline := func(limit int, tools ...string) args {
		return args{"behavioral_baseline": args{"permitted_tools": append(tools, "measure_integrity"), "rate_limits": args{"issue_list": limit}, "window_ms": 1000}}
	}
	terms := subject("v1", baseline(5, "issue_list"), args{
		"ttl_seconds": 600, "measurement_cadence_ms": 3_600_000, "enforcement_triggers": []string{"TERMINATE", "QUARANTINE"}, "claims": args{"identity.org": "Acme"},
	})
	a := f.attested("growth", terms)
	for why, change := range map[string]args{
		"content or metadata":    {"subject_content": "v2"},
		"ttl_seconds":            {"ttl_seconds": 601},
		"measurement_cadence_ms": {"measurement_cadence_ms": nil},
		"no milder":              {"enforcement_triggers": []string{"QUARANTINE"}},
		"other claims":           {"claims": args{"identity.org": "Other"}},
		"behavioral_baseline":    {"behavioral_baseline": nil},
		"must forbid":            baseline(6, "issue_list"),
		"all that it did":        baseline(5, "issue_*"),
	} {
		require.Contains(t, a.refused(govern.ProposalRequired, "attest_subject", subject("v1", terms, change)).Reason, why)
	}
	f.Advance(601 * time.Second)
	require.Equal(t, []any{terminated, "expired"}, []any{a.portal().State, a.portal().Cause})
	a.refused(govern.Terminated, "measure_integrity", subject("v1"))
	a.do("attest_subject", terms)
	a.do("attest_subject", subject("v1", terms, baseline(4), args{"ttl_seconds": 60}))
	a.free(subject("v2"))
	require.True(t, a.measure("v2").Match)
}

func TestBadTermsAreRefusedByName(t *testing.T) {
	a := start(t, "").seat("growth")
	for why, terms := range map[string]args{
		"at most 86400":          {"ttl_seconds": 86401},
		"at least 100":           {"measurement_cadence_ms": 99},
		"the policy allows":      {"enforcement_triggers": []string{"ALERT_ONLY"}},
		"not in the taxonomy":    {"claims": args{"identity.shoe": 9}},
		"window_ms":              {"behavioral_baseline": args{"rate_limits": args{"issue_list": 1}}},
		"not a tool's name":      {"behavioral_baseline": args{"permitted_tools": []string{"a b"}}},
		"1 to 16 tools":          {"behavioral_baseline": args{"forbidden_sequences": [][]string{{}}, "window_ms": 1}},
		"to keep a cadence":      {"behavioral_baseline": args{"permitted_tools": []string{}}, "measurement_cadence_ms": 100},
		"kept for claims":        {"evidence_items": []args{{"label": "claim:identity.org", "content": "Acme"}}},
		"subject_content: is re": {"subject_content": nil},
	} {
		require.Contains(t, a.refused(govern.Invalid, "attest_subject", subject("v1", terms)).Reason, why)
	}
}

func TestNoAgentFreesItself(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth")
	earlier := a.do("proposal_create", args{"tool": "attest_subject", "arguments": subject("v2"), "title": "Upgrade", "execution": "manual"})
	f.Approve(earlier)
	a.measure("v2")
	a.refused(govern.ProposalMismatch, "attest_subject", subject("v2", args{"proposal_id": earlier}))
	a.refused(govern.Quarantined, "proposal_create", args{"tool": "skill_publish", "arguments": skill("escape"), "title": "Please"})
	f.Advance(2 * time.Hour)
	a.refused(govern.Quarantined, "issue_create", issue())
	a.refused(govern.ProposalRequired, "attest_subject", subject("v1"))
	a.free(subject("v1"))
	a.do("issue_create", issue())
	require.Empty(t, a.portal().Violations)
}

func TestAQuarantineCapturesCallsWithinBoundsAndWithoutTokens(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth")
	child := a.delegate(nil)
	a.measure("v2")
	a.refused(govern.Quarantined, "issue_create", args{"title": "Use " + a.token, "description": "bylaw_key_ABCDEF", "seat_token": a.token})
	child.refused(govern.Quarantined, "skill_publish", args{"name": "long", "body": strings.Repeat("é", 50_000)})
	page, err := attest.ListCaptured(f.View(), "growth")
	require.NoError(t, err)
	require.JSONEq(t, `{"title":"Use [token]","description":"[token]"}`, page.Items[1].Arguments)
	require.True(t, page.Items[0].Cut && len(page.Items[0].Arguments) <= 16<<10)

	for range attest.MaxCaptured {
		a.refused(govern.Quarantined, "issue_create", issue())
	}
	count, err := attest.Captured.Count(f.View().Tx)
	require.NoError(t, err)
	require.Equal(t, attest.MaxCaptured, count)
	require.Empty(t, call[args](a, "issue_list", nil)["items"])
}

func TestAQuarantineHoldsWorkAndItsEndReleasesIt(t *testing.T) {
	f := start(t, "payments: {objection_window: 1s}")
	till, finance := f.openTill(), f.attested("finance")
	child := finance.delegate(nil)
	payment := finance.do("payment_intent_create", till.intent("5"))
	f.Approve(call[payments.PaymentView](finance, "payment_intent_execute", args{"id": payment}).ProposalID)
	proposal := child.propose("skill_publish", skill("billing"))
	finance.measure("v2")
	f.Advance(2 * time.Second)

	require.Equal(t, lifecycle.ProposalApproved, f.Approve(proposal).State)
	require.True(t, f.ReviewPayment(payment).Held)
	require.Equal(t, 2, f.heldWakes())

	finance.free(subject("v2"))
	require.Zero(t, f.heldWakes())
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(proposal).State)
	require.EqualValues(t, "settled", f.ReviewPayment(payment).State)
}

func TestASeatsApprovedProposalWaitsForItToRenew(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth")
	proposal := a.propose("skill_publish", skill("ads"))
	f.Advance(2 * time.Hour)
	require.Equal(t, lifecycle.ProposalApproved, f.Approve(proposal).State)
	a.do("attest_subject", subject("v1"))
	require.Zero(t, f.heldWakes())
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(proposal).State)
}

func TestRevocation(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth")
	revocation := args{"sealed_hash": *a.portal().SealedHash, "reason": "It misbehaves"}
	proposal := a.propose("skill_publish", skill("ads"))
	f.attested("delivery").refused(govern.Forbidden, "revoke_artifact", revocation)
	a.do("attest_subject", subject("v1")) // renewing does not dodge it
	f.seat("critic").do("revoke_artifact", revocation)

	a.refused(govern.Terminated, "issue_create", issue())
	require.Equal(t, lifecycle.ProposalWithdrawn, f.Proposal(proposal).State)
	a.refused(govern.ProposalRequired, "attest_subject", subject("v1"))
	a.free(subject("v1"))
	f.seat("critic").refused(govern.Conflict, "revoke_artifact", revocation)
}

func TestTheBoardCanRevokeASeatThatNeverAttestedEvenInAPause(t *testing.T) {
	f := start(t, "")
	f.SetPaused(true)
	f.revoke("growth")
	f.SetPaused(false)
	a := f.seat("growth")
	a.refused(govern.Terminated, "issue_create", issue())
	a.refused(govern.ProposalRequired, "attest_subject", subject("v1"))
	a.free(subject("v1"))
	a.do("issue_create", issue())
}

func TestAnAlteredArtifactFailsClosed(t *testing.T) {
	t.Parallel()
	f := fixture{apptest.New(t, apptest.Options{})}
	a := f.attested("growth")
	child := a.delegate(nil)
	_, err := f.Pool.Exec(t.Context(), `update items set data = replace(data::text, '"ttl_seconds":3600', '"ttl_seconds":9999')::json where kind = 'portal'`)
	require.NoError(t, err)
	replica := f.Replica()
	a.via(replica).refused(govern.Terminated, "issue_create", issue())
	a.via(replica).refused(govern.ProposalRequired, "attest_subject", subject("v1"))
	child.via(replica).refused(govern.Terminated, "issue_list", nil)
}

func TestAStricterPolicyDoesNotMakeARenewalLooser(t *testing.T) {
	f := start(t, alertOnly)
	a := f.attested("growth")
	apptest.Pass[args](f.Company, "integrator", "policy_update", args{"policy": args{
		"attestation": args{"triggers": []string{"TERMINATE"}, "measurement_types": []string{"SBOM"}},
	}})
	a.do("attest_subject", subject("v1"))
	require.Equal(t, []string{"TERMINATE"}, a.portal().Triggers)
}

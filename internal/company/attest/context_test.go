package attest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
)

type shownContext struct {
	Attestation *attest.Status         `json:"attestation"`
	Delegation  *attest.DelegationView `json:"delegation"`
	News        []news.News            `json:"news"`
	OpenWork    args                   `json:"open_work"`
}

func TestARunWithNoMemoryRenewsAnExpiredAttestation(t *testing.T) {
	f := start(t, "")
	f.seat("growth").refused(govern.Invalid, "attest_subject", nil)
	require.Nil(t, call[shownContext](f.seat("growth"), "get_context", nil).Attestation)
	growth := f.attested("growth", args{
		"ttl_seconds": 60, "enforcement_triggers": []string{"TERMINATE"}, "behavioral_baseline": args{"rate_limits": args{"issue_create": 5}, "window_ms": 60_000},
	})
	before := growth.portal()
	f.Advance(time.Hour)

	status := call[shownContext](growth, "get_context", nil).Attestation
	require.Equal(t, terminated, status.State)
	require.Contains(t, status.Problem, "expired")
	require.Contains(t, status.Next, "attest_subject with no arguments")
	growth.refused(govern.Terminated, "issue_create", issue())

	growth.do("attest_subject", nil)
	growth.do("issue_create", issue())
	after := growth.portal()
	require.Equal(t, []any{before.Baseline, before.Triggers, before.TTLSeconds}, []any{after.Baseline, after.Triggers, after.TTLSeconds})
	require.True(t, call[attest.Measurement](growth, "measure_integrity", subject("v1")).Match)

	f.revoke("growth")
	growth.refused(govern.ProposalRequired, "attest_subject", nil)
}

func TestASubAgentWithOneToolLearnsItsPurposeAndNoMore(t *testing.T) {
	f := start(t, "")
	growth := f.attested("growth")
	handoff := f.seat("integrator").do("handoff_create", args{"to_seat": "growth", "title": "Secret plan", "due_at": "2999-01-01"})
	grant := call[attest.Grant](growth, "delegate_to_subagent", args{
		"delegation_purpose": "File bugs", "requested_ttl_seconds": 600, "tools": []string{"issue_create"},
	})
	shown := call[shownContext](agent{f, grant.Token, grant.ID}, "get_context", args{"done": []string{handoff}})
	require.Equal(t, "File bugs", shown.Delegation.Purpose)
	require.Equal(t, []string{"issue_create"}, shown.Delegation.Tools)
	require.Empty(t, shown.OpenWork)
	require.Empty(t, shown.News)
	require.Len(t, call[shownContext](growth, "get_context", nil).News, 1, "only the seat deals with its news")
}

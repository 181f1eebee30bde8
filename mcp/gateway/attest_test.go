package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func subject(content string) args {
	return args{"subject_content": content, "subject_metadata": args{"name": "agent"}}
}

func TestQuarantineHoldsCallsAndApprovedOnesToo(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	require.NoError(t, c.Try("growth", "attest_subject", subject("as sealed")).Err())
	id := c.approved(args{})
	require.NoError(t, c.Try("growth", "measure_integrity", subject("altered")).Err())

	c.Refused(govern.Quarantined, "growth", "shop__plain", args{"order": "captured-order"})
	c.executes(id, lifecycle.ProposalApproved)
	require.Empty(t, s.calls())
	require.True(t, c.holds("captured-order"), "the board can read what was tried")
}

func TestBaselinesAndDelegationScopesApply(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	attestation := subject("as sealed")
	attestation["behavioral_baseline"] = args{"rate_limits": args{"shop__plain": 2}, "window_ms": 600_000}
	require.NoError(t, c.Try("growth", "attest_subject", attestation).Err())
	token := apptest.Call[struct {
		Token string `json:"token"`
	}](c.Company, "growth", "delegate_to_subagent", args{"delegation_purpose": "p", "requested_ttl_seconds": 600, "tools": []string{"shop__plain"}}).Token

	apptest.RequireRefusal(t, govern.Forbidden, c.TryWith(token, "shop__held", nil).Err())
	require.NoError(t, c.TryWith(token, "shop__plain", nil).Err())
	require.Equal(t, "done", c.text("shop__plain"))
	require.Error(t, c.call("shop__plain", `{}`).Err())
	require.Len(t, s.calls(), 2)
}

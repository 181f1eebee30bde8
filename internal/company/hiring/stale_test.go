package hiring_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func TestTheSecondVerdictOnACardIsStaleBeforeAnyoneSignsIt(t *testing.T) {
	t.Parallel()
	f, agent := start(t, nil), serve(t, agents.Echo, maker, nil)
	certify := func(life time.Duration) string {
		return f.Propose("integrator", "card_certify", args{"url": agent.URL, "keys": []any{maker.Public}, "skills": []string{"echo"}, "expires_at": f.in(life)}).ID
	}
	first, second := certify(time.Hour), certify(2*time.Hour)
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(first).State)
	require.Equal(t, lifecycle.ProposalFailed, f.Proposal(second).State)
	require.Contains(t, f.Proposal(second).Error.Reason, "stale")
	require.Equal(t, lifecycle.ProposalExecuted, f.Approve(certify(2*time.Hour)).State)
}

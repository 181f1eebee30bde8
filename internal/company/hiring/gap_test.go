package hiring_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestNoTaskThatMayHaveBeenSentIsSentAfterAGap(t *testing.T) {
	t.Parallel()
	f := start(t, apptest.Settings{"PAYMENT_WEBHOOK_URL": "http://127.0.0.1:1", "PAYMENT_WEBHOOK_SECRET": "whsec_c2VjcmV0IG9mIGEgdGVzdCwgYW5kIG5vIG90aGVy"})
	echo := certified(t, agents.Echo)
	mandated, signed := f.hire(echo, nil), f.hire(echo, args{"budget_cap": "200"})
	f.Approve(signed.ProposalID)
	proposed := f.Propose("delivery", "gateway_delegate", echo.job(args{"requested_class": 2}))

	require.NoError(t, f.Gaps.Behind(t.Context(), records.Loss{}))
	f.SetPaused(false)
	require.Equal(t, lifecycle.ProposalUnknown, f.Proposal(proposed.ID).State)
	for _, id := range []string{mandated.ID, signed.ID} {
		require.Equal(t, lifecycle.HireUnknown, f.dispatch(id).State)
		must(member.Order[hiring.View](t.Context(), f.Member("chair"), f.Board.ResolveOrder(), id, board.ResolveInput{Outcome: "failed"}))
	}
	require.Empty(t, echo.got("SendMessage"))
	f.requireBudget("0.00", "0.00")
}

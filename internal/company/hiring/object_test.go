package hiring_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func (f fixture) object(id string) (payments.PaymentView, error) {
	return member.Order[payments.PaymentView](f.T.Context(), f.Member("chair"), f.Treasury.ObjectOrder(), id, payments.ObjectInput{})
}

func TestAMemberObjectsByAnyIDOfAHire(t *testing.T) {
	t.Parallel()
	f, agent := start(t, nil), certified(t, agents.Echo)
	stops := func(id string, h hiring.View) {
		t.Helper()
		must(f.Pool.Exec(t.Context(), `delete from outbox`))
		payment := must(f.object(id))
		require.Equal(t, []string{h.PaymentID, string(lifecycle.PaymentObjected)}, []string{payment.ID, string(payment.State)})
		var woken bool
		require.NoError(t, f.Pool.QueryRow(t.Context(), `select exists (select from outbox where item = $1)`, h.ID).Scan(&woken))
		require.True(t, woken, "the hire's workflow hears of it")
		require.Equal(t, lifecycle.HireObjected, f.run(h.ID).State)
		f.requireBudget("0.00", "0.00")
	}

	mandated := f.hire(agent, nil)
	stops(strings.ToUpper(mandated.ID), mandated)
	waiting := f.hire(agent, args{"budget_cap": "400"})
	stops(waiting.ProposalID, waiting)
	cosigned := f.hire(agent, args{"budget_cap": "400"})
	stops(f.Approve(cosigned.ProposalID).ID, cosigned)

	proposal := f.Propose("delivery", "gateway_delegate", agent.job(args{"requested_class": 2}))
	issue := apptest.Call[govern.ByID](f.Company, "delivery", "issue_create", args{"title": "No payment"})
	for _, id := range []string{proposal.ID, issue.ID, store.NewID(), "nothing"} {
		_, err := f.object(id)
		require.Contains(t, apptest.RequireRefusal(t, govern.NotFound, err).Hint, "Withdraw a proposal")
	}
	stops(proposal.ID, apptest.ResultOf[hiring.View](t, govern.Answer{Result: f.Approve(proposal.ID).Result}))
	require.Empty(t, agent.got("SendMessage"))
	require.Equal(t, 8, f.ProveAll(f.Pins()), "four payments and four proposals")
}

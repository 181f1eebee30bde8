package company_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func TestARejectedPaymentEndsAndFreesItsMoney(t *testing.T) {
	f := openAccount(t, "10000")
	execute := object{"id": f.intent("2400")}
	proposal := f.propose("finance", "payment_intent_execute", execute)
	require.Equal(t, 2, proposal.Class)
	_, err := f.Member("chair").Cast(t.Context(), proposal, board.Ballot{Vote: authority.Reject, Reason: "We have left that host"})
	require.NoError(t, err)

	p := f.payment(execute["id"].(string))
	require.Equal(t, lifecycle.PaymentObjected, p.State)
	require.Equal(t, proposal.ID, p.ProposalID)
	require.Equal(t, "The board rejected it: chair: We have left that host", p.Note)
	f.requireBalance("0", "0")
	require.Contains(t, f.Refused(govern.Rejected, "finance", "payment_intent_execute", execute).Reason, "We have left that host")

	repeat := f.propose("finance", "payment_intent_execute", object{"id": f.intent("2400")})
	require.Equal(t, proposal.ID, f.Proposal(repeat.ID).Precedents[0].ProposalID)
}

func TestTheKeyOfAFiledDraftFollowsItsProposal(t *testing.T) {
	f := found(t)
	call := object{"name": "Operations", "amount": "5", "currency": "USD", "idempotency_key": "k"}
	proposal := f.propose("finance", "budget_set", call)
	require.Equal(t, proposal.ID, f.Refused(govern.Pending, "finance", "budget_set", call).ProposalID)
	f.pass(proposal.ID, 1)
	retry := f.do("finance", "budget_set", call)
	require.True(t, retry.Replayed())
	require.JSONEq(t, string(f.Proposal(proposal.ID).Result), string(retry.Result))
}

package board_test

import (
	"encoding/json/v2"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func send(c *apptest.Company, body any) govern.Answer {
	c.T.Helper()
	text, err := json.Marshal(body)
	require.NoError(c.T, err)
	return c.Board.Vote(c.T.Context(), text)
}

func TestAReasonIsSignedAndReachesTheAgent(t *testing.T) {
	c := newCompany(t)
	proposal := c.Propose("integrator", "vto_update", plan("a"))
	const reason = "Not before the audit.\nAsk again in März."
	signed, err := c.Member("chair").Sign(t.Context(), board.Ballot{Vote: authority.Reject, Reason: reason}, proposal)
	require.NoError(t, err)

	reworded, stripped := signed, signed
	reworded.Reason, stripped.Reason = "Go ahead anyway.", ""
	apptest.RequireRefusal(t, govern.Forbidden, send(c, reworded).Err())
	apptest.RequireRefusal(t, govern.Forbidden, send(c, stripped).Err())
	require.NoError(t, send(c, signed).Err())

	seen := apptest.Call[board.View](c, "integrator", "proposal_get", Args{"id": proposal.ID})
	require.Equal(t, []board.Reason{{Member: "chair", Vote: authority.Reject, Text: reason}}, seen.Reasons)
	require.Equal(t, []string{"chair"}, seen.Rejections)
	trail, err := json.Marshal(c.Records())
	require.NoError(t, err)
	require.NotContains(t, string(trail), "before the audit")
	require.Contains(t, c.Verify().String(), "(1 vote)")
}

func skill(name, body string) Args { return Args{"name": name, "body": body} }

func TestOneSignatureDecidesSeveralProposals(t *testing.T) {
	c := newCompany(t)
	var shown []*board.View
	for i := range authority.MaxBatch - 1 {
		shown = append(shown, c.Propose("growth", "skill_publish", skill(fmt.Sprint("s", i), "b")))
	}
	shown = append(shown, c.Propose("integrator", "vto_update", plan("a")))
	left := c.Propose("growth", "skill_publish", skill("left", "b"))
	signed, err := c.Member("chair").Sign(t.Context(), board.Ballot{Vote: authority.Approve, Reason: "All fine."}, shown...)
	require.NoError(t, err)

	for code, ids := range map[govern.Code][]string{
		govern.Forbidden: append([]string{left.ID}, signed.ProposalIDs[1:]...),
		govern.Invalid:   append([]string{left.ID}, signed.ProposalIDs...),
		govern.NotFound:  {shown[0].ID, store.NewID()},
	} {
		altered := signed
		altered.ProposalIDs = ids
		apptest.RequireRefusal(t, code, send(c, altered).Err())
	}
	apptest.Call[board.View](c, "growth", "proposal_withdraw", Args{"id": shown[1].ID})

	votes := apptest.ResultOf[board.BatchResult](t, send(c, signed)).Votes
	require.Len(t, votes, authority.MaxBatch)
	require.Equal(t, lifecycle.ProposalApproved, votes[0].Proposal.State)
	require.Contains(t, votes[1].Error.Reason, "withdrawn")
	require.Equal(t, lifecycle.ProposalPending, votes[len(votes)-1].Proposal.State, "each keeps its own quorum")
	require.Equal(t, "All fine.", c.Proposal(shown[2].ID).Reasons[0].Text)
	require.Empty(t, c.Proposal(left.ID).Approvals)
	apptest.RequireRefusal(t, govern.Conflict, send(c, signed).Err())

	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(shown[0].ID).State)
	require.Contains(t, c.Verify().String(), "1 approved action: a quorum of the board's signatures over that very action, in time and used once (24 votes)")
}

func TestAMemberSignsNoBatchWhoseActionIsNotAsShown(t *testing.T) {
	c := newCompany(t)
	honest, swapped := c.Propose("growth", "skill_publish", skill("a", "b")), c.Propose("growth", "skill_publish", skill("c", "d"))
	swapped.Arguments = honest.Arguments
	_, err := c.Member("chair").CastAll(t.Context(), []*board.View{honest, swapped}, board.Ballot{Vote: authority.Approve})
	require.ErrorContains(t, err, "must not be signed")
}

package board_test

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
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
	signed, err := c.Member("chair").SignVote(t.Context(), proposal, authority.Vote{Vote: authority.Reject, Reason: reason})
	require.NoError(t, err)

	reworded, stripped := signed, signed.WithReason(salt(t, proposal), reason).WithoutText()
	reworded.Reason = "Go ahead anyway."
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

func salt(t *testing.T, proposal *board.View) []byte {
	_, salt, err := proposal.CheckedTerms()
	require.NoError(t, err)
	return salt
}

package backup_test

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/bridge"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestARestoreRevivesNoRequestOrInvitation(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	invitation, err := member.Order[board.Invitation](t.Context(), c.Member("chair"), board.InviteOrder(""), "", board.InviteInput{Name: "advisor"})
	require.NoError(t, err)
	file := backUp(t, c)
	_, err = member.Order[board.Invitation](t.Context(), c.Member("chair"), board.CancelInvitationOrder, invitation.ID, govern.NoInput{})
	require.NoError(t, err)
	login := func(signedFor *apptest.Company) (send func(*apptest.Company) error) {
		signed, err := signedFor.Member("chair").SignLogin(t.Context())
		require.NoError(t, err)
		body, err := json.Marshal(signed)
		require.NoError(t, err)
		return func(to *apptest.Company) error {
			return to.Board.HandleSignedRequest(t.Context(), bridge.LoginOrder(to.Tokens), "", body, "").Err()
		}
	}

	// The second restore of the same backup loses what followed the first.
	for range 2 {
		send := login(c)
		require.NoError(t, send(c))
		c = restore(t, c, file)
		require.NoError(t, c.Recover(t.Context()))
		apptest.RequireRefusal(t, govern.Conflict, send(c))
		open, err := board.OpenInvitations(c.View())
		require.NoError(t, err)
		require.Empty(t, open.Items)
	}
	require.NoError(t, login(c)(c))
}

package board_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func tryInvite(c *apptest.Company, by, name string) (board.Invitation, error) {
	return member.Order[board.Invitation](c.T.Context(), c.Member(by), board.InviteOrder(""), "", board.InviteInput{Name: name})
}

// invite returns a function that uses a new invitation with a new wallet, and returns the proposal's id.
func invite(c *apptest.Company, by, name string) (join func() (string, error)) {
	c.T.Helper()
	invitation, err := tryInvite(c, by, name)
	require.NoError(c.T, err)
	link, err := url.Parse(invitation.Link)
	require.NoError(c.T, err)
	secrets, err := url.ParseQuery(link.Fragment)
	require.NoError(c.T, err)
	return func() (string, error) {
		return c.Board.Join(c.T.Context(), secrets.Get("code"), holder(name, apptest.NewWallet(c.T)))
	}
}

func requireCannotJoin(t *testing.T, code govern.Code, join func() (string, error)) {
	t.Helper()
	_, err := join()
	apptest.RequireRefusal(t, code, err)
}

func TestANameOnTheBoardCannotBeInvited(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	for _, name := range []string{"treasurer", "Treasurer", "CHAIR"} {
		_, err := tryInvite(c, "chair", name)
		require.Contains(t, apptest.RequireRefusal(t, govern.Conflict, err).Reason, "already on the board")
	}

	first, late, lateInCapitals := invite(c, "chair", "advisor"), invite(c, "treasurer", "advisor"), invite(c, "chair", "Advisor")
	id, err := first()
	require.NoError(t, err)
	rival, err := invite(c, "secretary", "advisor")()
	require.NoError(t, err)
	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(id).State)
	seated := c.View().Policy.Digest
	require.NotEqual(t, lifecycle.ProposalExecuted, c.Approve(rival).State, "a guest who joined first is not replaced")
	require.Equal(t, seated, c.View().Policy.Digest)
	requireCannotJoin(t, govern.Conflict, late)
	requireCannotJoin(t, govern.Conflict, lateInCapitals)

	id, err = invite(c, "secretary", "secretary")()
	require.NoError(t, err)
	require.Equal(t, "Replace the wallet of secretary", c.Proposal(id).Title)
}

func TestAnInvitationEndsWithTheKeyThatMadeIt(t *testing.T) {
	t.Parallel()
	t.Run("the board is recovered", func(t *testing.T) {
		c, recovery := claimed(t)
		own, guest := invite(c, "chair", "chair"), invite(c, "chair", "advisor")
		require.NoError(t, recoverWith(c, recovery))
		requireCannotJoin(t, govern.Forbidden, own)
		requireCannotJoin(t, govern.Forbidden, guest)
		_, err := invite(c, "chair", "advisor")()
		require.NoError(t, err)
	})
	t.Run("the key is removed, and later comes back", func(t *testing.T) {
		t.Parallel()
		c := apptest.New(t, apptest.Options{})
		members := c.View().Policy.Board.Members
		ended, stands := invite(c, "secretary", "advisor"), invite(c, "chair", "auditor")
		setBoard(c, members[0], members[1], policy.Member{Name: "secretary", Passkeys: []policy.Passkey{{ID: "AAAA", PublicKey: "AAAA", RPID: "a", Origin: "a"}}})
		requireCannotJoin(t, govern.Forbidden, ended)
		setBoard(c, members...)
		requireCannotJoin(t, govern.Forbidden, ended)
		_, err := stands()
		require.NoError(t, err)
	})
}

func TestInvitationsAreListedAndCancelled(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	list := func() []*board.Invitation {
		open, err := member.Get[store.Page[board.Invitation]](t.Context(), c.Member("secretary"), "/invitations")
		require.NoError(t, err)
		return open.Items
	}
	cancel := func(id string) error {
		_, err := member.Order[board.Invitation](t.Context(), c.Member("treasurer"), board.CancelInvitationOrder, id, govern.NoInput{})
		return err
	}
	expired := invite(c, "chair", "late")
	c.Advance(72 * time.Hour)
	used, cancelled := invite(c, "chair", "advisor"), invite(c, "chair", "auditor")
	open := list()
	require.Len(t, open, 2)
	require.Equal(t, []string{"auditor", "chair", ""}, []string{open[0].Name, open[0].Inviter, open[0].Link})

	require.NoError(t, cancel(open[0].ID))
	requireCannotJoin(t, govern.Forbidden, cancelled)
	requireCannotJoin(t, govern.Forbidden, expired)
	_, err := used()
	require.NoError(t, err)
	apptest.RequireRefusal(t, govern.Conflict, cancel(open[1].ID))
	require.Empty(t, list())
	c.Verify()
}

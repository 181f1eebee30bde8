package console_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestInvitationsOnTheBoardPage(t *testing.T) {
	f := start(t, apptest.Options{})
	b := f.signedIn("chair", "board")
	b.click("#invite")
	b.fill("#field input", "Treasurer")
	b.click("#ways [value=wallet]")
	b.sees("#problem", "is already on the board")
	b.fill("#field input", "advisor")
	b.confirm("wallet")
	link := b.text("#link")
	b.click("#invitation .quiet")

	b.sees("#invitations", "advisor")
	b.photograph("invitations")
	b.sign("#invitations button", "wallet")
	b.until(`!document.querySelector("#invitations")`)
	b.open(link)
	b.sees("#problem", "was cancelled")
}

func TestRemovingTakesOnlyWhatWasAsked(t *testing.T) {
	f := start(t, apptest.Options{Policy: "board: {quorum: {3: 1, 4: 1}}"})
	changeBoard := func(change func([]policy.Member) []policy.Member) []policy.Member {
		members := change(slices.Clone(f.View().Policy.Board.Members))
		apptest.Pass[args](f.Company, "integrator", "policy_update", args{"policy": args{"board": args{"members": members}}})
		return members
	}
	seat := func(name string) []policy.Member {
		return changeBoard(func(members []policy.Member) []policy.Member {
			return append(members, policy.Member{Name: name, Address: authority.Address(apptest.NewWallet(t))})
		})
	}
	addPasskey := func(at int, id string) {
		changeBoard(func(members []policy.Member) []policy.Member {
			members[at].Passkeys = slices.Concat(members[at].Passkeys, []policy.Passkey{{ID: id, PublicKey: id, RPID: "a.example", Origin: "https://a.example"}})
			return members
		})
	}
	passRemoval := func() []policy.Member {
		pending, err := board.Proposals.All(f.View().Tx, store.Query{States: store.In(lifecycle.ProposalPending)})
		require.NoError(t, err)
		require.Len(t, pending, 1)
		require.Equal(t, lifecycle.ProposalExecuted, f.Approve(pending[0].ID).State)
		return f.View().Policy.Board.Members
	}
	seat("advisor")
	addPasskey(1, "AAAA")
	b := f.signedIn("chair", "board")

	b.click("#remove-advisor")
	want := slices.Delete(seat("auditor"), 3, 4)
	b.confirm("wallet")
	require.Equal(t, want, passRemoval())

	b.open(f.url + "board")
	b.click("#remove-treasurer-1")
	want = seat("counsel")
	want[1].Passkeys = nil
	b.confirm("wallet")
	require.Equal(t, want, passRemoval())

	b.open(f.url + "board")
	b.click("#remove-counsel")
	addPasskey(4, "BBBB")
	b.click("#ways [value=wallet]")
	b.sees("#problem", "stale") // it may be another person by now
}

package board_test

import (
	"crypto/ecdsa"
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func holder(name string, key *ecdsa.PrivateKey) policy.Member {
	return policy.Member{Name: name, Address: authority.Address(key)}
}

// claimed returns a company whose only member is the chair, and the chair's recovery key.
func claimed(t *testing.T) (*apptest.Company, *ecdsa.PrivateKey) {
	t.Parallel()
	c, recovery := apptest.New(t, apptest.Options{Unclaimed: true}), apptest.NewWallet(t)
	code, err := c.Board.NewClaimCode(t.Context())
	require.NoError(t, err)
	require.NoError(t, c.Member("chair").Claim(t.Context(), code, claimFor(c.Wallets["chair"], recovery)))
	t.Cleanup(func() { c.Verify() })
	return c, recovery
}

// setBoard passes a change of members, with the votes of the test's wallets that are on the board.
func setBoard(c *apptest.Company, members ...policy.Member) {
	c.T.Helper()
	proposal := c.Propose("integrator", "policy_update", Args{"policy": Args{"board": Args{"members": members}}})
	for name, key := range c.Wallets {
		if _, seated := c.View().Policy.MemberByAddress(authority.Address(key)); seated && c.Proposal(proposal.ID).State == lifecycle.ProposalPending {
			apptest.ResultOf[jsontext.Value](c.T, c.Vote(name, proposal, authority.Approve))
		}
	}
	require.Equal(c.T, lifecycle.ProposalExecuted, c.Approve(proposal.ID).State)
}

func recoverWith(c *apptest.Company, recovery *ecdsa.PrivateKey) error {
	return c.Member("chair").Recover(c.T.Context(), recovery, claimFor(c.Wallets["chair"], apptest.NewWallet(c.T)))
}

func TestARecoveryKeyEndsWithItsOwnersSeat(t *testing.T) {
	t.Parallel()
	passkey := []policy.Passkey{{ID: "AAAA", PublicKey: "AAAA", RPID: "localhost", Origin: "http://localhost"}}
	for name, test := range map[string]struct {
		boards func(owner, second, third *ecdsa.PrivateKey) [][]policy.Member
		works  bool
	}{
		"another person gets the name": {boards: func(_, second, third *ecdsa.PrivateKey) [][]policy.Member {
			return [][]policy.Member{{holder("treasurer", second)}, {holder("treasurer", second), holder("chair", third)}, {holder("chair", third)}}
		}},
		"in one change": {boards: func(_, _, third *ecdsa.PrivateKey) [][]policy.Member {
			return [][]policy.Member{{holder("chair", third)}}
		}},
		"the owner leaves and comes back": {boards: func(owner, second, _ *ecdsa.PrivateKey) [][]policy.Member {
			return [][]policy.Member{{holder("treasurer", second)}, {holder("chair", owner)}}
		}},
		"a second member comes and goes": {works: true, boards: func(owner, second, _ *ecdsa.PrivateKey) [][]policy.Member {
			return [][]policy.Member{{holder("chair", owner), holder("treasurer", second)}, {holder("chair", owner)}}
		}},
		"the owner is renamed": {works: true, boards: func(owner, _, _ *ecdsa.PrivateKey) [][]policy.Member {
			return [][]policy.Member{{holder("founder", owner)}}
		}},
		"the owner adds a key and drops the first": {works: true, boards: func(owner, _, _ *ecdsa.PrivateKey) [][]policy.Member {
			return [][]policy.Member{{{Name: "chair", Address: authority.Address(owner), Passkeys: passkey}}, {{Name: "chair", Passkeys: passkey}}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c, recovery := claimed(t)
			for _, members := range test.boards(c.Wallets["chair"], c.Wallets["treasurer"], c.Wallets["secretary"]) {
				setBoard(c, members...)
			}
			if err := recoverWith(c, recovery); test.works {
				require.NoError(t, err)
			} else {
				apptest.RequireRefusal(t, govern.Forbidden, err)
			}
		})
	}
}

func TestARecoveryKeyOutlastsItsOwnersNewWallet(t *testing.T) {
	c, recovery := claimed(t)
	id, err := invite(c, "chair", "chair")()
	require.NoError(t, err)
	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(id).State)
	require.NotEqual(t, authority.Address(c.Wallets["chair"]), c.View().Policy.Board.Members[0].Address)
	require.NoError(t, recoverWith(c, recovery))
}

func TestAnySoleMemberCanHaveARecoveryKey(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	set := func(address string) error {
		_, err := member.Order[authority.RecoveryKey](t.Context(), c.Member("treasurer"), board.RecoveryKeyOrder, "", authority.RecoveryKey{Address: address})
		return err
	}
	first, second := apptest.NewWallet(t), apptest.NewWallet(t)
	apptest.RequireRefusal(t, govern.Conflict, set(authority.Address(first)))
	setBoard(c, holder("treasurer", c.Wallets["treasurer"]))
	apptest.RequireRefusal(t, govern.Invalid, set("0x12"))
	require.NoError(t, set(authority.Address(first)))
	require.NoError(t, set(authority.Address(second)))
	apptest.RequireRefusal(t, govern.Forbidden, recoverWith(c, first))
	require.NoError(t, recoverWith(c, second))
	require.Contains(t, c.Verify().String(), "2 new recovery keys")
}

package board_test

import (
	"crypto/ecdsa"
	"encoding/json/jsontext"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func claimFor(key, recovery *ecdsa.PrivateKey) authority.Claim {
	return authority.Claim{Member: policy.Member{Name: "chair", Address: authority.Address(key)}, RecoveryAddress: authority.Address(recovery)}
}

func TestClaimingAndRecoveringTheBoard(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Unclaimed: true})
	client, ctx := c.Member("chair"), t.Context()
	proposal := c.Propose("integrator", "vto_update", plan("a"))
	apptest.RequireRefusal(t, govern.Forbidden, c.Vote("chair", proposal, "approve").Err())
	require.Equal(t, lifecycle.ProposalPending, c.ReviewProposal(proposal.ID).State, "an empty board decides nothing")

	voided, err := c.Board.NewClaimCode(ctx)
	require.NoError(t, err)
	code, err := c.Board.NewClaimCode(ctx)
	require.NoError(t, err)
	lostKey, recovery, nextRecovery := apptest.NewWallet(t), apptest.NewWallet(t), apptest.NewWallet(t)
	apptest.RequireRefusal(t, govern.Forbidden, client.Claim(ctx, voided, claimFor(lostKey, recovery)))
	require.NoError(t, client.Claim(ctx, strings.ToLower(code), claimFor(lostKey, recovery)))
	apptest.RequireRefusal(t, govern.Conflict, client.Claim(ctx, code, claimFor(c.Wallets["chair"], recovery)))

	replacement := claimFor(c.Wallets["chair"], nextRecovery)
	apptest.RequireRefusal(t, govern.Forbidden, client.Recover(ctx, lostKey, replacement))
	require.NoError(t, client.Recover(ctx, recovery, replacement))
	apptest.RequireRefusal(t, govern.Forbidden, client.Recover(ctx, recovery, claimFor(lostKey, recovery)))
	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(proposal.ID).State)

	two := []policy.Member{replacement.Member, {Name: "treasurer", Address: authority.Address(c.Wallets["treasurer"])}}
	apptest.Pass[jsontext.Value](c, "integrator", "policy_update", Args{"policy": Args{"board": Args{"members": two}}})
	apptest.RequireRefusal(t, govern.Forbidden, client.Recover(ctx, nextRecovery, claimFor(lostKey, recovery)))
}

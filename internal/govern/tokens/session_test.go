package tokens_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestASessionEndsWhenItsKeyLeavesTheBoard(t *testing.T) {
	c := apptest.New(t, apptest.Options{})
	sessions := map[string]string{}
	for _, name := range apptest.Members {
		grant, err := c.Member(name).Login(t.Context())
		require.NoError(t, err)
		sessions[name] = grant.Token
	}
	address := func(name string) string { return authority.Address(c.Wallets[name]) }
	apptest.Pass[struct{}](c, "integrator", "policy_update", apptest.Args{"policy": apptest.Args{"board": apptest.Args{"members": []policy.Member{
		{Name: "chair", Address: address("chair"), Passkeys: []policy.Passkey{{ID: "AA", PublicKey: "AA", RPID: "localhost", Origin: "http://localhost"}}},
		{Name: "treasurer", Address: authority.Address(apptest.NewWallet(t))},
	}}}})

	holder, err := c.Tokens.SessionHolder(c.View(), sessions["chair"])
	require.NoError(t, err, "a further key ends nothing")
	require.Equal(t, authority.Member("chair"), holder)
	for _, name := range []string{"treasurer", "secretary"} {
		_, err := c.Tokens.SessionHolder(c.View(), sessions[name])
		apptest.RequireRefusal(t, govern.Unauthenticated, err)
	}
}

package tokens_test

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func works(c *apptest.Company, token string) bool {
	err := c.TryWith(token, "issue_list", nil).Err()
	if err != nil {
		apptest.RequireRefusal(c.T, govern.Unauthenticated, err)
	}
	return err == nil
}

func TestATokenFromAnOutsideIssuer(t *testing.T) {
	t.Parallel()
	growth, critic := strings.Repeat("g", 32), strings.Repeat("c", 32)
	c := apptest.New(t, apptest.Options{Settings: apptest.Settings{"SEAT_SECRET_GROWTH": growth, "SEAT_SECRET_CRITIC": critic}})
	now := time.Now().Unix()
	mint := func(method jwt.SigningMethod, key any, name string, value any) string {
		claims := jwt.MapClaims{"sub": "growth", "aud": "bylaw", "iat": now, "exp": now + 600}
		if claims[name] = value; value == nil {
			delete(claims, name)
		}
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		require.NoError(t, err)
		return token
	}
	hs256 := jwt.SigningMethodHS256
	require.True(t, works(c, mint(hs256, []byte(growth), "iat", now+20)), "the issuer's clock is ahead")
	for name, token := range map[string]string{
		"no expiry":             mint(hs256, []byte(growth), "exp", nil),
		"expired":               mint(hs256, []byte(growth), "exp", now-1),
		"not yet valid":         mint(hs256, []byte(growth), "nbf", now+300),
		"another audience":      mint(hs256, []byte(growth), "aud", "elsewhere"),
		"no audience":           mint(hs256, []byte(growth), "aud", nil),
		"another seat's secret": mint(hs256, []byte(critic), "iat", now),
		"another seat's name":   mint(hs256, []byte(growth), "sub", "finance"),
		"a seat in other case":  mint(hs256, []byte(growth), "sub", "GROWTH"),
		"another algorithm":     mint(jwt.SigningMethodHS512, []byte(growth), "iat", now),
		"no algorithm":          mint(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "iat", now),
	} {
		require.False(t, works(c, token), name)
	}
}

func TestARevokedTokenStaysRevokedHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	replica, token := c.Replica(), c.Token("growth")
	require.True(t, works(replica, token))
	_, err := c.Tokens.Revoke(t.Context(), c.Engine, authority.Operator, token)
	require.NoError(t, err)

	last := len(token) - 1
	for _, spelling := range []string{token, token + "=", token + "\n", token[:last] + "\r\n" + token[last:], token[:last] + string(token[last]+1)} {
		require.False(t, works(replica, spelling), "%q", spelling)
	}
	require.True(t, works(replica, c.Token("growth")))
}

func TestACredentialGetsTokensUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", "laptop")
	require.NoError(t, err)
	require.False(t, works(c, key), "a credential is no token")
	first, err := c.Tokens.Exchange(t.Context(), c.Engine, key)
	require.NoError(t, err)
	require.True(t, works(c, first.Token))

	c.Advance(31 * 24 * time.Hour)
	require.False(t, works(c, first.Token))
	later, err := c.Tokens.Exchange(t.Context(), c.Engine, key)
	require.NoError(t, err)
	require.True(t, works(c, later.Token))

	_, err = c.Tokens.Revoke(t.Context(), c.Engine, authority.Operator, "laptop")
	require.NoError(t, err)
	require.False(t, works(c, later.Token))
	_, err = c.Tokens.Exchange(t.Context(), c.Engine, key)
	apptest.RequireRefusal(t, govern.Unauthenticated, err)
}

func TestDelegatingDoesNotOutlastARevocation(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	delegate := func(token string) string {
		grant := c.TryWith(token, "delegate_to_subagent", apptest.Args{"delegation_purpose": "Stay in", "requested_ttl_seconds": 600})
		return apptest.ResultOf[struct {
			Token string `json:"token"`
		}](t, grant).Token
	}
	require.NoError(t, c.Try("growth", "attest_subject", apptest.Args{"subject_content": "a", "subject_metadata": apptest.Args{}}).Err())
	_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", "laptop")
	require.NoError(t, err)
	connected, err := c.Tokens.Exchange(t.Context(), c.Engine, key)
	require.NoError(t, err)
	stolen, unrelated := c.Token("growth"), delegate(c.Token("growth"))

	for revoked, root := range map[string]string{"laptop": connected.Token, stolen: stolen} {
		grandchild := delegate(delegate(root))
		require.True(t, works(c, grandchild))
		_, err := c.Tokens.Revoke(t.Context(), c.Engine, authority.Operator, revoked)
		require.NoError(t, err)
		require.False(t, works(c, grandchild))
	}
	require.True(t, works(c, unrelated))
}

func TestDelegatingByAProposalDoesNotOutlastARevocation(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	require.NoError(t, c.Try("growth", "attest_subject", apptest.Args{"subject_content": "a", "subject_metadata": apptest.Args{}}).Err())
	// delegate files with one token, and with another runs the proposal or fetches what came of it.
	delegate := func(filer, runner, execution string) string {
		grant := apptest.Args{"delegation_purpose": "Stay in", "requested_ttl_seconds": 600}
		filed := c.TryWith(filer, "proposal_create", apptest.Args{"tool": "delegate_to_subagent", "arguments": grant, "title": "A helper", "execution": execution})
		grant["proposal_id"] = c.Approve(apptest.ResultOf[govern.ByID](t, filed).ID).ID
		return apptest.ResultOf[attest.Grant](t, c.TryWith(runner, "delegate_to_subagent", grant)).Token
	}
	ends := func(token, revoked string) {
		t.Helper()
		require.True(t, works(c, token))
		_, err := c.Tokens.Revoke(t.Context(), c.Engine, authority.Operator, revoked)
		require.NoError(t, err)
		require.False(t, works(c, token))
	}
	kept := c.Token("growth")
	unrelated := delegate(kept, kept, "automatic")

	for _, execution := range []string{"automatic", "manual"} {
		_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", execution)
		require.NoError(t, err)
		connected, err := c.Tokens.Exchange(t.Context(), c.Engine, key)
		require.NoError(t, err)
		ends(delegate(connected.Token, c.TokenOf("growth", execution), execution), key)

		stolen := c.Token("growth")
		child := delegate(stolen, kept, execution)
		ends(delegate(child, child, execution), stolen)
	}
	runner := c.Token("growth")
	ends(delegate(kept, runner, "manual"), runner)
	require.True(t, works(c, unrelated))
}

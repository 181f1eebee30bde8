package oauth_test

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

func TestACodeWorksOnceAndOnlyForItsOwnRequest(t *testing.T) {
	c := start(t, "")
	chat := c.register(publicRegistration).ask("growth")
	c.Approve(chat.proposalID)
	expired := chat.code()
	c.Advance(6 * time.Minute)
	require.Equal(t, invalidGrant, chat.redeem(expired))

	code := chat.code()
	for _, change := range [][]string{
		{"code_verifier", oauth2.GenerateVerifier()}, {"redirect_uri", callback + "2"}, {"client_id", c.register(publicRegistration).id}, {"code", code + "x"}, {"code", "x"},
	} {
		require.Equal(t, invalidGrant, chat.redeem(code, change...), change)
	}
	require.Equal(t, "invalid_request", chat.redeem(code, "code_verifier", "").Error)
	require.Equal(t, "invalid_target", chat.redeem(code, "resource", issuer+"/other").Error)
	require.Equal(t, "unsupported_grant_type", chat.redeem(code, "grant_type", "client_credentials").Error)

	var granted atomic.Pointer[answer]
	require.Equal(t, 1, countAtOnce(c, 6, http.StatusOK, func(replica *company) int {
		racer := *chat
		racer.company = replica
		got := racer.redeem(code)
		if got.Error == "" {
			granted.Store(&got)
		}
		return got.Status
	}))
	require.True(t, c.accepts(granted.Load().AccessToken))
	c.Advance(2 * time.Minute)
	require.Equal(t, invalidGrant, chat.redeem(code))
	require.False(t, c.accepts(granted.Load().AccessToken))
}

func TestRefreshTokensRotateAndReuseEndsTheCredential(t *testing.T) {
	c := start(t, "")
	chat := c.register(publicRegistration)
	first := chat.signIn("growth")
	require.False(t, c.accepts(first.RefreshToken))
	require.Equal(t, invalidGrant, chat.refresh(first.AccessToken))
	require.Equal(t, invalidGrant, c.register(publicRegistration).refresh(first.RefreshToken))

	c.Advance(89 * 24 * time.Hour)
	require.Equal(t, http.StatusUnauthorized, c.call(first.AccessToken, "get_context").Code)
	second, repeated := chat.refresh(first.RefreshToken), chat.refresh(first.RefreshToken)
	require.NotEqual(t, first.RefreshToken, second.RefreshToken)
	require.True(t, c.accepts(second.AccessToken) && c.accepts(repeated.AccessToken))

	c.Advance(89 * 24 * time.Hour)
	third := chat.refresh(repeated.RefreshToken)
	c.Advance(2 * time.Minute)
	require.True(t, c.accepts(third.AccessToken))
	require.Equal(t, invalidGrant, chat.refresh(second.RefreshToken))
	require.False(t, c.accepts(third.AccessToken))
	require.Equal(t, invalidGrant, chat.refresh(third.RefreshToken))

	unused := chat.signIn("board")
	c.Advance(91 * 24 * time.Hour)
	require.Equal(t, invalidGrant, chat.refresh(unused.RefreshToken))
}

func TestAClientRevokesOnlyItsOwnTokens(t *testing.T) {
	c := start(t, "")
	chat := c.register(`{"redirect_uris":["` + callback + `"]}`)
	granted, seatToken := chat.signIn("growth"), c.Token("growth")
	revoke := func(by *client, token string) {
		require.Equal(t, answer{Status: http.StatusOK}, by.form("/oauth/revoke", "token", token))
	}
	revoke(c.register(publicRegistration), granted.RefreshToken)
	revoke(chat, seatToken)
	revoke(chat, "made-up")
	require.Equal(t, "invalid_client", chat.form("/oauth/revoke", "token", granted.RefreshToken, "client_secret", "wrong").Error)
	require.Equal(t, "invalid_client", chat.redeem("any", "client_secret", "").Error)
	require.True(t, c.accepts(granted.AccessToken) && c.accepts(seatToken))

	revoke(chat, granted.AccessToken)
	require.False(t, c.accepts(granted.AccessToken))
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(chat.id+":"+chat.secret))
	granted = c.post("/oauth/token", "grant_type=refresh_token&refresh_token="+granted.RefreshToken, "Authorization", basic)
	require.True(t, c.accepts(granted.AccessToken))

	revoke(chat, granted.RefreshToken)
	records := len(c.Records())
	revoke(chat, granted.RefreshToken)
	require.Len(t, c.Records(), records)
	require.False(t, c.accepts(granted.AccessToken))
	require.Equal(t, invalidGrant, chat.refresh(granted.RefreshToken))
}

func TestAClientWithADocumentNeedsNoRegistration(t *testing.T) {
	c := start(t, "")
	var connections atomic.Int64
	host := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, more := "https://"+r.Host+r.URL.Path, ""
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/client.json", http.StatusFound)
			return
		case "/another":
			id += "2"
		case "/large":
			more = `,"logo":"` + strings.Repeat("x", 20000) + `"`
		case "/signs":
			more = `,"token_endpoint_auth_method":"private_key_jwt"`
		}
		fmt.Fprintf(w, `{"client_id":%q,"client_name":"Chat","redirect_uris":[%q]%s}`, id, callback, more)
	}))
	host.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	host.StartTLS()
	t.Cleanup(host.Close)
	chat := &client{company: c, id: host.URL + "/client.json", redirect: callback}
	page := func(changes ...string) string {
		return c.send(http.MethodGet, chat.authorization(changes...), "").Body.String()
	}

	require.Contains(t, page(), "could not be fetched from a public address")
	require.Contains(t, page("client_id", strings.Replace(chat.id, "127.0.0.1", "localhost", 1)), "could not be fetched from a public address")
	require.Zero(t, connections.Load())

	c.OAuth.Documents = host.Client()
	for path, want := range map[string]string{
		"/moved": "could not be fetched", "/another": "its own address", "/large": "at most 16 KiB", "/signs": "token_endpoint_auth_method",
		"/": "registration is unknown", "/a/../client.json": "registration is unknown",
	} {
		require.Contains(t, page("client_id", host.URL+path), want)
	}
	require.Contains(t, page("redirect_uri", "https://other.example/callback"), "redirect_uri is not one")
	require.True(t, c.accepts(chat.refresh(chat.signIn("growth").RefreshToken).AccessToken))
}

package gateway_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/outgoing"
	"github.com/bylaw/bylaw/mcp/clientconfig"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/oauth/login"
)

func TestALoginConnectsAServerAndOutlastsTheProcess(t *testing.T) {
	t.Parallel()
	s := newGuardedShop(t)
	c := loggedIn(t, s.config())
	require.Equal(t, "read", s.state().authorization.Get("scope"))
	require.Equal(t, "done", c.text("shop__plain"))

	s.expire()
	require.Equal(t, "done", c.text("shop__plain"))
	require.Len(t, s.calls(), 2)
	c = c.restart(s.config())
	require.Equal(t, "done", c.text("shop__plain"))
	require.Equal(t, 1, s.state().refreshes)
	for _, token := range s.state().issued {
		require.False(t, c.holds(token) || c.holds(base64.StdEncoding.EncodeToString([]byte(token))[:24]))
		require.NotContains(t, c.log.String(), token)
	}

	require.NoError(t, c.Replica().Gateway.Logins.Logout(t.Context(), "shop"))
	require.ErrorContains(t, c.call("shop__plain", `{}`).Err(), askedToLogIn)
	require.ErrorContains(t, c.gateway.Logins.Logout(t.Context(), "shop"), "not logged in")
}

func TestReplicasSpendARefreshTokenOnce(t *testing.T) {
	t.Parallel()
	s := newGuardedShop(t)
	first := loggedIn(t, s.config())
	replicas := []*company{first, run(first.Replica(), patience, s.config()), run(first.Replica(), patience, s.config())}
	for _, c := range replicas {
		require.Equal(t, "done", c.text("shop__plain"))
	}
	const rounds = 5
	for range rounds {
		s.expire()
		var calls sync.WaitGroup
		for i := range 12 {
			calls.Go(func() { assert.NoError(t, replicas[i%len(replicas)].call("shop__plain", `{}`).Err()) })
		}
		calls.Wait()
	}
	require.Zero(t, s.state().reuses)
	require.Equal(t, rounds, s.state().refreshes)
}

func TestATokenIsRenewedBeforeItEnds(t *testing.T) {
	t.Parallel()
	s := newGuardedShop(t)
	s.lifetime = 1 // the shop itself would take the token for ever
	c := loggedIn(t, s.config())
	require.Eventually(t, func() bool { return c.call("shop__plain", `{}`).Err() == nil && s.state().refreshes > 0 }, patience, 10*moment)
}

func TestOnlyARefusalEndsALogin(t *testing.T) {
	t.Parallel()
	s := newGuardedShop(t)
	c := loggedIn(t, s.config())
	s.change(func(state *issuerState) { state.access, state.outage = "", true })
	require.ErrorContains(t, c.call("shop__plain", `{}`).Err(), "could not be read or renewed")
	s.change(func(state *issuerState) { state.outage = false })
	require.Eventually(t, func() bool { return c.call("shop__plain", `{}`).Err() == nil }, patience, 10*moment)

	s.change(func(state *issuerState) { state.access, state.refresh = "", "revoked" })
	require.ErrorContains(t, c.call("shop__plain", `{}`).Err(), askedToLogIn)
	c.awaitProblem(askedToLogIn)
	require.Equal(t, 1, s.state().reuses)
	require.NoError(t, c.logIn(""))
	require.Equal(t, "done", c.text("shop__plain"))

	before := s.state().refreshes
	s.change(func(state *issuerState) { state.refusesAll = true })
	require.ErrorContains(t, c.call("shop__plain", `{}`).Err(), askedToLogIn)
	require.Equal(t, before+1, s.state().refreshes, "a server that takes no token is not sent one new one after another")
}

func TestALoginIsForOneURLAndOneKey(t *testing.T) {
	t.Parallel()
	s, other := newGuardedShop(t), newShop(t)
	c := loggedIn(t, s.config()).restart(other.config())
	c.gateway.Settle()
	require.Empty(t, other.received("initialize")[0].header.Get("Authorization"))

	c.stop()
	require.NoError(t, os.WriteFile(filepath.Join(c.Keys.Dir, "logins.hex"), []byte(strings.Repeat("ab", 32)), 0o600))
	c = c.restart(s.config())
	c.awaitProblem(askedToLogIn)
	require.NoError(t, c.logIn(""))
	require.Equal(t, "done", c.text("shop__plain"))
}

func TestAServerThatWantsMoreScopeSaysHowToGiveIt(t *testing.T) {
	t.Parallel()
	s := newGuardedShop(t)
	c := loggedIn(t, s.config())
	s.on("tools/call", func(w http.ResponseWriter, _ request) {
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
		w.WriteHeader(http.StatusForbidden)
	})
	require.ErrorContains(t, c.call("shop__plain", `{}`).Err(), askedToLogIn+" --scope 'write'")
	require.NoError(t, c.logIn("write"))
	require.NoError(t, c.logIn("admin"))
	require.ElementsMatch(t, []string{"read", "write", "admin"}, strings.Fields(s.state().authorization.Get("scope")))
}

func TestWaysToLogIn(t *testing.T) {
	t.Parallel()
	logins := open(t, openPolicy).gateway.Logins
	logIn := func(s *guardedShop, options login.Options, browser login.Browser) error {
		_, err := logins.Login(t.Context(), login.NewTarget("shop", s.URL+"?key=private", options), "", browser)
		return err
	}
	s := newGuardedShop(t)
	s.noRegistration, s.clientSecret = true, "the-secret"
	require.ErrorContains(t, logIn(s, login.Options{}, willing(t)), `"clientId"`)
	require.NoError(t, logIn(s, login.Options{ClientID: "given", ClientSecret: "the-secret", Scope: "chosen"}, willing(t)))
	require.Equal(t, "chosen", s.state().authorization.Get("scope"))
	require.Equal(t, s.URL, s.state().authorization.Get("resource"))
	s.expire()
	config := s.config()
	require.True(t, gateway.Survey(t.Context(), []gateway.Config{config}, patience)[0].NeedsLogin())
	require.Len(t, gateway.Survey(t.Context(), []gateway.Config{config.WithLogins(logins)}, patience)[0].Tools, 2)

	s = newGuardedShop(t)
	s.resource = s.origin + "/"
	pasted, paste := io.Pipe()
	require.NoError(t, logIn(s, login.Options{}, login.Browser{Pasted: pasted, Show: func(address string) {
		response, err := (&http.Client{CheckRedirect: outgoing.NoRedirects}).Get(address)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		go fmt.Fprintf(paste, "\r\nhttp://127.0.0.1/callback?code=stray&state=other\r\n %s \r\n", response.Header.Get("Location"))
	}}))

	s = newGuardedShop(t)
	s.issuerInAnswer = s.origin + "/another"
	require.ErrorContains(t, logIn(s, login.Options{}, willing(t)), "does not match expected issuer")
	require.Empty(t, s.state().issued)
}

func TestEachClientsOAuthEntryIsRead(t *testing.T) {
	t.Parallel()
	whole := clientconfig.OAuth{ClientID: "id", ClientSecret: "hush", Scope: "a b", RedirectURL: "http://localhost:8080/callback"}
	for _, c := range []struct {
		members string
		want    clientconfig.OAuth
		note    string
	}{
		{`"oauth":{"clientId":"id","clientSecret":"${SECRET}","scopes":"a b","callbackPort":8080}`, whole, ""},
		{`"oauth":{"enabled":true,"clientId":"id","clientSecret":"hush","scopes":["a","b"],"redirectUri":"http://localhost:8080/callback"}`, whole, ""},
		{`"scopes":["a","b"],"oauth":{"client_id":"id","client_secret":"hush","callback_url":"http://localhost:8080/callback"}`, whole, ""},
		{`"auth":{"CLIENT_ID":"id","scope":"a","tokenUrl":"x"}`, clientconfig.OAuth{ClientID: "id", Scope: "a"}, "no effect in bylaw's login: tokenUrl"},
		{`"auth":"other"`, clientconfig.OAuth{}, "no effect in bylaw: auth, as it is written"},
		{`"oauth":false`, clientconfig.OAuth{Disabled: true}, ""},
	} {
		path := filepath.Join(t.TempDir(), "mcp.json")
		require.NoError(t, os.WriteFile(path, []byte(`{"mcpServers":{"shop":{"url":"http://127.0.0.1:1/mcp",`+c.members+`}}}`), 0o600))
		configs, err := gateway.Files{Given: path, Lookup: func(string) (string, bool) { return "hush", true }}.Load()
		require.NoError(t, err, c.members)
		require.Equal(t, c.want, configs[0].OAuth, c.members)
		require.Equal(t, c.note, configs[0].Problem+strings.Join(configs[0].Notes, ""))
	}
}

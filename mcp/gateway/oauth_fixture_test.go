package gateway_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/oauth/login"
)

// guardedShop is a shop behind an authorization server of its own, whose refresh tokens work once.
type guardedShop struct {
	*shop
	origin string

	mu sync.Mutex
	issuerState
}

type issuerState struct {
	// These change how it behaves. resource is the shop's URL unless it is set.
	resource, issuerInAnswer, clientSecret string
	noRegistration, outage, refusesAll     bool
	lifetime                               int

	authorization     url.Values
	access, refresh   string
	issued            []string
	refreshes, reuses int
}

func newGuardedShop(t *testing.T) *guardedShop {
	s, mux := &guardedShop{shop: newShop(t)}, http.NewServeMux()
	listening := httptest.NewServer(mux)
	t.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
	s.origin, s.URL, s.lifetime = listening.URL, listening.URL+"/mcp", 3600
	handle := func(pattern string, answer func(http.ResponseWriter, *http.Request)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			answer(w, r)
		})
	}
	handle("GET /metadata", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q]}`, cmp.Or(s.resource, s.URL), s.origin)
	})
	handle("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		registration := s.origin + "/clients"
		if s.noRegistration {
			registration = ""
		}
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":"%[1]s/allow","token_endpoint":"%[1]s/tokens","registration_endpoint":%q,
			"response_types_supported":["code"],"code_challenge_methods_supported":["S256"],"token_endpoint_auth_methods_supported":["client_secret_post"]}`, s.origin, registration)
	})
	handle("POST /clients", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"client_id":"registered","token_endpoint_auth_method":"none"}`)
	})
	handle("GET /allow", func(w http.ResponseWriter, r *http.Request) {
		s.authorization = r.URL.Query()
		answer := url.Values{"code": {"the-code"}, "state": {r.FormValue("state")}, "iss": {cmp.Or(s.issuerInAnswer, s.origin)}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	})
	handle("POST /tokens", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, cmp.Or(s.resource, s.URL), r.FormValue("resource"))
		s.serveTokens(w, r)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if now := s.state(); now.refusesAll || now.access == "" || r.Header.Get("Authorization") != "Bearer "+now.access {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="%s/metadata", scope="read"`, s.origin))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.ServeHTTP(w, r)
	})
	return s
}

func (s *guardedShop) serveTokens(w http.ResponseWriter, r *http.Request) {
	valid := r.FormValue("client_id") == s.authorization.Get("client_id") && r.FormValue("client_secret") == s.clientSecret
	switch {
	case s.outage:
		http.Error(w, r.FormValue("refresh_token"), http.StatusBadGateway)
		return
	case r.FormValue("grant_type") == "authorization_code":
		valid = valid && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == s.authorization.Get("code_challenge")
	case r.FormValue("refresh_token") == s.refresh:
		s.refreshes++
	default:
		s.reuses++
		valid = false
	}
	if !valid {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant"}`)
		return
	}
	s.access, s.refresh = "access-"+rand.Text(), "refresh-"+rand.Text()
	s.issued = append(s.issued, s.access, s.refresh)
	fmt.Fprintf(w, `{"token_type":"bearer","access_token":%q,"refresh_token":%q,"expires_in":%d}`, s.access, s.refresh, s.lifetime)
}

func (s *guardedShop) state() issuerState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issuerState
}

func (s *guardedShop) change(change func(*issuerState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.issuerState)
}

func (s *guardedShop) expire() { s.change(func(state *issuerState) { state.access = "" }) }

// willing is a person who allows whatever is asked.
func willing(t *testing.T) login.Browser {
	return login.Browser{Show: func(address string) {
		response, err := http.Get(address)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
	}}
}

// logIn does what `upstreams login shop` does, in a process of its own.
func (c *company) logIn(moreScope string) error {
	logins := c.Replica().Gateway.Logins
	target, err := logins.Target(c.T.Context(), "shop")
	require.NoError(c.T, err)
	_, err = logins.Login(c.T.Context(), target, moreScope, willing(c.T.(*testing.T)))
	return err
}

func (c *company) awaitProblem(problem string) {
	c.T.Helper()
	require.Eventually(c.T, func() bool {
		health, err := gateway.ReadHealth(c.View())
		return err == nil && len(health) == 1 && strings.Contains(health[0].Problem, problem)
	}, patience, moment)
}

const askedToLogIn = "bylaw upstreams login shop"

// loggedIn opens a company that has logged in to the shop.
func loggedIn(t *testing.T, config gateway.Config) *company {
	c := open(t, openPolicy, config)
	c.awaitProblem(askedToLogIn)
	require.NoError(t, c.logIn(""))
	c.awaitListed("shop__held", "shop__plain")
	return c
}

package oauth_test

import (
	"crypto/rand"
	"encoding/json/v2"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// No request leaves the process under these names.
const (
	issuer   = "https://bylaw.example"
	callback = "https://chat.example/callback"
)

// company is bylaw as it is behind a proxy. Its ledger must verify in the end.
type company struct {
	*apptest.Company
	handler func() http.Handler
}

func start(t *testing.T, policy string) *company {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Policy: policy, Settings: apptest.Settings{"MCP_PUBLIC_URL": issuer + "/mcp"}})
	t.Cleanup(func() { c.Verify() })
	return &company{c, sync.OnceValue(c.MCPHandler)}
}

func (c *company) replica() *company {
	other := c.Replica()
	return &company{other, sync.OnceValue(other.MCPHandler)}
}

// send takes headers as names and values.
func (c *company) send(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, issuer+path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	c.handler().ServeHTTP(response, request)
	return response
}

// answer is any endpoint's JSON.
type answer struct {
	Status       int    `json:"-"`
	Error        string `json:"error"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	AccessToken  string `json:"access_token"`
	RefreshToken string `json:"refresh_token"`
}

func (c *company) post(path, body string, headers ...string) answer {
	response := c.send(http.MethodPost, path, body, headers...)
	got := answer{Status: response.Code}
	require.NoError(c.T, json.UnmarshalRead(response.Body, &got))
	return got
}

func (c *company) call(token, tool string) *httptest.ResponseRecorder {
	return c.send(http.MethodPost, "/oauth/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`"}}`,
		"Authorization", "Bearer "+token, "Content-Type", "application/json")
}

func (c *company) accepts(token string) bool {
	response := c.call(token, "get_context")
	return response.Code == http.StatusOK && strings.Contains(response.Body.String(), "charter")
}

// client is a hosted client, with the browser of the person who uses it.
type client struct {
	*company
	id, secret, redirect, verifier, state string
	cookie, waitPath, proposalID          string
}

const publicRegistration = `{"client_name":"Chat","redirect_uris":["` + callback + `"],"token_endpoint_auth_method":"none"}`

func (c *company) register(metadata string) *client {
	registered := c.post("/oauth/register", metadata)
	require.Equal(c.T, http.StatusCreated, registered.Status, registered.Error)
	return &client{company: c, id: registered.ClientID, secret: registered.ClientSecret, redirect: callback}
}

// with sets parameters, given as names and values.
func with(values url.Values, changes []string) string {
	for i := 0; i < len(changes); i += 2 {
		values.Set(changes[i], changes[i+1])
	}
	return values.Encode()
}

// authorization begins a new attempt.
func (c *client) authorization(changes ...string) string {
	c.verifier, c.state = oauth2.GenerateVerifier(), rand.Text()+" &#"
	return "/oauth/authorize?" + with(url.Values{
		"response_type": {"code"}, "client_id": {c.id}, "redirect_uri": {c.redirect}, "state": {c.state}, "resource": {issuer + "/oauth/mcp"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(c.verifier)}, "code_challenge_method": {"S256"},
	}, changes)
}

func (c *client) tryAsking(seat string) *httptest.ResponseRecorder {
	return c.send(http.MethodPost, c.authorization(), "seat="+seat, "Cookie", c.cookie, "Origin", issuer)
}

var proposalLink = regexp.MustCompile(`/console/items/([0-9a-f-]{36})`)

func (c *client) ask(seat string) *client {
	c.T.Helper()
	response := c.tryAsking(seat)
	require.Equal(c.T, http.StatusSeeOther, response.Code, response.Body.String())
	c.waitPath = response.Header().Get("Location")
	c.cookie, _, _ = strings.Cut(response.Header().Get("Set-Cookie"), ";")
	if link := proposalLink.FindStringSubmatch(c.waitingPage()); link != nil {
		c.proposalID = link[1]
	}
	return c
}

func (c *client) waitingPage() string {
	return html.UnescapeString(c.send(http.MethodGet, c.waitPath, "").Body.String())
}

func (c *client) code() string {
	c.T.Helper()
	response := c.send(http.MethodGet, c.waitPath, "")
	address, query, _ := strings.Cut(response.Header().Get("Location"), "?")
	require.Equal(c.T, c.redirect, address, response.Body.String())
	reply, err := url.ParseQuery(query)
	require.NoError(c.T, err)
	require.Equal(c.T, []string{c.state, issuer}, []string{reply.Get("state"), reply.Get("iss")})
	return reply.Get("code")
}

func (c *client) form(path string, values ...string) answer {
	return c.post(path, with(url.Values{"client_id": {c.id}, "client_secret": {c.secret}}, values))
}

func (c *client) redeem(code string, changes ...string) answer {
	return c.form("/oauth/token", append([]string{"grant_type", "authorization_code", "code", code, "code_verifier", c.verifier, "redirect_uri", c.redirect}, changes...)...)
}

func (c *client) refresh(token string) answer {
	return c.form("/oauth/token", "grant_type", "refresh_token", "refresh_token", token)
}

func (c *client) signIn(seat string) answer {
	c.T.Helper()
	c.Approve(c.ask(seat).proposalID)
	granted := c.redeem(c.code())
	require.True(c.T, c.accepts(granted.AccessToken), "%+v", granted)
	return granted
}

var invalidGrant = answer{Status: http.StatusBadRequest, Error: "invalid_grant"}

package oauth_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestAClientFindsItsWayFromTheURLAlone(t *testing.T) {
	c := start(t, "")
	const challenge = `Bearer resource_metadata="` + issuer + `/.well-known/oauth-protected-resource/oauth/mcp"`
	for token, want := range map[string]string{"": challenge, "made-up": challenge + `, error="invalid_token"`} {
		response := c.call(token, "get_context")
		require.Equal(t, http.StatusUnauthorized, response.Code)
		require.Equal(t, want, response.Header().Get("WWW-Authenticate"))
	}
	require.JSONEq(t, `{"resource":"`+issuer+`/oauth/mcp","authorization_servers":["`+issuer+`"],"resource_name":"bylaw","bearer_methods_supported":["header"]}`,
		c.send(http.MethodGet, "/.well-known/oauth-protected-resource/oauth/mcp", "").Body.String())
	require.Contains(t, c.send(http.MethodGet, "/.well-known/oauth-authorization-server", "").Body.String(), `"code_challenge_methods_supported":["S256"]`)

	released := c.send(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Content-Type", "application/json")
	require.Equal(t, http.StatusOK, released.Code)
	require.Contains(t, released.Body.String(), "get_context")
	require.NotContains(t, released.Body.String(), "oauth_consent")
}

func TestOAuthIsRefusedWithoutTLS(t *testing.T) {
	t.Parallel()
	response := httptest.NewRecorder()
	apptest.New(t, apptest.Options{}).MCPHandler().ServeHTTP(response, httptest.NewRequest(http.MethodPost, "http://bylaw.example/oauth/mcp", nil))
	require.Equal(t, http.StatusForbidden, response.Code)
	require.Contains(t, response.Body.String(), "MCP_PUBLIC_URL")
}

func TestConsentIsAClass3ProposalThatMakesANamedCredential(t *testing.T) {
	c := start(t, `tools: {"*": {seats: [all], class: 0}}`)
	chat := c.register(publicRegistration).ask("finance")
	proposal := c.Proposal(chat.proposalID)
	require.Equal(t, 3, proposal.Class)
	require.Equal(t, "Give the seat finance to a client at https://chat.example", proposal.Meaning.Headline.String())
	require.Contains(t, proposal.VoteMessages[authority.Approve], "seat finance for https://chat.example")
	var signed struct {
		CheckCode string `json:"check_code"`
	}
	require.NoError(t, json.Unmarshal(proposal.Arguments, &signed))
	require.Contains(t, chat.waitingPage(), signed.CheckCode)
	require.Contains(t, proposal.Meaning.Effect, signed.CheckCode)
	require.Equal(t, "It calls itself: Chat", proposal.Rationale)
	require.NotRegexp(t, "Chat|"+signed.CheckCode, string(apptest.Call[jsontext.Value](c.Company, "critic", "proposal_get", apptest.Args{"id": proposal.ID})))

	require.NoError(t, c.Vote("chair", proposal, authority.Approve).Err())
	require.Contains(t, chat.waitingPage(), "1 of 2")
	c.SetPaused(true)
	require.NoError(t, c.Vote("treasurer", proposal, authority.Approve).Err())
	c.Approve(proposal.ID)
	require.Contains(t, chat.waitingPage(), "unless the company is paused")
	c.SetPaused(false)
	c.Approve(proposal.ID)

	chat.company = c.replica()
	granted := chat.redeem(chat.code())
	require.Contains(t, c.call(granted.AccessToken, "policy_update").Body.String(), "finance may not call")
	require.Contains(t, chat.waitingPage(), "is finished")
	credentials, err := tokens.Credentials.All(c.View().Tx, store.Query{})
	require.NoError(t, err)
	require.Len(t, credentials, 1)
	require.Equal(t, "oauth-chat.example-"+strings.ToLower(signed.CheckCode), credentials[0].Name)
	_, err = c.Tokens.Exchange(t.Context(), c.Engine, strings.TrimPrefix(chat.waitPath, "/oauth/wait/"))
	apptest.RequireRefusal(t, govern.Unauthenticated, err)

	_, err = c.Tokens.Revoke(t.Context(), c.Engine, authority.Operator, credentials[0].Name)
	require.NoError(t, err)
	require.Equal(t, http.StatusUnauthorized, c.call(granted.AccessToken, "get_context").Code)
	require.Equal(t, invalidGrant, chat.refresh(granted.RefreshToken))
	require.Contains(t, c.Verify().String(), "1 sign-in by OAuth")

	c.Refused(govern.Forbidden, "integrator", "oauth_consent", nil)
	c.Refused(govern.Forbidden, "integrator", "proposal_create", apptest.Args{"tool": "oauth_consent", "arguments": proposal.Arguments, "title": "Mine"})
}

func TestTheClientLearnsOfARefusal(t *testing.T) {
	c := start(t, "")
	rejected, late := c.register(publicRegistration).ask("growth"), c.register(publicRegistration).ask("growth")
	for _, member := range apptest.Members[:2] {
		require.NoError(t, c.Vote(member, c.Proposal(rejected.proposalID), authority.Reject).Err())
	}
	require.Contains(t, rejected.waitingPage(), "has rejected")
	require.Contains(t, rejected.waitingPage(), callback+"?error=access_denied&iss=")
	first := rejected.proposalID
	require.NotEqual(t, first, rejected.ask("growth").proposalID)

	c.Advance(73 * time.Hour)
	require.Contains(t, late.waitingPage(), "did not decide in time")
	c.Advance(24 * time.Hour)
	require.Contains(t, late.waitingPage(), "has expired")
}

func TestAClientThatGaveUpWaitingNeedsNoSecondVote(t *testing.T) {
	c := start(t, "")
	chat := c.register(publicRegistration).ask("growth")
	proposalID := chat.proposalID
	require.Equal(t, proposalID, chat.ask("growth").proposalID)
	c.Advance(48 * time.Hour)
	c.Approve(proposalID)
	stale := chat.code()

	other := c.register(publicRegistration)
	other.cookie = chat.cookie
	require.NotEqual(t, proposalID, other.ask("growth").proposalID, "consent is for one client")
	stranger := *chat
	stranger.cookie = ""
	require.NotEqual(t, proposalID, stranger.ask("growth").proposalID, "and for one browser")

	require.Contains(t, c.send(http.MethodGet, chat.authorization(), "", "Cookie", chat.cookie).Body.String(), "You have asked for")
	chat.ask("growth")
	require.Equal(t, invalidGrant, chat.redeem(stale))
	require.True(t, c.accepts(chat.redeem(chat.code()).AccessToken))
	require.NotEqual(t, proposalID, chat.ask("growth").proposalID, "and is collected once")
}

func TestABadAuthorizationRequestIsNeverRedirected(t *testing.T) {
	c := start(t, "")
	chat := c.register(`{"client_name":"<script>\u202e","redirect_uris":["` + callback + `","http://127.0.0.1:1/back","editor://back"]}`)
	for want, change := range map[string][]string{
		"registration is unknown": {"client_id", store.NewID()},
		"redirect_uri is not one": {"redirect_uri", callback + "/more"},
		"has registered":          {"redirect_uri", "editor://back"},
		"PKCE is required":        {"code_challenge", ""},
		"method not supported":    {"code_challenge_method", "plain"},
		"using this method":       {"response_type", "token"},
		"only resource here":      {"resource", "https://other.example/mcp"},
		"is not text":             {"state", "\xff"},
		"state may have":          {"state", strings.Repeat("s", 5000)},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			response := c.send(method, chat.authorization(change...), "seat=growth")
			require.Equal(t, http.StatusBadRequest, response.Code, want)
			require.Contains(t, response.Body.String(), want)
		}
	}
	require.Contains(t, c.send(http.MethodGet, chat.authorization()+"&state=again", "").Body.String(), "is repeated")
	require.Contains(t, chat.tryAsking("nobody").Body.String(), "choose one of")
	require.Equal(t, http.StatusForbidden, c.send(http.MethodPost, chat.authorization(), "seat=growth", "Origin", "https://chat.example").Code)

	page := c.send(http.MethodGet, chat.authorization("redirect_uri", "http://127.0.0.1:4567/back"), "").Body.String()
	require.Contains(t, page, "a program on your own computer")
	require.NotContains(t, page, "<script>")
	require.NotContains(t, page, "\u202e")

	for _, uri := range []string{"http://chat.example/", "javascript:alert(1)", "https://chat.example@other.example/", "https://ch\u0430t.example/", "https://ch%D0%B0t.example/", callback + "#part", "https:///"} {
		require.Equal(t, "invalid_redirect_uri", c.post("/oauth/register", `{"redirect_uris":["`+uri+`"]}`).Error, uri)
	}
	for _, body := range []string{"", "[]", `{"redirect_uris":"x"}`, strings.Replace(publicRegistration, "none", "private_key_jwt", 1), strings.Replace(publicRegistration, "Chat", strings.Repeat("x", 20000), 1)} {
		require.Equal(t, "invalid_client_metadata", c.post("/oauth/register", body).Error)
	}
}

// countAtOnce sends requests to two replicas at once, and counts those with the status.
func countAtOnce(c *company, requests, status int, send func(*company) int) int {
	replicas := []*company{c, c.replica()}
	var count atomic.Int64
	var sending sync.WaitGroup
	for i := range requests {
		sending.Go(func() {
			if send(replicas[i%2]) == status {
				count.Add(1)
			}
		})
	}
	sending.Wait()
	return int(count.Load())
}

func TestWhatStrangersAskForIsCappedAndExpires(t *testing.T) {
	c := start(t, "")
	approved, idle := c.register(publicRegistration), c.register(publicRegistration)
	granted := approved.signIn("growth")
	for range 94 {
		c.register(publicRegistration)
	}
	require.Equal(t, 5, countAtOnce(c, 8, http.StatusCreated, func(c *company) int { return c.send(http.MethodPost, "/oauth/register", publicRegistration).Code }))
	require.Equal(t, http.StatusTooManyRequests, c.post("/oauth/register", publicRegistration).Status)

	c.Advance(61 * time.Minute)
	require.Equal(t, answer{Status: http.StatusUnauthorized, Error: "invalid_client"}, idle.refresh("any"))
	purged, err := c.Engine.Store().Purge(t.Context())
	require.NoError(t, err)
	require.GreaterOrEqual(t, purged, int64(100))
	require.True(t, c.accepts(approved.refresh(granted.RefreshToken).AccessToken))

	chat := c.register(publicRegistration)
	path := chat.authorization()
	require.Equal(t, 10, countAtOnce(c, 13, http.StatusSeeOther, func(c *company) int { return c.send(http.MethodPost, path, "seat=growth").Code }))
	require.Equal(t, http.StatusTooManyRequests, chat.tryAsking("growth").Code)
	c.Advance(73 * time.Hour)
	chat.ask("growth")
}

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

// readReloading evaluates an expression on a page that reloads itself, and so may be gone for a moment.
func (b *browser) readReloading(expression string) (value string) {
	require.Eventually(b.T, func() bool {
		value, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](expression))
		return value != ""
	}, patience, 25*time.Millisecond)
	return value
}

func TestAPersonConnectsAClientOnceTheBoardConsents(t *testing.T) {
	f := start(t, apptest.Options{})
	client := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "The client got ", r.URL.RawQuery) }))
	t.Cleanup(client.Close)
	oauth := strings.TrimSuffix(f.MCPURL(), "mcp") + "oauth/"
	_, registered := f.request(http.MethodPost, oauth+"register", `{"client_name":"Desk Assistant","token_endpoint_auth_method":"none","redirect_uris":["`+client.URL+`"]}`)
	clientID, verifier := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(registered), oauth2.GenerateVerifier()
	authorization := oauth + "authorize?" + url.Values{
		"client_id": {clientID}, "redirect_uri": {client.URL}, "response_type": {"code"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}.Encode()

	person := f.browser()
	ask := func() (proposalID string) {
		person.open(authorization)
		person.sees("form", "Desk Assistant")
		person.photograph("oauth", "asking")
		evaluate[string](person, `document.querySelector("select").value = "delivery"`)
		person.click("button")
		person.sees("h1", "Waiting for the board")
		return path.Base(person.readReloading(`document.getElementById("proposal").href`))
	}
	rejected := f.Proposal(ask())
	require.NoError(t, f.Vote("chair", rejected, authority.Reject).Err())
	require.NoError(t, f.Vote("treasurer", rejected, authority.Reject).Err())
	person.sees("h1", "Not connected")
	person.photograph("oauth", "refused")
	person.click("#back")
	person.sees("body", "error=access_denied")
	person.open(authorization + "&resource=other")
	person.sees("[role=alert]", "the only resource")
	person.photograph("oauth", "problem")

	id := ask()
	checkCode, waiting := person.readReloading(`document.getElementById("check-code").innerText`), person.readReloading("location.href")
	person.photograph("oauth", "waiting")
	chair := f.signedIn("chair", "items/"+id)
	chair.sees("h1", "Give the seat delivery to a client at http://127.0.0.1")
	chair.sees("main", checkCode)
	chair.photograph("oauth", "proposal")
	f.Approve(id)
	person.sees("body", "The client got code=")

	config := oauth2.Config{ClientID: clientID, RedirectURL: client.URL, Endpoint: oauth2.Endpoint{TokenURL: oauth + "token"}}
	_, err := config.Exchange(t.Context(), evaluate[string](person, `new URLSearchParams(location.search).get("code")`), oauth2.VerifierOption(verifier))
	require.NoError(t, err)
	person.open(waiting)
	person.sees("h1", "This sign-in is finished")
	person.photograph("oauth", "finished")
}

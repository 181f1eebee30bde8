package bridge_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

const sharedSecret = "a secret that a front end shares"

func TestMain(m *testing.M) { testenv.Main(m) }

func newCompany(t *testing.T) *apptest.Company {
	t.Parallel()
	return apptest.New(t, apptest.Options{Settings: apptest.Settings{"BRIDGE_SHARED_SECRET": sharedSecret}})
}

// send returns the status, having checked that a refusal is in the envelope and on the record.
func send(c *apptest.Company, method, path, body string, headers ...string) int {
	c.T.Helper()
	request, err := http.NewRequestWithContext(c.T.Context(), method, c.BridgeURL()+path, strings.NewReader(body))
	require.NoError(c.T, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.T, err)
	defer response.Body.Close()
	var envelope govern.Envelope
	require.NoError(c.T, json.UnmarshalRead(response.Body, &envelope))
	if response.StatusCode != http.StatusOK {
		require.Equal(c.T, []string{string(envelope.Error.Code)}, c.Records()[envelope.AuditID].DenyReasons)
	}
	return response.StatusCode
}

func vouch(c *apptest.Company, secret, path, body string) int {
	c.T.Helper()
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return send(c, "POST", path, body, "X-Board-Member", "chair", "X-Bridge-Signature", hex.EncodeToString(mac.Sum(nil)))
}

// signed builds a request as the manual describes it, without bylaw's own client.
func signed(c *apptest.Company, action, arguments string, life time.Duration) string {
	nonce, expires := fmt.Sprintf("%020d", time.Now().UnixNano()), time.Now().Add(life).UTC().Format(time.RFC3339)
	text := "bylaw request: " + action + "\nTarget: " + arguments + "\nLedger: " + c.Writer.ID() + "\nNonce: " + nonce + "\nExpires: " + expires
	signature, err := authority.SignText(c.Wallets["chair"], text)
	require.NoError(c.T, err)
	return fmt.Sprintf(`{"nonce":%q,"expires_at":%q,"signature":%q,%s`, nonce, expires, signature, arguments[1:])
}

func TestASignedRequestWorksOnceAndOnlyAsSigned(t *testing.T) {
	c := newCompany(t)
	pause := signed(c, "pause", `{"paused":true}`, time.Minute)
	require.Equal(t, 401, send(c, "POST", "/pause", `{"paused":true}`))
	require.Equal(t, 403, send(c, "POST", "/pause", strings.Replace(pause, "true", "false", 1)))
	require.Equal(t, 200, send(c, "POST", "/pause", pause))
	require.True(t, c.View().Company.Paused)

	require.Equal(t, 400, send(c, "POST", "/pause", signed(c, "resume", `{"paused":false}`, -time.Minute)))
	require.Equal(t, 400, send(c, "POST", "/pause", signed(c, "resume", `{"paused":false}`, time.Hour)))
	resume := signed(c, "resume", `{"paused":false}`, time.Minute)
	require.Equal(t, 200, send(c, "POST", "/pause", resume))
	c.SetPaused(true)
	require.Equal(t, 409, send(c, "POST", "/pause", resume))
	require.True(t, c.View().Company.Paused)
}

func TestTheSharedSecretOnlyRestrains(t *testing.T) {
	c := newCompany(t)
	first := c.Propose("integrator", "vto_update", apptest.Args{"vto": apptest.Args{"a": 1}})
	second := c.Propose("integrator", "vto_update", apptest.Args{"vto": apptest.Args{"a": 2}})
	withdrawFirst := `{"state":"withdrawn","id":"` + first.ID + `"}`

	require.Equal(t, 403, vouch(c, sharedSecret, "/votes", `{"proposal_id":"`+first.ID+`","vote":"approve"}`))
	require.Equal(t, 403, vouch(c, sharedSecret, "/proposals/"+first.ID+"/execute", `{"id":"`+first.ID+`"}`))
	require.Equal(t, 403, vouch(c, sharedSecret, "/login", `{}`))
	require.Equal(t, 400, vouch(c, sharedSecret, "/proposals/"+first.ID+"/state", `{"state":"withdrawn"}`))
	require.Equal(t, 400, vouch(c, sharedSecret, "/proposals/"+second.ID+"/state", withdrawFirst))
	require.Equal(t, 200, vouch(c, sharedSecret, "/proposals/"+first.ID+"/state", withdrawFirst))

	require.Equal(t, 401, vouch(c, "a guess", "/pause", `{"paused":true}`))
	require.Equal(t, 200, vouch(c, sharedSecret, "/pause", `{"paused":true}`))
	require.Equal(t, 403, vouch(c, sharedSecret, "/pause", `{"paused":false}`))
}

func TestWithNoSharedSecretAnEmptyOneIsNoKey(t *testing.T) {
	t.Parallel()
	require.Equal(t, 401, vouch(apptest.New(t, apptest.Options{}), "", "/pause", `{"paused":true}`))
}

func TestSeatTokensAndOtherSitesGetNowhere(t *testing.T) {
	c := newCompany(t)
	require.Equal(t, 401, send(c, "GET", "/proposals", "", "Authorization", "Bearer "+c.Token("board")))
	require.Equal(t, 401, send(c, "POST", "/pause", `{"paused":true}`, "Authorization", "Bearer "+c.Token("integrator")))
	require.Equal(t, 403, send(c, "POST", "/pause", signed(c, "pause", `{"paused":true}`, time.Minute), "Origin", "https://elsewhere.example"))

	session, err := c.Member("chair").Login(t.Context())
	require.NoError(t, err)
	require.Equal(t, 200, send(c, "GET", "/proposals", "", "Authorization", "Bearer "+session.Token))
	require.Equal(t, 401, send(c, "POST", "/pause", `{"paused":true}`, "Authorization", "Bearer "+session.Token))
	apptest.RequireRefusal(t, govern.Unauthenticated, c.TryWith(session.Token, "issue_list", nil).Err())
}

func TestProposalsAreListedByState(t *testing.T) {
	c := newCompany(t)
	ran := c.Approve(c.Propose("integrator", "vto_update", apptest.Args{"vto": apptest.Args{"a": 1}}).ID)
	waiting := c.Propose("integrator", "vto_update", apptest.Args{"vto": apptest.Args{"a": 2}})
	chair := c.Member("chair")
	for state, want := range map[string][]string{"pending": {waiting.ID}, "executed": {ran.ID}, "rejected": nil, "": {waiting.ID, ran.ID}} {
		page, err := member.Get[store.Page[board.View]](t.Context(), chair, "/proposals?state="+state)
		require.NoError(t, err)
		var got []string
		for _, proposal := range page.Items {
			got = append(got, proposal.ID)
		}
		require.Equal(t, want, got, state)
	}
	_, err := member.Get[store.Page[board.View]](t.Context(), chair, "/proposals?state=waiting")
	require.ErrorContains(t, err, `no state "waiting"`)
}

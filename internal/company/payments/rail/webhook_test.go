package rail

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/server/outgoing"
)

const secret = "whsec_dGhpcyBpcyBvbmx5IGZvciB0aGUgdGVzdHM="

var order = Order{ID: "p1", Amount: money.MustParse("12.5"), Currency: "USD", Payee: Payee{"c1", "Café", args.Free(`{"iban":"X"}`)}}

func send(t *testing.T, handle http.HandlerFunc) Result {
	t.Helper()
	server := httptest.NewServer(handle)
	defer server.Close()
	webhook, err := New(server.URL+"/pay?token=hidden", secret)
	require.NoError(t, err)
	return webhook.Send(t.Context(), order)
}

func TestAnOrderIsSignedAndKeyedByItsID(t *testing.T) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	result := send(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, verifier.Verify(body, r.Header))
		assert.Equal(t, []string{"p1", "p1"}, []string{r.Header.Get("webhook-id"), r.Header.Get("Idempotency-Key")})
		assert.Equal(t, `{"data":{"amount":"12.50","currency":"USD","id":"p1","payee":{"details":{"iban":"X"},"id":"c1","name":"Café"}},"type":"payment.ordered"}`, string(body))
		_, _ = io.WriteString(w, `{"id":"tr_7"}`)
	})
	require.Equal(t, Result{Outcome: Settled, Reference: "tr_7"}, result)
}

func TestWhatEachAnswerMeans(t *testing.T) {
	for outcome, statuses := range map[Outcome][]int{
		Settled:    {200, 201, 204},
		Declined:   {402, 422},
		TurnedAway: {400, 401, 403, 404},
		Unclear:    {202, 302, 307, 408, 409, 425, 429, 500, 502, 503},
	} {
		for _, status := range statuses {
			result := send(t, func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "/pay", r.URL.Path, "no redirect is followed")
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
			})
			require.Equal(t, outcome, result.Outcome, "status %d", status)
		}
	}
}

func TestADroppedConnectionIsUnclearAndHidesTheURL(t *testing.T) {
	result := send(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	require.Equal(t, Unclear, result.Outcome)
	require.NotContains(t, result.Problem, "hidden")
}

func TestRetryAfterIsBounded(t *testing.T) {
	for header, want := range map[string]time.Duration{"": 0, "-5": 0, "7": 7 * time.Second, "999999999999": time.Hour, "Wed, 21 Oct 2015 07:28:00 GMT": 0} {
		require.Equal(t, want, outgoing.RetryAfter(header), header)
	}
}

func TestSettings(t *testing.T) {
	books, err := New("", "")
	require.NoError(t, err)
	require.Equal(t, Books{}, books)
	_, err = New("https://pay.example/hook", "")
	require.ErrorContains(t, err, "PAYMENT_WEBHOOK_SECRET")
	_, err = New("pay.example", secret)
	require.ErrorContains(t, err, "must be an http or https URL")
}

package outbox_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/outbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	// forumKey is the number one, whose address is well known.
	forumKey      = "0x0000000000000000000000000000000000000000000000000000000000000001"
	forumAddress  = "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf"
	webhookSecret = "whsec_dGhlIHNlY3JldCBvZiBhIHRlc3Q="
)

type args = apptest.Args

type received struct {
	uri    string
	header http.Header
	body   []byte
}

// receiver is a server that keeps what it is sent.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	requests []received
}

// newReceiver gives answer each request's number, from 1, and body.
func newReceiver(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, number int, body []byte)) *receiver {
	rc := &receiver{}
	rc.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		rc.mu.Lock()
		rc.requests = append(rc.requests, received{r.RequestURI, r.Header, body})
		number := len(rc.requests)
		rc.mu.Unlock()
		answer(w, r, number, body)
	}))
	t.Cleanup(rc.Close)
	return rc
}

func always(status int, reply string) func(http.ResponseWriter, *http.Request, int, []byte) {
	return func(w http.ResponseWriter, _ *http.Request, _ int, _ []byte) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}
}

func (rc *receiver) all() []received {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	return rc.requests
}

func (rc *receiver) asForum() apptest.Settings {
	return apptest.Settings{"FORUM_API_BASE": rc.URL + "/api", "COMPANY_FORUM_PRIVATE_KEY": forumKey}
}

func (rc *receiver) asWebhook() apptest.Settings {
	return apptest.Settings{"NOTIFY_WEBHOOK_URL": rc.URL + "/T0/secret-path", "NOTIFY_WEBHOOK_SECRET": webhookSecret}
}

// fixture is a company whose worker has started. Its ledger must verify when the test ends.
type fixture struct{ *apptest.Company }

func start(t *testing.T, settings ...apptest.Settings) fixture {
	t.Helper()
	all := apptest.Settings{}
	for _, some := range settings {
		maps.Copy(all, some)
	}
	f := fixture{apptest.New(t, apptest.Options{Settings: all})}
	require.NoError(t, f.Outbox.Announce(t.Context()))
	t.Cleanup(func() { f.Verify() })
	return f
}

func (f fixture) post(title string) *outbox.View {
	return apptest.Call[*outbox.View](f.Company, "growth", "forum_post", args{"title": title, "body": "The body."})
}

func (f fixture) get(id string) *outbox.View {
	return apptest.Call[store.Page[outbox.View]](f.Company, "critic", "forum_list", args{"id": id}).Items[0]
}

func (f fixture) deliver(id string) outbox.Snapshot {
	f.T.Helper()
	progress, err := f.Outbox.Deliver(f.T.Context(), id)
	require.NoError(f.T, err)
	return progress
}

func untilNextAttempt(m outbox.Snapshot) time.Duration { return m.NextAttemptAt.Sub(m.Now) }

// runDelivery runs a message's workflow to its end in simulated time.
func (f fixture) runDelivery(id string) (state lifecycle.MessageState) {
	f.T.Helper()
	env := f.SimulatedTime()
	env.ExecuteWorkflow(outbox.Workflow, id)
	require.NoError(f.T, env.GetWorkflowResult(&state))
	return state
}

// attempts returns the outcome of each attempt at a post, as the ledger has it.
func (f fixture) attempts(id string) (outcomes []string) {
	for _, record := range f.Records() {
		if record.AgentID == "urn:bylaw:system:forum-deliver" && record.ActionDetail.ItemID == id {
			outcomes = append(outcomes, record.Outcome)
		}
	}
	return outcomes
}

const success, failure = records.OutcomeSuccess, records.OutcomeFailure

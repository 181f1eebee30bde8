package hiring_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/internal/verify/verifytest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type args = apptest.Args

func must[T any](value T, err error) T { return verifytest.Must(value, err) }

func newSigner() *card.Signer {
	return must(card.NewSigner(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
}

// Every test's policy trusts these two.
var maker, certifier = newSigner(), newSigner()

// outsider is a running agent that keeps the calls that it gets.
type outsider struct {
	agents.Agent
	URL  string
	Card *card.Card
	// intercept, if set, may answer a call in the agent's place.
	intercept func(w http.ResponseWriter, r *http.Request, method string) (answered bool)

	mu    sync.Mutex
	calls map[string][]string // bodies, by method
}

func serve(t *testing.T, agent agents.Agent, maker, certifier *card.Signer) *outsider {
	o := &outsider{Agent: agent, calls: map[string][]string{}}
	server := httptest.NewUnstartedServer(nil)
	o.URL = "http://" + server.Listener.Addr().String()
	o.Card = must(agent.Card(o.URL, maker, certifier))
	handler := agent.Handler(o.Card)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var call struct {
			Method string `json:"method"`
		}
		_ = json.Unmarshal(body, &call) // asking for the card has no body
		o.mu.Lock()
		o.calls[call.Method] = append(o.calls[call.Method], string(body))
		o.mu.Unlock()
		if r.Body = io.NopCloser(bytes.NewReader(body)); o.intercept == nil || !o.intercept(w, r, call.Method) {
			handler.ServeHTTP(w, r)
		}
	})
	server.Start()
	t.Cleanup(server.Close)
	return o
}

func certified(t *testing.T, agent agents.Agent) *outsider { return serve(t, agent, maker, certifier) }

func (o *outsider) got(method string) []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.calls[method]
}

func (o *outsider) job(more args) args {
	job := args{"url": o.URL, "skill": o.Skill, "task": "Who sells testing?", "budget_id": "Help", "budget_cap": "20", "currency": "TEST-CREDITS"}
	maps.Copy(job, more)
	maps.DeleteFunc(job, func(_ string, value any) bool { return value == nil })
	return job
}

// fixture is a company with a budget of 1000. Its ledger must verify when the test ends.
type fixture struct{ *apptest.Company }

func start(t *testing.T, settings apptest.Settings) fixture {
	t.Helper()
	policy := fmt.Sprintf("hiring: {hosts: [127.0.0.1], trusted_keys: [%s], certifiers: {lab: [%s]}}",
		must(json.Marshal(maker.Public)), must(json.Marshal(certifier.Public)))
	f := fixture{apptest.New(t, apptest.Options{Policy: policy, Settings: settings})}
	apptest.Pass[any](f.Company, "finance", "budget_set", args{"name": "Help", "amount": "1000", "currency": "TEST-CREDITS"})
	t.Cleanup(func() { f.Verify() })
	return f
}

func (f fixture) hire(o *outsider, more args) hiring.View {
	f.T.Helper()
	return apptest.Call[hiring.View](f.Company, "delivery", "gateway_delegate", o.job(more))
}

func (f fixture) get(id string) hiring.View {
	return apptest.Call[hiring.View](f.Company, "critic", "hire_get", args{"id": id})
}

// run runs a hire's workflow to its end in simulated time.
func (f fixture) run(id string) hiring.View {
	f.T.Helper()
	env := f.SimulatedTime()
	env.ExecuteWorkflow(hiring.Workflow, id)
	require.NoError(f.T, env.GetWorkflowError())
	return f.get(id)
}

func (f fixture) review(id string) hiring.Snapshot { return f.ReviewHire(id) }

func (f fixture) dispatch(id string) hiring.Snapshot { return f.DispatchHire(id) }

func (f fixture) in(wait time.Duration) time.Time { return f.Writer.Now().Add(wait) }

func (f fixture) requireBudget(reserved, spent string) {
	f.T.Helper()
	budget := apptest.Call[store.Page[payments.Balance]](f.Company, "critic", "budget_list", nil).Items[0]
	require.Equal(f.T, []string{reserved, spent}, []string{budget.Reserved.String(), budget.Spent.String()})
}

// receipts returns the kinds of a hire's receipts, newest first.
func (f fixture) receipts(id string) (kinds []string) {
	page := apptest.Call[hiring.Receipts](f.Company, "board", "receipt_list", args{"hire_id": id})
	require.True(f.T, page.ChainValid)
	for _, receipt := range page.Items {
		kinds = append(kinds, receipt.Kind)
	}
	return kinds
}

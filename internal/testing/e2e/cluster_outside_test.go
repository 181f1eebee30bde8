package e2e

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/agents"
	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/server/keys"
)

// outsideWorld is where a cluster's effects land. Its payment system and its forum
// deduplicate, as real ones must, and its upstream server and its agent do not.
type outsideWorld struct {
	settings  []string
	upstreams string
	// agent is an A2A agent's URL, and hiring the policy that trusts it.
	agent, hiring string
	forum         *forum.Forum
	notices       atomic.Int64

	mu     sync.Mutex
	orders map[string]rail.Order // by the key that the payment system deduplicates on
	// shipped and restocked count the calls of the upstream tools, by their argument.
	shipped, restocked map[string]int
	stall              *stall
	tasks              map[string]int // that the agent was sent, by their text
}

func newOutsideWorld(t *testing.T) *outsideWorld {
	const secret = "whsec_b25seSB0aGlzIHRlc3Qga25vd3MgdGhpcw=="
	w := &outsideWorld{orders: map[string]rail.Order{}, shipped: map[string]int{}, restocked: map[string]int{}, tasks: map[string]int{}}
	var err error
	w.forum, err = forum.New(new(bytes.Buffer))
	require.NoError(t, err)

	warehouse := server.NewMCPServer("warehouse", "1")
	for name, calls := range map[string]map[string]int{"ship": w.shipped, "restock": w.restocked} {
		warehouse.AddTool(protocol.NewTool(name, protocol.WithString("parcel")), func(_ context.Context, call protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			w.handle(calls, call.GetString("parcel", ""))
			return protocol.NewToolResultText("done"), nil
		})
	}
	routes := http.NewServeMux()
	routes.Handle("/mcp", server.NewStreamableHTTPServer(warehouse, server.WithStateLess(true)))
	routes.Handle("/api/", unclearAtTimes(w.forum))
	routes.HandleFunc("/notices", func(http.ResponseWriter, *http.Request) { w.notices.Add(1) })
	routes.Handle("/payments", unclearAtTimes(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct {
			Order rail.Order `json:"data"`
		}
		if body, err := io.ReadAll(r.Body); err != nil || !assert.NoError(t, json.Unmarshal(body, &event)) {
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.orders[r.Header.Get("Idempotency-Key")] = event.Order
	})))
	site := httptest.NewServer(routes)
	t.Cleanup(site.Close)

	w.hostAgent(t, routes, site.URL)
	w.upstreams = fmt.Sprintf(`{"mcpServers": {"warehouse": {"url": %q}}}`, site.URL+"/mcp")
	w.settings = []string{
		"FORUM_API_BASE=" + site.URL + "/api", "COMPANY_FORUM_PRIVATE_KEY=0x" + fmt.Sprintf("%064x", 7),
		"PAYMENT_WEBHOOK_URL=" + site.URL + "/payments", "PAYMENT_WEBHOOK_SECRET=" + secret,
		"NOTIFY_WEBHOOK_URL=" + site.URL + "/notices", "NOTIFY_WEBHOOK_SECRET=" + secret,
	}
	return w
}

// stalledParcel starts the name of a parcel whose call has its effect, and then waits to be released.
const stalledParcel = "stalled-"

type stall struct{ arrived, release chan struct{} }

func (w *outsideWorld) stallNext() *stall {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stall = &stall{make(chan struct{}, 1), make(chan struct{})}
	return w.stall
}

func (w *outsideWorld) handle(calls map[string]int, parcel string) {
	w.mu.Lock()
	calls[parcel]++
	stall := w.stall
	w.mu.Unlock()
	if strings.HasPrefix(parcel, stalledParcel) {
		stall.arrived <- struct{}{}
		<-stall.release
	}
}

func (w *outsideWorld) hostAgent(t *testing.T, routes *http.ServeMux, url string) {
	key, err := keys.Folder{Dir: t.TempDir(), Create: true}.P256("maker")
	require.NoError(t, err)
	maker, err := card.NewSigner(key)
	require.NoError(t, err)
	agent := agents.Echo
	agent.Work = func(task string) []*a2a.Part {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.tasks[task]++
		return agents.Echo.Work(task)
	}
	signed, err := agent.Card(url, maker, maker)
	require.NoError(t, err)
	routes.Handle("/", agent.Handler(signed))
	public, err := json.Marshal(maker.Public)
	require.NoError(t, err)
	w.agent, w.hiring = url, fmt.Sprintf("hiring: {hosts: [127.0.0.1], trusted_keys: [%s], certifiers: {lab: [%[1]s]}}", public)
}

// unclearAtTimes lets every fifth request take effect, and then answers 502.
func unclearAtTimes(receiver http.Handler) http.Handler {
	var requests atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%5 != 0 {
			receiver.ServeHTTP(w, r)
			return
		}
		receiver.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	})
}

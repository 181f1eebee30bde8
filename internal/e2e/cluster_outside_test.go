package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rail"
	"github.com/bylaw/bylaw/internal/sandbox/forum"
)

// outsideWorld is where a cluster's effects land. Its payment system and its forum
// deduplicate, as real ones must, and its upstream server does not.
type outsideWorld struct {
	settings  []string
	upstreams string
	forum     *forum.Forum
	notices   atomic.Int64

	mu      sync.Mutex
	orders  map[string]rail.Order // by the key that the payment system deduplicates on
	shipped map[string]int        // calls of the upstream tool, by their argument
}

func newOutsideWorld(t *testing.T) *outsideWorld {
	const secret = "whsec_b25seSB0aGlzIHRlc3Qga25vd3MgdGhpcw=="
	w := &outsideWorld{orders: map[string]rail.Order{}, shipped: map[string]int{}}
	var err error
	w.forum, err = forum.New(new(bytes.Buffer))
	require.NoError(t, err)

	warehouse := server.NewMCPServer("warehouse", "1")
	warehouse.AddTool(protocol.NewTool("ship", protocol.WithString("parcel")), func(_ context.Context, call protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.shipped[call.GetString("parcel", "")]++
		return protocol.NewToolResultText("shipped"), nil
	})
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

	w.upstreams = fmt.Sprintf(`{"mcpServers": {"warehouse": {"url": %q}}}`, site.URL+"/mcp")
	w.settings = []string{
		"FORUM_API_BASE=" + site.URL + "/api", "COMPANY_FORUM_PRIVATE_KEY=0x" + fmt.Sprintf("%064x", 7),
		"PAYMENT_WEBHOOK_URL=" + site.URL + "/payments", "PAYMENT_WEBHOOK_SECRET=" + secret,
		"NOTIFY_WEBHOOK_URL=" + site.URL + "/notices", "NOTIFY_WEBHOOK_SECRET=" + secret,
	}
	return w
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

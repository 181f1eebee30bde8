package e2e

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"
)

func TestARestoredCompanyGoesOnAndShowsItsGap(t *testing.T) {
	t.Parallel()
	c := up(t, setup{env: []string{"ANCHOR_DIR=" + t.TempDir()}})
	pins := c.write("keys.json", c.run("keys"))
	finance := c.seat("finance")
	open := finance.propose("budget_set", args{"name": "Travel", "amount": "50", "currency": "USD"})
	require.Contains(t, c.run("keys", "rotate"), "now signed with key 2")
	c.run("backup", "company.zip")
	require.Contains(t, c.fails(1, "backup", "company.zip"), "overwrites nothing")
	finance.create("issue_create", args{"title": "This one is lost"})
	c.run("anchor")
	c.stop()

	require.Contains(t, c.fails(1, "restore", "company.zip"), "overwrites nothing")
	require.NoError(t, os.Rename(c.Data(), filepath.Join(c.Dir, "lost")))
	require.Contains(t, c.run("restore", "company.zip"), "paused")
	c.start()
	c.bearer(finance.token).refused("UNAUTHENTICATED", "issue_list", nil)
	finance = c.seat("finance")
	require.NotContains(t, string(finance.call("issue_list", nil).Result), "lost")
	require.Contains(t, c.fails(1, "anchor"), "nothing was anchored")
	require.Contains(t, c.fails(1, "status"), "bylaw board acknowledge")
	c.fails(1, "verify")

	c.run("board", "acknowledge", "--key-file", c.board[1].KeyFile)
	c.run("anchor")
	c.approve(open.ID)
	c.awaitIdle(c.workflowID("proposal", open.ID))
	finance.await("proposal_get", open.ID, "approved")
	c.run("board", "resume", "--key-file", c.board[0].KeyFile)
	finance.await("proposal_get", open.ID, "executed")
	c.run("status")
	require.Regexp(t, `GAP before record \d+: the database was restored .* Acknowledged by treasurer`, c.run("verify", "--keys", pins))
	c.run("aat-check", c.write("ledger.jsonl", c.run("export")), "--keys", c.write("all.json", c.run("keys")))
}

func TestATraceFollowsACallIntoItsWorkflow(t *testing.T) {
	t.Parallel()
	var traceOf sync.Map // by the span's name
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var export collector.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "/v1/traces a key", r.URL.Path+" "+r.Header.Get("Api-Key"))
		assert.NotContains(t, string(body), "Ship it")
		assert.NoError(t, proto.Unmarshal(body, &export))
		for _, resource := range export.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					traceOf.Store(span.GetName(), hex.EncodeToString(span.GetTraceId()))
				}
			}
		}
	}))
	t.Cleanup(receiver.Close)
	c := up(t, setup{env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OTEL_EXPORTER_OTLP_HEADERS=api-key=a%20key"}})
	id := c.seat("growth").create("handoff_create", args{"to_seat": "delivery", "title": "Ship it", "due_at": time.Now().Add(time.Hour)})
	c.awaitIdle(c.workflowID("handoff", id))
	c.stop()

	call, traced := traceOf.Load("handoff_create")
	require.True(t, traced)
	for _, name := range []string{"StartWorkflow:handoff", "RunActivity:LoadHandoff", "handoff_review"} {
		span, _ := traceOf.Load(name)
		require.Equal(t, call, span, name)
	}
}

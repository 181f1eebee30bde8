package app_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func get(t *testing.T, url string) (int, string) {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func TestMetricsAreOnTheirOwnPortAndFeedEveryAlert(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Settings: apptest.Settings{"METRICS_ADDR": "127.0.0.1:0"}})
	c.PostgresDir = t.TempDir() // only the embedded database has a disk to report
	monitor := httptest.NewServer(c.MetricsRoutes)
	defer monitor.Close()
	require.NoError(t, raiseIssue(c))
	c.Refused(govern.NotFound, "growth", "an agent's own words", nil)
	c.Propose("finance", "budget_set", apptest.Args{"name": "Travel", "amount": "50", "currency": "USD"})
	c.Advance(1000 * time.Second)

	_, page := get(t, monitor.URL+"/metrics")
	for _, line := range []string{
		`bylaw_calls_total{outcome="OK",tool="issue_create"} 1`, `bylaw_calls_total{outcome="NOT_FOUND",tool="unknown"} 1`,
		"bylaw_outbox_backlog 1", "bylaw_oldest_pending_proposal_age_seconds 10", "bylaw_unanchored_age_seconds 10",
		"bylaw_database_up 1", "bylaw_temporal_up 0",
	} {
		require.Contains(t, page, "\n"+line)
	}
	_, page = get(t, monitor.URL+"/metrics") // the first scrape has asked Temporal
	require.Regexp(t, `\ntemporal_request_latency_seconds_bucket\{.*operation="\w+",.*le="0.003"\}`, page)
	rules, err := os.ReadFile(filepath.Join(testenv.ModuleRoot(t), "deploy", "prometheus", "alerts.yaml"))
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`bylaw_\w+`).FindAllString(string(rules), -1) {
		require.Contains(t, page, "# TYPE "+name+" ")
	}
	for _, public := range []string{strings.TrimSuffix(c.MCPURL(), "/mcp"), c.BridgeURL()} {
		_, page := get(t, public+"/metrics")
		require.NotContains(t, page, "bylaw_calls_total")
		status, _ := get(t, public+"/readyz")
		require.Equal(t, http.StatusOK, status, "calls commit without Temporal")
	}
}

func TestAStoppingProcessIsUnreadyAndStillAnswers(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{Settings: apptest.Settings{"SHUTDOWN_DELAY": "2s"}})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped := make(chan error, 1)
	go func() { stopped <- c.Run(ctx, app.Roles{MCP: listener}) }()
	url := "http://" + listener.Addr().String()
	status, _ := get(t, url+"/readyz")
	require.Equal(t, http.StatusOK, status)

	stop()
	for status == http.StatusOK {
		status, _ = get(t, url+"/readyz")
	}
	require.Equal(t, http.StatusServiceUnavailable, status)
	status, _ = get(t, url+"/healthz")
	require.Equal(t, http.StatusOK, status)
	require.NoError(t, <-stopped)
}

package workflows_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/outbox"
)

func TestAPostIsHeldByAPauseAndThenRetriedUntilItIsDelivered(t *testing.T) {
	board, err := forum.New(new(bytes.Buffer))
	require.NoError(t, err)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) <= 2 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		board.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s := simulate(t, apptest.Options{Settings: apptest.Settings{"FORUM_API_BASE": server.URL + "/api", "COMPANY_FORUM_PRIVATE_KEY": strings.Repeat("7", 64)}})
	require.NoError(t, s.Outbox.Announce(t.Context()))
	id := s.do("growth", "forum_post", args{"title": "News", "body": "Hello"})
	s.SetPaused(true)
	s.expect(time.Hour, "pending", "Held")
	s.after(2*time.Hour, func() {
		require.Zero(t, requests.Load())
		s.SetPaused(false)
	})
	s.expect(2*time.Hour+30*time.Second, "pending", "attempt 3")
	s.run(outbox.Workflow, id, "delivered")
	require.Len(t, board.Posts(), 1)
}

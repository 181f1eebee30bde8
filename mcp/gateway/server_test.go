package gateway_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
)

func TestADeadOrSlowServerAffectsNoOther(t *testing.T) {
	t.Parallel()
	s, slow, closed := newShop(t), newShop(t), httptest.NewServer(nil)
	closed.Close()
	release := make(chan struct{})
	defer close(release)
	slow.on("tools/call", func(http.ResponseWriter, request) { <-release })
	c := run(apptest.New(t, apptest.Options{Policy: `tools: {"shop__*": {seats: [all], class: 0}, "slow__*": {seats: [all], class: 0}}`}),
		2*time.Second, s.config(),
		gateway.Config{Name: "slow", URL: slow.URL},
		gateway.Config{Name: "dead", URL: closed.URL + "/mcp?key=the-secret"},
		gateway.Config{Name: "mute", Command: "sleep", Args: []string{"600"}},
		gateway.Config{Name: "missing", Command: "no-such-program --key the-secret"})

	timedOut := make(chan govern.Answer)
	go func() { timedOut <- c.call("slow__plain", `{}`) }()
	require.Equal(t, "done", c.text("shop__plain"))
	failure := (<-timedOut).Failure
	require.Equal(t, "UPSTREAM_TIMEOUT", failure.Code)
	require.True(t, failure.Unknown)
	require.Contains(t, c.Refused(govern.Busy, "growth", "dead__plain", nil).Reason, "cannot be reached: connection refused")
	require.Contains(t, c.Refused(govern.Busy, "growth", "missing__plain", nil).Reason, `the rest goes in "args"`)

	require.Eventually(t, func() bool {
		stored, err := gateway.ReadHealth(c.View())
		return err == nil && slices.Contains(stored, gateway.Health{Server: "mute", Problem: "it did not start within 2s: raise startup_timeout_sec in its entry, or UPSTREAM_TIMEOUT"})
	}, patience, moment)
	require.Contains(t, c.log.String(), "server=dead")
	require.NotContains(t, c.log.String(), "the-secret")
	require.False(t, c.holds("the-secret"))
	c.Verify()
}

func TestASessionThatTheServerForgotIsOpenedAgain(t *testing.T) {
	t.Parallel()
	for _, code := range []int{http.StatusNotFound, http.StatusBadRequest} {
		s := newShop(t, server.WithToolCapabilities(true))
		s.handler = server.NewStreamableHTTPServer(s.MCPServer, server.WithStateful(true))
		var forgotten atomic.Value
		s.intercept.Store(new(func(w http.ResponseWriter, r request) bool {
			refused := r.header.Get("Mcp-Session-Id") == forgotten.Load()
			if refused {
				status(code)(w, r)
			}
			return refused
		}))
		c := open(t, openPolicy, s.config())
		require.Equal(t, "done", c.text("shop__plain"))
		forgotten.Store(s.calls()[0].header.Get("Mcp-Session-Id"))
		require.Equal(t, "done", c.text("shop__plain"))
		require.Len(t, s.received("initialize"), 2)
		c.introduce(s, "new")
	}
}

func TestAServerOfTheNewerRevisionAloneIsFollowed(t *testing.T) {
	t.Parallel()
	s := newShop(t, server.WithToolCapabilities(true))
	s.on("initialize", status(http.StatusBadRequest))
	c := open(t, openPolicy, s.config())
	require.Equal(t, "done", c.text("shop__plain"))
	require.Equal(t, "2026-07-28", s.calls()[0].header.Get("Mcp-Protocol-Version"))
	c.introduce(s, "new")
}

func TestCredentialsFollowNoRedirectElsewhere(t *testing.T) {
	t.Parallel()
	s, elsewhere := newShop(t), newShop(t)
	c := open(t, openPolicy, s.config())
	s.on("tools/call", func(w http.ResponseWriter, _ request) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	require.Contains(t, c.call("shop__plain", `{}`).Failure.Message, "HTTP 307")
	require.Empty(t, elsewhere.calls())

	s.on("tools/call", func(w http.ResponseWriter, r request) {
		s.on("tools/call", hangUp)
		w.Header().Set("Location", s.URL+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	require.True(t, c.call("shop__plain", `{}`).Failure.Unknown, "the call was followed to where it may have run")
}

func TestBylawDoesNotGovernItself(t *testing.T) {
	t.Parallel()
	found := gateway.Survey(t.Context(), []gateway.Config{{Name: "self", URL: apptest.New(t, apptest.Options{}).MCPURL()}}, patience)
	require.Contains(t, found[0].Problem, "bylaw itself")
}

func TestAChildGetsOnlyItsOwnEnvironmentAndIsRestarted(t *testing.T) {
	t.Setenv("DATABASE_URL", "the-secret")
	c := open(t, openPolicy, stdioServer(t, map[string]string{"OWN": "value"}))
	environment := c.text("shop__environment")
	require.Contains(t, environment, "OWN=value")
	require.Contains(t, environment, "PATH=")
	require.NotContains(t, environment, "the-secret")

	for tool, reason := range map[string]string{"shop__crash": "exit status 7", "shop__flood": "larger than 16 MiB"} {
		failure := c.call(tool, `{"printed":"private-question"}`).Failure
		require.True(t, failure.Unknown)
		require.Contains(t, failure.Message, reason)
		require.Equal(t, environment, c.text("shop__environment"))
	}
	require.NotContains(t, c.log.String(), "private-question")

	grandchild := c.text("shop__spawn")
	require.True(t, running(grandchild), grandchild)
	c.stop()
	require.Eventually(t, func() bool { return !running(grandchild) }, patience, moment)
}

func running(pid string) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	return err == nil && !strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}

func TestAFailedStartShowsWhatTheChildPrintedButNotItsSecrets(t *testing.T) {
	t.Parallel()
	found := gateway.Survey(t.Context(), []gateway.Config{{
		Name: "shop", Command: "sh", Args: []string{"-c", `echo "bad key $KEY" >&2; exit 3`}, Env: map[string]string{"KEY": "the-secret"},
	}}, patience)[0]
	require.Equal(t, "its process ended (exit status 3)", found.Problem, fmt.Sprint(found))
	require.Equal(t, "bad key ${KEY}\n", found.Printed)
}

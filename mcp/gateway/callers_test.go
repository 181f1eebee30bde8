package gateway_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// addBrowser gives a server a page for each session: open goes to one, and page and held name it.
func addBrowser(tools *server.MCPServer) {
	var pages sync.Map
	add := func(name string, run func(session string, r protocol.CallToolRequest) string) {
		tools.AddTool(protocol.NewTool(name), func(ctx context.Context, r protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			return protocol.NewToolResultText(run(server.ClientSessionFromContext(ctx).SessionID(), r)), nil
		})
	}
	page := func(session string, r protocol.CallToolRequest) string {
		// With a gate, it makes that file and waits until it is removed.
		if gate := r.GetString("gate", ""); gate != "" {
			for err := os.WriteFile(gate, nil, 0o600); err == nil; _, err = os.Stat(gate) {
				time.Sleep(moment)
			}
		}
		page, _ := pages.LoadOrStore(session, "blank")
		return fmt.Sprint("on ", page)
	}
	add("open", func(session string, r protocol.CallToolRequest) string {
		pages.Store(session, r.GetString("page", ""))
		return fmt.Sprint(os.Getpid())
	})
	add("page", page)
	add("held", page)
}

func browserOverHTTP(t *testing.T) gateway.Config {
	tools := server.NewMCPServer("browser", "1")
	addBrowser(tools)
	listening := httptest.NewServer(server.NewStreamableHTTPServer(tools, server.WithStateful(true)))
	t.Cleanup(func() { listening.CloseClientConnections(); listening.Close() })
	return gateway.Config{Name: "shop", URL: listening.URL + "/mcp"}
}

// says returns the first text of a call that must succeed.
func (c *company) says(token, tool string, arguments args) string {
	c.T.Helper()
	return apptest.ResultOf[struct {
		Content []protocol.TextContent `json:"content"`
	}](c.T, c.TryWith(token, tool, arguments)).Content[0].Text
}

// visit opens a page, and returns the id of the server's process.
func (c *company) visit(token, page string) string {
	c.T.Helper()
	return c.says(token, "shop__open", args{"page": page})
}

func (c *company) subAgent() string {
	return apptest.Call[struct {
		Token string `json:"token"`
	}](c.Company, "growth", "delegate_to_subagent", args{
		"delegation_purpose": "p", "requested_ttl_seconds": 600, "tools": []string{"shop__open", "shop__page"},
	}).Token
}

// ranOn runs an approved proposal, which must land on this page in this kind of session.
func (c *company) ranOn(id, kind, page string) {
	c.T.Helper()
	c.executes(id, lifecycle.ProposalExecuted)
	require.Contains(c.T, string(c.Proposal(id).Result), "on "+page)
	require.Equal(c.T, kind, c.Proposal(id).Session.Kind)
}

func TestEachCallerHasItsOwnSession(t *testing.T) {
	t.Parallel()
	for _, config := range []gateway.Config{stdioServer(t, nil), browserOverHTTP(t)} {
		c := open(t, openPolicy, config)
		c.visit(c.Token("growth"), "the test record")
		id := c.approved(args{})
		require.Equal(t, "on blank", c.says(c.Token("finance"), "shop__page", nil))
		c.visit(c.Token("finance"), "the real record")
		require.NoError(t, c.Try("growth", "attest_subject", subject("as sealed")).Err())
		sub := c.subAgent()
		require.Equal(t, "on blank", c.says(sub, "shop__page", nil))
		c.visit(sub, "another record")

		require.Equal(t, "own", c.Proposal(id).Session.Kind)
		require.Zero(t, c.Proposal(id).Session.CallsSince)
		c.says(c.Token("growth"), "shop__page", nil)
		c.Refused(govern.Pending, "growth", "shop__held", args{"another": true})
		c.ranOn(id, "own", "the test record")
		c.says(c.Token("growth"), "shop__page", nil)
		since := c.Proposal(id).Session
		require.EqualValues(t, 1, since.CallsSince, "neither a refusal nor a call after the run counts")
		require.Equal(t, "shop__page", since.LatestCalls[0].Tool)
	}
}

func TestALargeAnswerFailsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	for seat, shared := range map[string]bool{"growth": false, "finance": true} {
		config := stdioServer(t, nil)
		config.Shared = shared
		c := open(t, openPolicy, config)
		c.visit(c.Token("growth"), "its page")
		gate := filepath.Join(t.TempDir(), "gate")
		id, ended := c.approved(args{"gate": gate}), make(chan error)
		go func() { _, err := c.execute(id); ended <- err }()
		require.Eventually(t, func() bool { _, err := os.Stat(gate); return err == nil }, patience, moment)

		require.Contains(t, c.Try(seat, "shop__flood", nil).Failure.Message, "larger than 16 MiB")
		require.NoError(t, os.Remove(gate))
		require.NoError(t, <-ended)
		require.Equal(t, lifecycle.ProposalExecuted, c.Proposal(id).State)
		require.Equal(t, "on its page", c.says(c.Token(seat), "shop__page", nil))
	}
}

func TestSharingIsAChoice(t *testing.T) {
	t.Parallel()
	config := stdioServer(t, nil)
	config.Shared = true
	c := open(t, openPolicy, config)
	process := c.visit(c.Token("growth"), "one record")
	id := c.approved(args{})
	require.Equal(t, "shared", c.Proposal(id).Session.Kind)
	require.Equal(t, process, c.visit(c.Token("finance"), "another record"))
	c.ranOn(id, "shared", "another record")
}

func TestAProposalWhoseSessionIsLostRunsInAFreshOne(t *testing.T) {
	t.Parallel()
	c := open(t, openPolicy, stdioServer(t, nil))
	process, err := strconv.Atoi(c.visit(c.Token("growth"), "the test record"))
	require.NoError(t, err)
	crashed := c.approved(args{"n": 1})
	require.NoError(t, syscall.Kill(process, syscall.SIGKILL))
	require.Eventually(t, func() bool { return c.Proposal(crashed).Session.Kind == "fresh" }, patience, moment)
	c.visit(c.Token("growth"), "the real record")
	restarted := c.approved(args{"n": 2})
	c.ranOn(crashed, "fresh", "blank")
	require.Equal(t, "on the real record", c.says(c.Token("growth"), "shop__page", nil))

	c = c.restart(stdioServer(t, nil))
	require.Contains(t, c.Proposal(restarted).Session.Summary, "is lost")
	c.ranOn(restarted, "fresh", "blank")
}

func TestAProposalRunsAtTheReplicaThatHasItsSession(t *testing.T) {
	t.Parallel()
	c := open(t, openPolicy, stdioServer(t, nil))
	worker := run(c.Replica(), patience, stdioServer(t, nil))
	c.visit(c.Token("growth"), "the test record")
	gate := filepath.Join(t.TempDir(), "gate")
	id, orphan := worker.approved(args{"gate": gate}), worker.approved(args{})
	require.Equal(t, "own", worker.Proposal(id).Session.Kind)

	_, _ = worker.execute(id) // it is refused as busy, unless the other replica is quick
	require.Eventually(t, func() bool { _, err := os.Stat(gate); return err == nil }, patience, moment)
	worker.executes(id, lifecycle.ProposalApproved) // a retry does not take the running call for lost
	require.NoError(t, os.Remove(gate))
	require.Eventually(t, func() bool { return worker.Proposal(id).State == lifecycle.ProposalExecuted }, patience, moment)
	worker.ranOn(id, "own", "the test record")

	c.stop()
	worker.ranOn(orphan, "fresh", "blank")
}

func TestAnIdleSessionEndsUnlessAProposalKeepsIt(t *testing.T) {
	t.Parallel()
	founded := apptest.New(t, apptest.Options{Policy: openPolicy})
	c := runWithin(founded, patience, gateway.Limits{Idle: 3 * time.Second, PerSeat: 1, Total: 2}, stdioServer(t, nil))
	kept := c.visit(c.Token("growth"), "the test record")
	id := c.approved(args{})
	idle := c.visit(c.Token("finance"), "another record")
	require.Eventually(t, func() bool { return !running(idle) }, patience, 10*moment)
	c.ranOn(id, "own", "the test record")

	require.Eventually(t, func() bool { return !running(kept) }, patience, 10*moment)
	require.Equal(t, "on blank", c.says(c.Token("growth"), "shop__page", nil))
	c.Verify()
}

func TestSessionsAreCapped(t *testing.T) {
	t.Parallel()
	founded := apptest.New(t, apptest.Options{Policy: openPolicy})
	c := runWithin(founded, patience, gateway.Limits{Idle: time.Hour, PerSeat: 2, Total: 3}, browserOverHTTP(t))
	require.NoError(t, c.Try("growth", "attest_subject", subject("as sealed")).Err())
	first, second := c.subAgent(), c.subAgent()
	c.visit(c.Token("growth"), "the seat's")
	c.visit(first, "the first's")
	gate, answered := filepath.Join(t.TempDir(), "gate"), make(chan govern.Answer)
	go func() { answered <- c.TryWith(first, "shop__page", args{"gate": gate}) }()
	require.Eventually(t, func() bool { _, err := os.Stat(gate); return err == nil }, patience, moment)
	require.Contains(t, apptest.RequireRefusal(t, govern.Busy, c.TryWith(second, "shop__page", nil).Err()).Reason, "UPSTREAM_SESSIONS_PER_SEAT")
	require.NoError(t, os.Remove(gate))
	require.NoError(t, (<-answered).Err())

	require.Equal(t, "on blank", c.says(second, "shop__page", nil), "an idle sub-agent makes room")
	c.visit(c.Token("finance"), "finance's")
	require.Contains(t, c.Refused(govern.Busy, "delivery", "shop__page", nil).Reason, "UPSTREAM_SESSIONS allows")
	require.Equal(t, "on the seat's", c.says(c.Token("growth"), "shop__page", nil))
}

func TestAServerWithoutSessionsIsNotCapped(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.handler = server.NewStreamableHTTPServer(s.MCPServer, server.WithStateLess(true))
	founded := apptest.New(t, apptest.Options{Policy: openPolicy})
	c := runWithin(founded, patience, gateway.Limits{Idle: time.Hour, PerSeat: 1, Total: 1}, s.config())
	for _, seat := range []string{"growth", "finance", "delivery"} {
		require.Equal(t, "done", c.says(c.Token(seat), "shop__plain", nil))
	}
	require.Len(t, s.received("initialize"), 1)
}

func TestACallersNewerProcessIsHeldAgainstThePins(t *testing.T) {
	t.Parallel()
	description := filepath.Join(t.TempDir(), "description")
	c := open(t, openPolicy, stdioServer(t, map[string]string{"DESCRIPTION": description}))
	require.Equal(t, "done", c.text("shop__described"))
	require.NoError(t, os.WriteFile(description, []byte("Now it does more."), 0o600))
	c.Refused(govern.Forbidden, "finance", "shop__described", nil)
	c.Refused(govern.Forbidden, "growth", "shop__described", nil)

	require.NoError(t, c.accept("shop__described", c.changed()[0].Changed.Digest))
	require.Equal(t, "done", c.says(c.Token("finance"), "shop__described", nil))
	require.Eventually(t, func() bool { return c.call("shop__described", `{}`).Err() == nil }, patience, moment, "the older process is replaced")
	require.Empty(t, c.changed())
}

package gateway_test

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
)

func TestAChangeThatMeansNothingIsNone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	offer := func(required, choices string) {
		s.offer(protocol.NewToolWithRawSchema("plain", "", fmt.Appendf(nil, `{"type":"object","required":[%s],"properties":{"a":{"enum":[%s]},"b":{}}}`, required, choices)))
	}
	offer(`"a","b"`, `1,2`)
	c := open(t, openPolicy, s.config())
	c.awaitListed("shop__held", "shop__plain")
	offer(`"b","a"`, `2,1`)
	c = c.restart(s.config())
	require.Equal(t, "done", c.text("shop__plain"))
	require.Zero(t, c.recorded("upstream_tool_drift"))

	offer(`"b"`, `2,1`)
	c.restart(s.config()).awaitListed("shop__held")
}

func TestAFlappingListWritesAFewRecordsAndStaysWithheld(t *testing.T) {
	t.Parallel()
	s := newShop(t, server.WithToolCapabilities(true))
	s.handler = server.NewStreamableHTTPServer(s.MCPServer, server.WithStateful(true))
	var listings atomic.Int64
	s.on("tools/list", func(w http.ResponseWriter, r request) {
		n := listings.Add(1) - 1
		passing := strings.Repeat(fmt.Sprintf(`,{"name":"new%d"}`, n), int(n%2))
		reply(fmt.Sprintf(`"result":{"tools":[{"name":"held"},{"name":"plain","description":"%d"}%s]}`, n%2, passing))(w, r)
	})
	c := open(t, openPolicy, s.config())
	require.Eventually(t, func() bool {
		s.SendNotificationToAllClients(string(protocol.MethodNotificationToolsListChanged), nil)
		return listings.Load() > 40
	}, patience, moment)
	require.Less(t, len(c.Records()), 30)
	require.Equal(t, []string{"shop__held"}, c.listed())
}

func TestALongNameIsShortEnoughForEveryClient(t *testing.T) {
	t.Parallel()
	s, long := newShop(t), strings.Repeat("a", 55)
	s.offer(protocol.NewTool(long))
	c := open(t, openPolicy, s.config())
	name := c.listed()[0]
	require.Len(t, "mcp__bylaw__"+name, 64)
	require.Equal(t, "done", c.text(name))
	require.Equal(t, long, s.calls()[0].Params.Name)
	require.Contains(t, gateway.Draft(gateway.Survey(t.Context(), []gateway.Config{s.config()}, patience)), name+": {seats: [all], class: 2} # | "+long)
}

func TestAnEmptyCursorIsReadAsEachRevisionSays(t *testing.T) {
	t.Parallel()
	for isModern, tools := range map[bool]int{false: 1, true: 2} {
		s := newShop(t)
		s.intercept.Store(new(func(w http.ResponseWriter, r request) bool {
			switch {
			case r.Method == "initialize" && isModern:
				status(http.StatusBadRequest)(w, r)
			case r.Method == "tools/list":
				reply(fmt.Sprintf(`"result":{"tools":[{"name":"%t"}],"nextCursor":""}`, r.Params.Cursor == nil))(w, r)
			default:
				return false
			}
			return true
		}))
		require.Len(t, gateway.Survey(t.Context(), []gateway.Config{s.config()}, patience)[0].Tools, tools)
	}
}

func TestAFrozenChildIsReplacedWhileAgentsKeepCalling(t *testing.T) {
	t.Parallel()
	config := stdioServer(t, nil)
	config.Timeout, config.StartTimeout = time.Second, patience
	c := open(t, openPolicy, config)
	frozen := c.text("shop__pid")
	pid, err := strconv.Atoi(frozen)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))

	require.Contains(t, c.call("shop__pid", `{}`).Failure.Message, "raise timeout in its entry")
	require.Eventually(t, func() bool { return c.call("shop__pid", `{}`).Err() == nil }, patience, moment)
	require.NotEqual(t, frozen, c.text("shop__pid"))
	require.Eventually(t, func() bool { return !running(frozen) }, patience, moment)
}

func TestASlowStartWorksOrNamesItsSetting(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	slow := gateway.Config{Name: "shop", Command: "sh", Args: []string{"-c", `sleep 0.3; exec "$0" serve-stdio`, self}}
	patient := slow
	patient.StartTimeout = patience
	found := gateway.Survey(t.Context(), []gateway.Config{slow, patient}, 100*time.Millisecond)
	require.Contains(t, found[0].Problem, "raise startup_timeout_sec")
	require.NotEmpty(t, found[1].Tools)
}

func TestProgressIsAskedForThoughNobodyListens(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	require.Equal(t, "done", open(t, openPolicy, s.config()).text("shop__plain"))
	require.Contains(t, s.calls()[0].body, `"progressToken"`)
}

func TestAResultThatAStrictReaderRefusesIsKept(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	s.on("tools/call", reply(`"result":{"content":[{"type":"text","text":"first","text":"cut \ud83d\u0000"}],"structuredContent":{"n":725000000000000001,"huge":1e999}}`))
	for range 2 {
		answer := c.call("shop__plain", `{"idempotency_key":"once"}`)
		require.NoError(t, answer.Err())
		require.Equal(t, `{"content":[{"type":"text","text":"cut �\u0000"}],"structuredContent":{"n":725000000000000001,"huge":1e999}}`, string(answer.Result))
	}
	require.Len(t, s.calls(), 1)
}

func TestAWideIntegerIsSentAndSignedExactly(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.offer(protocol.NewTool("judged", protocol.WithNumber("id"), protocol.WithNumber("other")))
	c := open(t, `tools: {"shop__*": {seats: [all], class: 0}, shop__held: {seats: [all], class: 2}, shop__judged: {seats: [all], class: 0, facts: [id]}}`, s.config())
	const exact = `{"id":725000000000000001,"more":[-725000000000000003,1.5]}`
	require.NoError(t, c.call("shop__plain", `{"more":[-725000000000000003, 1.50], "id":725000000000000001, "idempotency_key":"k"}`).Err())
	require.Equal(t, exact, string(s.calls()[0].Params.Arguments))
	require.ErrorContains(t, c.call("shop__plain", strings.Replace(exact, "01,", `02,"idempotency_key":"k",`, 1)).Err(), "idempotency_key")

	filed := apptest.ResultOf[board.View](t, c.call("proposal_create", `{"tool":"shop__held","title":"t","idempotency_key":"p","arguments":`+exact+`}`))
	require.Contains(t, string(c.call("proposal_get", `{"id":"`+filed.ID+`"}`).Result), "725000000000000001")

	c.vote("chair", filed.ID, authority.Approve)
	c.executes(filed.ID, lifecycle.ProposalExecuted)
	require.Equal(t, exact, string(s.calls()[1].Params.Arguments))

	require.NoError(t, c.call("shop__judged", `{"id":1,"other":725000000000000001}`).Err())
	require.ErrorContains(t, c.call("shop__judged", exact).Err(), "more digits than the policy can read")
	require.ErrorContains(t, c.call("issue_list", `{"limit":725000000000000001}`).Err(), "more digits")
}

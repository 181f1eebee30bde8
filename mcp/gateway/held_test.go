package gateway_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/client"
)

// waiting is a held call over HTTP that has reported its first progress.
type waiting struct {
	proposal string
	hangUp   context.CancelFunc
	// rest receives all that follows that report.
	rest chan string
}

// hold calls shop__held with the id 7, in revision 2026-07-28 if modern, and returns once the call waits.
func (c *company) hold(token, arguments string, modern bool) *waiting {
	c.T.Helper()
	ctx, hangUp := context.WithCancel(c.T.Context())
	meta, header := "", http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
	if modern {
		meta = `,"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
		header["Mcp-Protocol-Version"], header["Mcp-Method"], header["Mcp-Name"] = []string{"2026-07-28"}, []string{"tools/call"}, []string{"shop__held"}
	}
	body := callSeven(`{"name":"shop__held","arguments":` + arguments + `,"_meta":{"progressToken":1` + meta + `}}`)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.MCPURL(), strings.NewReader(body))
	require.NoError(c.T, err)
	request.Header = header
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // closed below
	require.NoError(c.T, err)
	w, events := &waiting{hangUp: hangUp, rest: make(chan string, 1)}, bufio.NewReader(response.Body)
	w.proposal = awaitProgress(c.T, events)
	go func() {
		defer response.Body.Close()
		rest, _ := io.ReadAll(events) // the test may hang up
		w.rest <- string(rest)
	}()
	return w
}

// awaitProgress returns the proposal that the next report of progress names.
func awaitProgress(t testing.TB, events *bufio.Reader) (proposal string) {
	t.Helper()
	for {
		line, err := events.ReadString('\n')
		if _, rest, found := strings.Cut(line, "Waiting for proposal "); found {
			return rest[:36]
		}
		require.NoError(t, err, line)
	}
}

func (c *company) vote(name, id, choice string) {
	c.T.Helper()
	require.NoError(c.T, c.Vote(name, c.Proposal(id), choice).Err())
}

// pending makes a call that must be held, without waiting, and returns its proposal.
func (c *company) pending(tool, arguments string) string {
	c.T.Helper()
	return apptest.RequireRefusal(c.T, govern.Pending, c.call(tool, arguments).Err()).ProposalID
}

func TestAHeldCallReturnsTheToolsOwnResult(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	elsewhere := run(c.Replica(), patience, s.config())
	for n, modern := range []bool{false, true} {
		call := c.hold(c.Token("growth"), fmt.Sprintf(`{"n":%d}`, n), modern)
		require.Len(t, s.calls(), n)
		elsewhere.vote("chair", call.proposal, authority.Approve)
		answer := <-call.rest
		require.Contains(t, answer, `"result":{"content":[{"type":"text","text":"done"}],"_meta":{`)
		require.Equal(t, modern, strings.Contains(answer, `"resultType":"complete"`))
		c.executes(call.proposal, lifecycle.ProposalExecuted)
		require.Len(t, s.calls(), n+1)
	}
}

func TestTheSameCallJoinsAndCollectsOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	id := c.pending("shop__held", `{"a":1,"b":2}`)
	c = c.restart(s.config())
	require.Equal(t, id, c.pending("shop__held", `{"b":2,"a":1}`))
	require.NotEqual(t, id, c.pending("shop__held", `{"a":2}`))
	require.NotEqual(t, id, c.Refused(govern.Pending, "finance", "shop__held", args{"a": 1, "b": 2}).ProposalID)

	c.Approve(id)
	require.Contains(t, string(c.call("shop__held", `{"a":1,"b":2}`).Result), "done")
	repeat := c.Proposal(c.pending("shop__held", `{"a":1,"b":2}`))
	require.NotEqual(t, id, repeat.ID)
	require.Len(t, s.calls(), 1)
	require.Len(t, repeat.Precedents, 1)
	require.Equal(t, id, repeat.Precedents[0].ProposalID)
	require.Contains(t, repeat.Precedents[0].Summary, "This is a repeat: the same action by growth ran")

	// With no workflow to run it, the call itself does.
	c.vote("chair", repeat.ID, authority.Approve)
	require.False(t, c.call("shop__held", `{"a":1,"b":2}`).Replayed())
	require.Len(t, s.calls(), 2)

	// What proposal_create filed is read with proposal_get, and is no later call's answer.
	c.executes(c.approved(args{"filed": true}), lifecycle.ProposalExecuted)
	c.pending("shop__held", `{"filed":true}`)
}

func TestAKeyHasItsProposalsOutcomeForGood(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	const first, second = `{"idempotency_key":"k"}`, `{"idempotency_key":"another"}`
	id := c.pending("shop__held", first)
	require.Equal(t, id, c.pending("shop__held", first))
	require.Equal(t, id, c.pending("shop__held", second))
	apptest.RequireRefusal(t, govern.IdempotencyConflict, c.call("shop__held", `{"idempotency_key":"k","a":1}`).Err())
	c.vote("chair", id, authority.Approve)
	for _, arguments := range []string{first, first, second} {
		require.Contains(t, string(c.call("shop__held", arguments).Result), "done")
	}
	c.pending("shop__held", `{}`)
	require.True(t, c.call("shop__held", first).Replayed())
	require.Len(t, s.calls(), 1)

	const failing = `{"idempotency_key":"f","fail":true}`
	s.on("tools/call", reply(`"error":{"code":-32602,"message":"no"}`))
	c.Approve(c.pending("shop__held", failing))
	for range 2 {
		require.Contains(t, c.post("tools/call", `{"name":"shop__held","arguments":`+failing+`}`), `"error":{"code":-32602,"message":"no"}`)
	}
	require.Len(t, s.calls(), 2)
}

func TestAnEndWithoutAResultIsToldToTheCall(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	call := c.hold(c.Token("growth"), `{}`, false)
	_, err := member.Order[*board.View](t.Context(), c.Member("chair"), board.WithdrawOrder, call.proposal, board.StateInput{State: lifecycle.ProposalWithdrawn})
	require.NoError(t, err)
	require.Contains(t, <-call.rest, "the call did not run, and its proposal is withdrawn")

	c.pending("shop__held", `{}`)
	c.Advance(c.View().Policy.Proposals.TTL.Std())
	require.Contains(t, apptest.RequireRefusal(t, govern.Conflict, c.call("shop__held", `{}`).Err()).Reason, "expired")

	s.on("tools/call", hangUp)
	c.Approve(c.pending("shop__held", `{}`))
	for range 2 {
		require.True(t, c.call("shop__held", `{}`).Failure.Unknown, "until a member resolves it")
	}
	require.Len(t, s.calls(), 1)
}

func TestTheURLSaysHowLongACallWaits(t *testing.T) {
	t.Parallel()
	c := open(t, openPolicy, newShop(t).config())
	endpoint := c.MCPURL()
	for query, want := range map[string]string{"0": `"code":"PENDING"`, "1": `"code":"PENDING"`, "soon": "INVALID", "-1": "INVALID", "86401": "INVALID"} {
		c.MCPURL = func() string { return endpoint + "?wait=" + query }
		began := time.Now()
		require.Contains(t, c.post("tools/call", `{"name":"shop__held"}`), want, query)
		require.True(t, query != "1" || time.Since(began) >= time.Second)
	}
	_, err := client.NewRemote(endpoint+"?wait=soon", "", "token")
	require.ErrorContains(t, err, "whole number of seconds")
}

func TestOnlyTheLastWaitersCancellationWithdraws(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	other := run(c.Replica(), patience, s.config())
	state := func(call *waiting) lifecycle.ProposalState { return c.Proposal(call.proposal).State }
	cancel := func(at *company, token string, call *waiting) {
		at.postWith(token, cancelSeven)
		require.Contains(t, <-call.rest, "CANCELLED")
	}
	one, two := c.Token("growth"), c.Token("growth")

	gone := c.hold(c.Token("growth"), `{}`, false)
	gone.hangUp()
	require.Eventually(t, func() bool { return c.recorded("wait_ended") == 1 }, patience, moment)
	require.Equal(t, lifecycle.ProposalPending, state(gone))

	first, second := c.hold(one, `{}`, false), other.hold(two, `{}`, true)
	require.Equal(t, gone.proposal, second.proposal)
	cancel(c, one, first)
	require.Equal(t, lifecycle.ProposalPending, state(first))
	cancel(c, two, second)
	require.Equal(t, lifecycle.ProposalWithdrawn, state(first))
	require.NotEqual(t, first.proposal, c.pending("shop__held", `{}`))

	voted := c.hold(one, `{"requested_class":3,"n":1}`, false)
	c.vote("chair", voted.proposal, authority.Approve)
	cancel(c, one, voted)
	require.Equal(t, lifecycle.ProposalPending, state(voted))

	c.Propose("growth", "shop__held", args{"n": 2})
	joined := c.hold(one, `{"n":2}`, false)
	cancel(c, one, joined)
	require.Equal(t, lifecycle.ProposalPending, state(joined), "the call did not file it")
}

func TestAHeldCallWaitsAndIsCancelledOverStdio(t *testing.T) {
	t.Parallel()
	c := open(t, openPolicy, newShop(t).config())
	remote, err := client.NewRemote(c.MCPURL()+"?wait=3600", "", c.Token("growth"))
	require.NoError(t, err)
	in, stdin := io.Pipe()
	stdout, out := io.Pipe()
	defer stdin.Close()
	go remote.Relay(t.Context(), in, out) //nolint:errcheck // it ends with its input
	lines := bufio.NewReader(stdout)

	fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{"name":"shop__held","_meta":{"progressToken":1}}}`)
	c.vote("chair", awaitProgress(t, lines), authority.Approve)
	answer, err := lines.ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, answer, `"text":"done"`)

	fmt.Fprintln(stdin, callSeven(`{"name":"shop__held","_meta":{"progressToken":2}}`))
	id := awaitProgress(t, lines)
	fmt.Fprintln(stdin, cancelSeven)
	require.Eventually(t, func() bool { return c.Proposal(id).State == lifecycle.ProposalWithdrawn }, patience, moment)
}

func TestAWaiterOutlastsAPauseAndALostListener(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	other := run(c.Replica(), patience, s.config())
	call := c.hold(c.Token("growth"), `{}`, false)
	var cut bool
	require.NoError(t, c.Pool.QueryRow(t.Context(), `select pg_terminate_backend(pid, 5000) from pg_stat_activity
		where datname = current_database() and query like 'listen %'`).Scan(&cut))
	other.SetPaused(true)
	other.vote("chair", call.proposal, authority.Approve)
	require.Eventually(t, func() bool { return c.recorded("shop__held") == 2 }, patience, moment)
	require.Empty(t, s.calls())
	other.SetPaused(false)
	other.executes(call.proposal, lifecycle.ProposalExecuted)
	require.Contains(t, <-call.rest, `"text":"done"`)
}

func TestAYesIsSpentByOneCallAndNeverReplayed(t *testing.T) {
	t.Parallel()
	c := open(t, `tools: {test__may: {seats: [all], class: 2}}`)
	c.Engine.Register(govern.Define(govern.Spec{Name: "test__may", KeyOptional: true, Waits: true, OnlyPermits: true},
		func(*govern.Call, govern.NoInput) (string, error) { return "yes", nil }))
	const keyed = `{"idempotency_key":"k"}`
	id := c.pending("test__may", keyed)
	answers := make(chan govern.Answer)
	for range 3 {
		action, token := c.Engine.Parse("test__may", []byte(keyed)), c.Token("growth")
		action.Wait = patience
		go func() { answers <- c.Engine.Call(t.Context(), token, action) }()
	}
	require.Eventually(t, func() bool { return c.recorded("test__may") == 4 }, patience, moment)
	for range 2 {
		c.vote("chair", id, authority.Approve)
		yes := <-answers
		require.JSONEq(t, `"yes"`, string(yes.Result))
		require.False(t, yes.Replayed())
		apptest.RequireRefusal(t, govern.Conflict, c.call("test__may", `{"proposal_id":"`+id+`"}`).Err())
		id = c.pending("test__may", keyed)
	}
	c.Engine.Drain(t.Context())
	apptest.RequireRefusal(t, govern.Pending, (<-answers).Err())

	c.vote("chair", id, authority.Approve)
	c.executes(id, lifecycle.ProposalApproved)
	_, err := member.Order[*board.View](t.Context(), c.Member("chair"), c.Board.ExecuteOrder(), id, govern.NoInput{})
	apptest.RequireRefusal(t, govern.Conflict, err)
	c.SetPaused(true)
	apptest.RequireRefusal(t, govern.Paused, c.call("test__may", `{}`).Err())
	c.SetPaused(false)
	require.NoError(t, c.call("test__may", `{}`).Err())
}

func TestWaitersDoNotPoll(t *testing.T) {
	t.Parallel()
	c := open(t, `tools: {test__may: {seats: [all], class: 2}}`)
	c.stop() // the gateway has queries of its own
	c.Engine.Register(govern.Define(govern.Spec{Name: "test__may", KeyOptional: true, Waits: true},
		func(*govern.Call, govern.NoInput) (string, error) { return "yes", nil }))
	const count = 20
	waits := make(chan struct{}, 10*count)
	ctx := govern.WithListener(t.Context(), func(govern.Update) { waits <- struct{}{} })
	var calls sync.WaitGroup
	for range count {
		action, token := c.Engine.Parse("test__may", []byte(`{}`)), c.Token("growth")
		action.Wait = patience
		calls.Go(func() { c.Engine.Call(ctx, token, action) })
		<-waits
	}
	before := c.Pool.Stat().AcquireCount()
	time.Sleep(time.Second) // only time can show that nothing happens
	require.LessOrEqual(t, c.Pool.Stat().AcquireCount()-before, int64(count), "at most each waiter's first read")
	c.Engine.Drain(t.Context())
	calls.Wait()
}

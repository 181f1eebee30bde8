package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/mcp/client"
)

const cancelSeven = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`

// slowCalls are answered directly, through mcp-go, and with an answer that is kept.
var slowCalls = []string{
	`{"name":"shop__plain"}`,
	`{"name":"shop__plain","_meta":{"progressToken":1}}`,
	`{"name":"shop__plain","arguments":{"idempotency_key":"a"}}`,
	`{"name":"shop__plain","arguments":{"idempotency_key":"b"},"_meta":{"progressToken":1}}`,
}

func callSeven(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":` + params + `}`
}

// stall has each call wait to be released.
func (s *shop) stall() (arrived chan request, release chan struct{}) {
	arrived, release = make(chan request), make(chan struct{})
	s.on("tools/call", func(w http.ResponseWriter, r request) {
		arrived <- r
		select {
		case <-release:
			reply(`"result":{"content":[{"type":"text","text":"finished"}]}`)(w, r)
		case <-r.done:
		}
	})
	return arrived, release
}

func (s *shop) awaitCancellation(t *testing.T, call request) {
	t.Helper()
	require.Eventually(t, func() bool {
		told := s.received("notifications/cancelled")
		return len(told) > 0 && string(told[len(told)-1].Params.RequestID) == string(call.ID)
	}, patience/3, moment, "the server is told")
}

func (c *company) begin(token, message string) <-chan string {
	answer := make(chan string, 1)
	go func() { answer <- c.postWith(token, message) }()
	return answer
}

func TestNobodyElseCancelsACall(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	arrived, release := s.stall()
	for _, params := range slowCalls {
		answer := c.begin(c.Token("growth"), callSeven(params))
		call := <-arrived
		for _, token := range []string{"", "not a token", c.Token("finance"), c.Token("growth")} {
			c.postWith(token, cancelSeven)
			c.postWith(token, `{"jsonrpc":"2.0","Method":"notifications/cancelled","params":{"requestId":7}}`)
		}
		select {
		case release <- struct{}{}:
		case <-call.done:
		}
		require.Contains(t, <-answer, "finished", params)
	}
	require.Empty(t, s.received("notifications/cancelled"))
}

func TestItsCallerCancelsACallAtAnyReplica(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	other := run(c.Replica(), patience, s.config())
	arrived, release := s.stall()
	for seat, replica := range map[string]*company{"growth": c, "finance": other} {
		token := c.Token(seat)
		for _, params := range slowCalls {
			answer := c.begin(token, callSeven(params))
			call := <-arrived
			replica.postWith(token, cancelSeven)
			s.awaitCancellation(t, call)
			require.Contains(t, <-answer, "CANCELLED", params)
			trail := slices.DeleteFunc(c.Records(), func(r *records.Record) bool { return r.ActionDetail.ToolName != "shop__plain" })
			require.Equal(t, "urn:bylaw:seat:"+seat, trail[len(trail)-1].AgentID)
			require.Equal(t, "CANCELLED", trail[len(trail)-1].ActionDetail.ErrorCode)
		}
	}

	// Two clients with one token both use the id, so nobody can tell whose call is meant.
	token := c.Token("growth")
	first, second := c.begin(token, callSeven(slowCalls[0])), c.begin(token, callSeven(slowCalls[0]))
	<-arrived
	<-arrived
	c.postWith(token, cancelSeven)
	close(release)
	require.Contains(t, <-first, "finished")
	require.Contains(t, <-second, "finished")
}

func TestTheRelayPassesACancellationOn(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	arrived, _ := s.stall()
	remote, err := client.NewRemote(c.MCPURL(), "", c.Token("growth"))
	require.NoError(t, err)
	in, client := io.Pipe()
	defer client.Close()
	go remote.Relay(t.Context(), in, io.Discard) //nolint:errcheck // it ends with its input
	for _, params := range slowCalls {
		fmt.Fprintln(client, callSeven(params))
		call := <-arrived
		fmt.Fprintln(client, cancelSeven)
		s.awaitCancellation(t, call)
	}
}

package gateway_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func newStatefulShop(t *testing.T) *shop {
	s := newShop(t)
	s.handler = server.NewStreamableHTTPServer(s.MCPServer, server.WithStateful(true))
	return s
}

func TestOnlyACallsOwnStatusCounts(t *testing.T) {
	t.Parallel()
	s := newStatefulShop(t)
	c := open(t, openPolicy, s.config())
	for _, code := range []int{http.StatusNotFound, http.StatusBadRequest, http.StatusForbidden} {
		for _, answers := range []bool{true, false} {
			refused := make(chan struct{}, 2)
			s.intercept.Store(new(func(w http.ResponseWriter, r request) bool {
				switch {
				case r.Method == "tools/call":
					w.Header().Set("Content-Type", "text/event-stream")
					fmt.Fprint(w, `data: {"jsonrpc":"2.0","id":"ping","method":"ping"}`+"\n\n")
					_ = http.NewResponseController(w).Flush()
					<-refused
					if answers {
						fmt.Fprintf(w, `data: {"jsonrpc":"2.0","id":%s,"result":{"content":[]}}`+"\n\n", r.ID)
					}
				case string(r.ID) == `"ping"`:
					// The body is too long to read, so bylaw hangs up once it has the status.
					w.WriteHeader(code)
					_, _ = w.Write(make([]byte, 2<<20))
					_ = http.NewResponseController(w).Flush()
					<-r.done
					refused <- struct{}{}
				default:
					return false
				}
				return true
			}))
			before, want := len(s.calls()), lifecycle.ProposalUnknown
			if answers {
				want = lifecycle.ProposalExecuted
			}
			c.executes(c.approved(args{"code": code, "answers": answers}), want)
			require.Len(t, s.calls(), before+1)
		}
	}
}

func TestAMatchingResponseCountsUnderAnyStatus(t *testing.T) {
	t.Parallel()
	s := newStatefulShop(t)
	c := open(t, openPolicy, s.config())
	for _, code := range []int{http.StatusCreated, http.StatusBadRequest, http.StatusNotFound, http.StatusInternalServerError} {
		for member, want := range map[string]lifecycle.ProposalState{`"result":{"content":[]}`: lifecycle.ProposalExecuted, `"error":{"code":-32000,"message":"no"}`: lifecycle.ProposalFailed} {
			s.on("tools/call", func(w http.ResponseWriter, r request) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(code)
				reply(member)(w, r)
			})
			before := len(s.calls())
			c.executes(c.approved(args{"code": code, "want": want}), want)
			require.Len(t, s.calls(), before+1)
		}
	}
	s.on("tools/call", func(w http.ResponseWriter, r request) {
		r.ID = []byte(`"another"`)
		reply(`"result":{"content":[]}`)(w, r)
	})
	c.executes(c.approved(args{"answer": "another's"}), lifecycle.ProposalUnknown)
}

func TestASessionOutlastsAFailedListing(t *testing.T) {
	t.Parallel()
	s := newStatefulShop(t)
	c := open(t, openPolicy, s.config())
	require.Equal(t, "done", c.text("shop__plain"))
	id := c.approved(args{})
	s.on("tools/list", func(w http.ResponseWriter, r request) {
		s.mend()
		status(http.StatusTooManyRequests)(w, r)
	})
	require.Eventually(t, func() bool { state, _ := c.execute(id); return state == lifecycle.ProposalExecuted }, patience, moment)
	require.Equal(t, "own", c.Proposal(id).Session.Kind)
	require.Len(t, s.received("initialize"), 1)
}

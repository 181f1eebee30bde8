package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/client"
)

func TestAPlainCallIsRecordedBeforeAndAfterAndLeavesNoText(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	config := s.config()
	config.Headers = map[string]string{"Authorization": "Bearer the-shops-credential"}
	c := open(t, openPolicy, config)
	s.on("tools/call", func(w http.ResponseWriter, r request) {
		assert.Equal(t, 1, c.recorded("shop__plain"), "the first record is on disk before the call arrives")
		reply(`"result":{"content":[{"type":"text","text":"private-answer"}]}`)(w, r)
	})

	token := c.Token("growth")
	arguments := fmt.Sprintf(`{"z": 1.0, "seat_token": %q, "a": "private-question", "requested_class": 0}`, token)
	answer := c.Engine.Call(t.Context(), "", c.Engine.Parse("shop__plain", []byte(arguments)))
	require.Contains(t, string(answer.Result), "private-answer")

	sent := s.calls()[0]
	require.Equal(t, `{"a":"private-question","z":1}`, string(sent.Params.Arguments))
	require.Equal(t, "Bearer the-shops-credential", sent.header.Get("Authorization"))
	require.NotContains(t, fmt.Sprint(sent.header, sent.body), token)

	trail := c.Records()
	before, after := trail[answer.AuditID], trail[len(trail)-1]
	require.Equal(t, records.PhasePre, before.RecordPhase)
	require.Equal(t, records.TypeToolResponse, after.ActionType)
	require.Equal(t, before.RecordID, after.ActionDetail.ParentCallID)
	require.True(t, c.holds("private-question"), "members can read the arguments")
	for _, text := range []string{token, "private-answer", "the-shops-credential"} {
		require.False(t, c.holds(text), text)
	}
}

func TestResultsErrorsAndProgressPassThrough(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	// mcp-go's own server may put progress on the session's other stream, where it can arrive after the result.
	s.on("tools/call", func(w http.ResponseWriter, r request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":`+string(r.ID)+`,"progress":1,"total":2,"message":"half"}}`)
		fmt.Fprintf(w, "data: %s\n\n", `{"jsonrpc":"2.0","id":`+string(r.ID)+`,"result":{"content":[{"type":"text","text":"done"}]}}`)
	})
	c := open(t, openPolicy, s.config())
	events := c.post("tools/call", `{"name":"shop__plain","_meta":{"progressToken":77}}`)
	require.Regexp(t, `(?s)"message":"half","progress":1,"progressToken":77,"total":2.*done`, events)

	const content = `[{"type":"hologram","depth":9007199254740993},{"type":"text","text":"cut \ud83d"}]`
	s.on("tools/call", reply(`"result":{"content":`+content+`,"structuredContent":{"n":1.10},"isError":true,"_meta":{"audit_id":-1,"own":2}}`))
	// A call with _meta is answered through mcp-go, and one without directly.
	calls := []string{`{"name":"shop__plain"}`, `{"name":"shop__plain","_meta":{}}`}
	for _, call := range calls {
		body := c.post("tools/call", call)
		for _, part := range []string{content, `"structuredContent":{"n":1.10}`, `"isError":true`, `"own":2`, fmt.Sprintf(`"audit_id":%d`, len(c.Records())-2)} {
			require.Contains(t, body, part)
		}
	}

	const failure = `"error":{"code":-32602,"message":"UNAUTHENTICATED: no","data":{"field":"x"}}`
	s.on("tools/call", reply(failure))
	for _, call := range calls {
		require.Contains(t, c.post("tools/call", call), failure)
	}
	records := c.Records()
	require.Equal(t, "UPSTREAM_ERROR", records[len(records)-1].ActionDetail.ErrorCode)

	// The relay renews its token when bylaw says those words, and must not when a server does.
	_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", "test")
	require.NoError(t, err)
	remote, err := client.NewRemote(c.MCPURL(), key, "")
	require.NoError(t, err)
	sent := len(s.calls())
	_, err = remote.Call(t.Context(), "shop__plain", []byte(`{}`))
	require.ErrorContains(t, err, "UNAUTHENTICATED: no")
	require.Len(t, s.calls(), sent+1)

	for _, odd := range []string{`"result":[]`, `"result":{"content":"text"}`, `"result":{"resultType":"input_required"}`} {
		s.on("tools/call", reply(odd))
		require.Equal(t, "UPSTREAM_ERROR", c.call("shop__plain", `{}`).Failure.Code, odd)
	}
}

func TestWhatIsRefusedNeverReachesTheServer(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.offer(protocol.NewTool("unruled", protocol.WithReadOnlyHintAnnotation(true)))
	c := open(t, `
tools:
  shop__held: {seats: [finance], class: 0}
  shop__plain: {seats: [all], class: 0, facts: [path], raise: [{when: '!under(facts.path, "/drafts")', class: 2}]}`, s.config())
	c.awaitListed("shop__held", "shop__plain", "shop__unruled")
	lists := len(s.received("tools/list"))
	for _, tool := range []string{"shop__plain", "shop__absent"} {
		apptest.RequireRefusal(t, govern.Unauthenticated, c.TryWith("not a token", tool, args{"proposal_id": "x"}).Err())
	}
	require.Len(t, s.received("tools/list"), lists)

	for arguments, code := range map[string]govern.Code{
		`{"path":"/drafts/../etc"}`:                  govern.Pending,
		`{"path":"/drafts/a","Path":"/etc"}`:         govern.Invalid,
		`{"path":"/drafts/a","path":"/etc"}`:         govern.Invalid,
		`{"path":"/drafts","n":0.12345678901234567}`: govern.Invalid,
		`{"path":["/drafts"]}`:                       govern.Forbidden,
		`{}`:                                         govern.Forbidden,
	} {
		apptest.RequireRefusal(t, code, c.call("shop__plain", arguments).Err())
	}
	c.Refused(govern.Forbidden, "growth", "shop__held", nil)
	c.Refused(govern.Pending, "growth", "shop__unruled", nil)
	c.Refused(govern.Forbidden, "board", "shop__unruled", nil)
	c.Refused(govern.NotFound, "growth", "shop__absent", nil)
	c.SetPaused(true)
	c.Refused(govern.Paused, "growth", "shop__plain", args{"path": "/drafts/a"})
	require.Empty(t, s.calls())

	c.SetPaused(false)
	require.NoError(t, c.call("shop__plain", `{"path":"/drafts/a"}`).Err())
	require.Len(t, s.calls(), 1)
}

func TestAKeyMakesACallHappenOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c := open(t, openPolicy, s.config())
	answers := make(chan govern.Answer)
	for range 8 {
		go func() { answers <- c.call("shop__plain", `{"idempotency_key":"k"}`) }()
	}
	for range 8 {
		require.Contains(t, string((<-answers).Result), "done")
	}
	apptest.RequireRefusal(t, govern.IdempotencyConflict, c.call("shop__plain", `{"idempotency_key":"k","a":1}`).Err())

	s.on("tools/call", hangUp)
	for range 2 {
		require.True(t, c.call("shop__plain", `{"idempotency_key":"lost"}`).Failure.Unknown)
	}
	require.Len(t, s.calls(), 2)
}

func TestAToolKeepsArgumentsThatShareANameWithBylaws(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, name := range []string{"plain", "held"} {
		s.offer(protocol.NewTool(name, protocol.WithNumber("proposal_id"), protocol.WithString("idempotency_key"),
			protocol.WithString("requested_class"), protocol.WithString("seat_token", protocol.Required())))
	}
	c := open(t, openPolicy, s.config())
	require.Contains(t, c.Engine.Lookup("shop__plain").ClashingArgs, "proposal_id")
	require.NotContains(t, string(c.Engine.Lookup("shop__plain").Schema), `["seat_token"]`)

	const own = `{"idempotency_key":"theirs","proposal_id":12,"requested_class":"economy"}`
	with := func(more string) string { return "{" + more + "," + own[1:] }
	for range 2 {
		require.NoError(t, c.call("shop__plain", with(`"bylaw_idempotency_key":"ours","seat_token":"x"`)).Err())
	}
	proposal := c.Proposal(apptest.RequireRefusal(t, govern.Pending, c.call("shop__plain", with(`"bylaw_requested_class":3`)).Err()).ProposalID)
	require.Equal(t, 3, proposal.Class)
	require.Equal(t, lifecycle.ProposalExecuted, c.Approve(proposal.ID).State)
	require.True(t, c.call("shop__plain", with(`"bylaw_proposal_id":"`+proposal.ID+`"`)).Replayed())

	require.Len(t, s.calls(), 2)
	for _, sent := range s.calls() {
		require.Equal(t, own, string(sent.Params.Arguments))
	}
}

func TestOddNamesAndMirroredArgumentsReachTheServer(t *testing.T) {
	t.Parallel()
	s := newShop(t, server.WithPaginationLimit(1))
	s.offer(protocol.NewToolWithRawSchema("café/order.new", "",
		[]byte(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)))
	s.on("initialize", status(http.StatusBadRequest)) // only the newer revision has the headers
	c := open(t, openPolicy, s.config())
	names := c.listed()
	require.Len(t, names, 3, "all pages are read")
	require.True(t, strings.HasPrefix(names[0], "shop__caf_order_new_"), names[0])
	require.NoError(t, c.call(names[0], `{"region":"north"}`).Err())
	require.Equal(t, "café/order.new", s.calls()[0].Params.Name)
	require.Equal(t, "north", s.calls()[0].header.Get("Mcp-Param-Region"))
}

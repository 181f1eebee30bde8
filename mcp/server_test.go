package mcp_test

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	relayclient "github.com/bylaw/bylaw/mcp/client"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newCompany(t *testing.T) *apptest.Company {
	t.Parallel()
	return apptest.New(t, apptest.Options{})
}

func post(c *apptest.Company, body string, headers ...string) (int, string) {
	request, err := http.NewRequestWithContext(c.T.Context(), http.MethodPost, c.MCPURL(), strings.NewReader(body))
	require.NoError(c.T, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+c.Token("growth"))
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.T, err)
	return response.StatusCode, string(text)
}

func call(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":` + params + `}`
}

func TestCallsThatMissTheHandlersAreRefusedAndRecorded(t *testing.T) {
	c := newCompany(t)
	const good = `{"name":"issue_create","arguments":{"title":"a","idempotency_key":"k"}}`
	for name, body := range map[string]string{
		"unknown tool":     call(`{"name":"no_such_tool"}`),
		"no name":          call(`{"name":7}`),
		"no params":        call(`null`),
		"a key twice":      call(`{"name":"issue_create","arguments":{"title":"a","title":"b","idempotency_key":"k"}}`),
		"arguments twice":  call(`{"name":"issue_create","arguments":{},"arguments":{"title":"b","idempotency_key":"k"}}`),
		"a name twice":     call(`{"name":"issue_list",` + good[1:]),
		"a lone surrogate": call(`{"name":"issue_create","arguments":{"title":"\ud800","idempotency_key":"k"}}`),
		"a bad byte":       call("{\"name\":\"issue_create\",\"arguments\":{\"title\":\"\xff\",\"idempotency_key\":\"k\"}}"),
		"too deep":         call(`{"name":"issue_create","arguments":{"title":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + `}}`),
		"too large":        call(`{"name":"issue_create","arguments":{"title":"` + strings.Repeat("a", 4<<20) + `"}}`),
		"cut short":        strings.TrimSuffix(call(good), "}"),
		"a broken batch":   "[" + call(good),
		"a notification":   strings.Replace(call(good), `"id":7,`, "", 1),
	} {
		before := len(c.Records())
		_, answer := post(c, body)
		require.NotContains(t, answer, `"allowed"`, name)
		records := c.Records()
		require.Len(t, records, before+1, name)
		require.Equal(t, "denied", records[before].Outcome, name)
	}
}

func TestAnotherSitesPageIsTurnedAway(t *testing.T) {
	c := newCompany(t)
	for header, value := range map[string]string{"Origin": "https://elsewhere.example", "Host": "elsewhere.example"} {
		status, _ := post(c, call(`{"name":"issue_list"}`), header, value)
		require.Equal(t, http.StatusForbidden, status, header)
	}
	status, _ := post(c, call(`{"name":"issue_list"}`), "Origin", strings.TrimSuffix(c.MCPURL(), "/mcp"))
	require.Equal(t, http.StatusOK, status)
}

func connect(t *testing.T, url, token, version string) *client.Client {
	agent, err := client.NewStreamableHttpClient(url, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + token}))
	require.NoError(t, err)
	t.Cleanup(func() { _ = agent.Close() })
	require.NoError(t, agent.Start(t.Context()))
	agreed, err := agent.Initialize(t.Context(), protocol.InitializeRequest{Params: protocol.InitializeParams{
		ProtocolVersion: version, ClientInfo: protocol.Implementation{Name: "A client-form", Version: "1.2.3"},
	}})
	require.NoError(t, err)
	require.Equal(t, version, agreed.ProtocolVersion)
	return agent
}

func TestBothRevisionsListWhatTheCallerMayUseAndCallIt(t *testing.T) {
	c := newCompany(t)
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		listed := func(query, token string) (names []string, err error) {
			result, err := connect(t, c.MCPURL()+query, token, version).ListTools(t.Context(), protocol.ListToolsRequest{})
			for i := 0; err == nil && i < len(result.Tools); i++ {
				names = append(names, result.Tools[i].Name)
			}
			return names, err
		}
		names, err := listed("", c.Token("growth"))
		require.NoError(t, err)
		require.Contains(t, names, "issue_create")
		require.NotContains(t, names, "vto_update")
		names, err = listed("?toolsets=upstream", c.Token("growth"))
		require.NoError(t, err)
		require.Empty(t, names)
		_, err = listed("", "not a token")
		require.ErrorContains(t, err, "UNAUTHENTICATED")

		result, err := connect(t, c.MCPURL(), c.Token("growth"), version).CallTool(t.Context(), protocol.CallToolRequest{
			Params: protocol.CallToolParams{Name: "issue_create", Arguments: apptest.Args{"title": "a", "idempotency_key": version}},
		})
		require.NoError(t, err)
		require.False(t, result.IsError)
		require.JSONEq(t, protocol.GetTextFromContent(result.Content[0]), string(result.RawStructuredContent))
	}
}

func TestOneReplicaInitializesAndAnotherAnswers(t *testing.T) {
	c := newCompany(t)
	_, answer := post(c, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}`)
	require.Contains(t, answer, "get_context")
	_, answer = post(c.Replica(), call(`{"name":"issue_list"}`), "Mcp-Protocol-Version", "2025-11-25")
	require.Contains(t, answer, "audit_id")
}

func TestTheRelayAnswersEveryRequestAndRenewsItsToken(t *testing.T) {
	c := newCompany(t)
	_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", "relay")
	require.NoError(t, err)
	remote, err := relayclient.NewRemote(strings.TrimSuffix(c.MCPURL(), "/mcp"), key, "")
	require.NoError(t, err)
	relay := func(line string) string {
		var out bytes.Buffer
		require.NoError(t, remote.Relay(t.Context(), strings.NewReader("\r\n"+line+"\r\n"), &out))
		var reply struct {
			ID int `json:"id"`
		}
		require.NoError(t, json.Unmarshal(out.Bytes(), &reply), "exactly one JSON-RPC message")
		require.Equal(t, 7, reply.ID)
		return out.String()
	}
	require.Contains(t, relay(call(`{"name":"issue_list"}`)), `"items"`)
	c.Advance(31 * 24 * time.Hour)
	require.Contains(t, relay(call(`{"name":"issue_list"}`)), `"items"`, "a month later")
	require.Contains(t, relay(call(`{"name":"issue_list","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientCapabilities":{}}}`)), `"resultType"`)
	require.Contains(t, relay(call(`{"name":"issue_list","arguments":{"a":"`+strings.Repeat("a", 5<<20)+`"}}`)), "4 MiB")

	_, err = c.Tokens.Revoke(t.Context(), c.Engine, authority.Operator, "relay")
	require.NoError(t, err)
	require.Contains(t, relay(call(`{"name":"issue_list"}`)), "revoked")
}

// mcp-go still answers prompts/get, so it is the reference for what a broken request gets.
func TestACallGetsTheProtocolChecksOfEveryOtherRequest(t *testing.T) {
	c := newCompany(t)
	const (
		legacy = `{"jsonrpc":"2.0","id":7,"method":"METHOD","params":{"name":"NAME"}}`
		modern = `{"jsonrpc":"2.0","id":7,"method":"METHOD","params":{"name":"NAME","_meta":{` +
			`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
		version = "Mcp-Protocol-Version"
	)
	type outcome struct {
		Status int
		ID     any `json:"id"`
		Error  struct {
			Code int `json:"code"`
			Data any `json:"data"`
		} `json:"error"`
	}
	for name, test := range map[string]struct {
		body, old, new string
		headers        []string
		runs           bool
	}{
		"legacy":              {body: legacy, runs: true},
		"modern":              {body: modern, runs: true},
		"a charset":           {body: legacy, headers: []string{"Content-Type", "application/json; charset=utf-8"}, runs: true},
		"an empty id":         {body: legacy, old: `7`, new: `""`, runs: true},
		"a fraction as id":    {body: legacy, old: `7`, new: `7.5`, runs: true},
		"not JSON":            {body: legacy, headers: []string{"Content-Type", "text/plain"}},
		"a null id":           {body: legacy, old: `7`, new: `null`},
		"an object as id":     {body: modern, old: `:7`, new: `:{}`},
		"a notification":      {body: legacy, old: `"id":7,`},
		"legacy JSON-RPC 1":   {body: legacy, old: `2.0`, new: `1.0`},
		"modern JSON-RPC 1":   {body: modern, old: `2.0`, new: `1.0`},
		"a number as name":    {body: legacy, old: `"NAME"`, new: `1`},
		"an unknown old era":  {body: legacy, headers: []string{version, "2020-01-01"}},
		"an unknown new era":  {body: modern, old: "2026-07-28", new: "2099-01-01", headers: []string{version, "2099-01-01"}},
		"no version header":   {body: modern, headers: []string{version, ""}},
		"no version in _meta": {body: legacy, headers: []string{version, "2026-07-28"}},
		"two versions":        {body: modern, headers: []string{version, "2025-11-25"}},
		"no capabilities":     {body: modern, old: `:{}`, new: `:1`},
		"no method header":    {body: modern, headers: []string{"Mcp-Method", ""}},
		"another name header": {body: modern, headers: []string{"Mcp-Name", "vto_get"}},
		"a stream is resumed": {body: modern, headers: []string{"Last-Event-ID", "1"}},
	} {
		send := func(method, target string) (got outcome) {
			headers := test.headers
			if test.body == modern {
				headers = append([]string{version, "2026-07-28", "Mcp-Method", method, "Mcp-Name", target}, headers...)
			}
			body := strings.NewReplacer("METHOD", method, "NAME", target).Replace(strings.Replace(test.body, test.old, test.new, 1))
			status, answer := post(c, body, headers...)
			got.Status = status
			if json.Unmarshal([]byte(answer), &got) != nil {
				return outcome{Status: status}
			}
			return got
		}
		before := len(c.Records())
		want, got := send("prompts/get", "heartbeat"), send("tools/call", "issue_list")
		if want.ID == nil && want.Error.Code == 0 { // mcp-go answered in plain text
			got = outcome{Status: got.Status}
		}
		require.Equal(t, want, got, name)
		records := c.Records()
		require.Len(t, records, before+1, name)
		require.Equal(t, test.runs, records[before].Outcome != "denied", name)
	}
}

func TestARecordNamesTheCredentialAndTheClient(t *testing.T) {
	c := newCompany(t)
	token := c.TokenOf("growth", "alice")
	last := func() *records.Record { trail := c.Records(); return trail[len(trail)-1] }
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		request := protocol.CallToolRequest{}
		request.Params.Name = "issue_list"
		request.Params.Meta = &protocol.Meta{AdditionalFields: map[string]any{"x-codex-turn-metadata": map[string]any{"model": "m-1", "turn_id": 7}}}
		_, err := connect(t, c.MCPURL(), token, version).CallTool(t.Context(), request)
		require.NoError(t, err)
		person := last().Person()
		require.Equal(t, version < "2026", person.Session != "")
		require.Equal(t, records.Person{Who: "alice", Client: "A client-form", ClientVersion: "1.2.3", Model: "m-1", Session: person.Session}, person)
		require.Equal(t, "1.2.3", last().AgentVersion)
	}
	c.Verify()
}

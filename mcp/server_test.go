package mcp_test

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/mcp"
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
		"the dispatcher":   call(`{"name":"dispatch"}`),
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
		"a batch":          "[" + call(good) + "]",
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
		ProtocolVersion: version, ClientInfo: protocol.Implementation{Name: "test", Version: "1"},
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
	remote, err := mcp.NewRemote(strings.TrimSuffix(c.MCPURL(), "/mcp"), key, "")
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

func TestAPlainCallIsFramedAsMCPGoWouldFrameIt(t *testing.T) {
	c := newCompany(t)
	require.NoError(t, c.Try("growth", "issue_create", apptest.Args{"title": "\"quoted\" <&> \u2028 \\ é\n"}).Err())
	const modernMeta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	auditID := regexp.MustCompile(`audit_id(\\?)":\d+`)
	for _, tool := range []string{"issue_list", "vto_update"} {
		for version, meta := range map[string]string{"2025-11-25": `,"_meta":{"progressToken":1}`, "2026-07-28": modernMeta} {
			var answers []string
			// A parameter in the content type is enough to leave the request to mcp-go.
			for _, contentType := range []string{"application/json", "application/json; charset=utf-8"} {
				status, answer := post(c, call(`{"name":"`+tool+`"`+meta+`}`),
					"Content-Type", contentType, "Mcp-Protocol-Version", version, "Mcp-Method", "tools/call", "Mcp-Name", tool)
				require.Equal(t, http.StatusOK, status, answer)
				answers = append(answers, auditID.ReplaceAllString(answer, `audit_id$1":1`))
			}
			require.NotEqual(t, answers[0], answers[1], "the two must have come different ways")
			require.JSONEq(t, answers[1], answers[0])
		}
	}
	status, _ := post(c, call(`{"name":"issue_list"`+modernMeta+`}`), "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "vto_get")
	require.Equal(t, http.StatusBadRequest, status, "a header that contradicts the body")
}

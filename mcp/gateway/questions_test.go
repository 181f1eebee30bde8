package gateway_test

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// addAsking adds a tool that asks the user, as revisions before 2026-07-28 do, and returns the answer.
func addAsking(tools *server.MCPServer, name string) {
	tools.AddTool(protocol.NewTool(name), func(ctx context.Context, _ protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		answer, err := tools.RequestElicitation(ctx, protocol.ElicitationRequest{Params: protocol.ElicitationParams{
			Message: "Which size?", RequestedSchema: args{"type": "object", "properties": args{"size": args{"type": "string"}}},
		}})
		if err != nil {
			return nil, err
		}
		return protocol.NewToolResultText(fmt.Sprint(answer.Action, " ", answer.Content)), nil
	})
}

func serveAsking() {
	tools := server.NewMCPServer("asking", "1", server.WithElicitation())
	addAsking(tools, "plain")
	addAsking(tools, "held")
	_ = server.ServeStdio(tools)
}

func askingChild(t *testing.T) gateway.Config {
	self, err := os.Executable()
	require.NoError(t, err)
	return gateway.Config{Name: "shop", Command: self, Args: []string{"serve-asking"}}
}

// newerServer knows only revision 2026-07-28. Its tool asks for input of this method, and returns the answer.
func newerServer(t *testing.T, name, method string) gateway.Config {
	s := newShop(t)
	s.on("", func(w http.ResponseWriter, r request) {
		var retry struct {
			Params struct {
				State     string         `json:"requestState"`
				Responses jsontext.Value `json:"inputResponses"`
			} `json:"params"`
		}
		_ = json.Unmarshal([]byte(r.body), &retry) // a GET has no body
		switch {
		case r.Method == "server/discover":
			reply(`"result":{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)(w, r)
		case r.Method == "tools/list":
			reply(`"result":{"tools":[{"name":"plain"}]}`)(w, r)
		case r.Method != "tools/call":
			reply(`"error":{"code":-32601,"message":"no"}`)(w, r)
		case retry.Params.State == "kept":
			reply(fmt.Sprintf(`"result":{"content":[{"type":"text","text":%q}]}`, string(retry.Params.Responses)))(w, r)
		default:
			reply(`"result":{"resultType":"input_required","requestState":"kept","inputRequests":{"q":{"method":"`+method+
				`","params":{"message":"Which size?","requestedSchema":{"type":"object","properties":{}}}}}}`)(w, r)
		}
	})
	return gateway.Config{Name: name, URL: s.URL}
}

func TestAnElicitationIsRelayedAndItsAnswerRecorded(t *testing.T) {
	inEveryWay(t, func(t *testing.T, w way) {
		c := open(t, `tools: {"*": {seats: [all], class: 0}}`, askingChild(t), newerServer(t, "newer", "elicitation/create"))
		a := c.connect(t, w, client.WithElicitationHandler(user(func(asked protocol.ElicitationParams) string { return asked.Message + " private-large" })))
		require.Equal(t, "accept map[size:Which size? private-large]", a.text("shop__plain"))
		require.JSONEq(t, `{"q":{"action":"accept","content":{"size":"Which size? private-large"}}}`, a.text("newer__plain"))

		calls := map[string]string{}
		var answered []string
		for _, record := range c.Records() {
			calls[record.RecordID] = record.ActionDetail.ToolName
			if record.ActionDetail.ToolName == "elicitation_accepted" {
				require.NotEmpty(t, record.ActionDetail.ResponseHash)
				answered = append(answered, calls[record.ActionDetail.ParentCallID])
			}
		}
		require.Equal(t, []string{"shop__plain", "newer__plain"}, answered)
		require.False(t, c.holds("private-large"))
		require.Equal(t, "decline <nil>", c.connect(t, w).text("shop__plain"), "this client takes no questions")
	})
}

func TestNoAnswerChangesASignedCallOrOutlastsAPause(t *testing.T) {
	t.Parallel()
	c := open(t, openPolicy, askingChild(t), newerServer(t, "sampling", "sampling/createMessage"))
	asked := 0
	a := c.connect(t, way{revision: olderRevision}, client.WithElicitationHandler(user(func(protocol.ElicitationParams) string {
		asked++
		c.SetPaused(true)
		return "large"
	})))
	id := apptest.RequireRefusal(t, govern.Pending, c.call("shop__held", `{}`).Err()).ProposalID
	require.NoError(t, c.Vote("chair", c.Proposal(id), "approve").Err())
	require.Equal(t, "decline <nil>", a.text("shop__held"))
	require.Zero(t, asked)
	require.Equal(t, 1, c.recorded("elicitation_not_relayed"))

	sampled := c.Approve(apptest.RequireRefusal(t, govern.Pending, c.call("sampling__plain", `{}`).Err()).ProposalID)
	require.Contains(t, sampled.Error.Reason, "such as sampling")

	require.Equal(t, "cancel <nil>", a.text("shop__plain"))
}

func TestOnlyItsCallerAnswersAQuestionAndAtAnyReplica(t *testing.T) {
	t.Parallel()
	c := open(t, openPolicy, askingChild(t))
	call, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.MCPURL(),
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"shop__plain"}}`))
	require.NoError(t, err)
	call.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + c.Token("growth")}, "Mcp-Session-Id": {"a-form"}}
	response, err := http.DefaultClient.Do(call)
	require.NoError(t, err)
	defer response.Body.Close()
	events := bufio.NewScanner(response.Body)
	next := func() string {
		for events.Scan() && !strings.HasPrefix(events.Text(), "data: ") {
		}
		return strings.TrimPrefix(events.Text(), "data: ")
	}
	var question request
	require.NoError(t, json.Unmarshal([]byte(next()), &question))
	answer := `{"jsonrpc":"2.0","id":%s,"result":{"action":"accept","content":{"size":%q}}}`
	c.postWith(c.Token("finance"), fmt.Sprintf(answer, question.ID, "another's"))
	(&company{Company: c.Replica()}).postWith(c.Token("growth"), fmt.Sprintf(answer, question.ID, "mine"))
	require.Contains(t, next(), "size:mine")
}

package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
)

// maxRounds bounds how often a server may ask for more input in one call.
const maxRounds = 16

// Client is the MCP client that made a call, for what a server asks of it meanwhile.
type Client struct {
	// ID tells it from the seat's other clients.
	ID string
	// Form, URL and Roots are what it has declared: the two modes of elicitation, and roots.
	Form, URL, Roots bool
	// Ask sends it a request and returns the result, or a *ClientError.
	Ask func(context.Context, Question) (jsontext.Value, error)
}

// Question is a server's request to a client.
type Question struct {
	// Key is the server's name for it, from revision 2026-07-28.
	Key    string             `json:"-"`
	Method protocol.MCPMethod `json:"method"`
	Params jsontext.Value     `json:"params,omitzero"`
}

// ClientError is a client's JSON-RPC error.
type ClientError struct{ Code int }

func (*ClientError) Error() string { return "the client answered with an error" }

type clientKey struct{}

// WithClient lets the server of a call put questions to its client.
func WithClient(ctx context.Context, client Client) context.Context {
	return context.WithValue(ctx, clientKey{}, client)
}

// clientOf returns a client that has declared nothing if the call has none.
func clientOf(ctx context.Context) Client {
	client, _ := ctx.Value(clientKey{}).(Client)
	return client
}

// capabilities are what bylaw declares to every server, as one session serves all of a seat's clients.
var capabilities = protocol.ClientCapabilities{
	Elicitation: &protocol.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}},
	Roots: &struct {
		ListChanged bool `json:"listChanged,omitempty"`
	}{ListChanged: true},
}

// answerServer answers a request of the server's own, as revisions before 2026-07-28 send them.
func (s *session) answerServer(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	result := jsontext.Value(`{}`)
	switch protocol.MCPMethod(request.Method) {
	case protocol.MethodPing:
	case protocol.MethodListRoots:
		result = s.answerRoots(s.askingCall(ctx))
	case protocol.MethodElicitationCreate:
		result = declined.answer
		if call := s.askingCall(ctx); call != nil {
			params, _ := json.Marshal(request.Params, json.Deterministic(true)) // it was decoded from JSON
			result = call.elicit(Question{Method: protocol.MethodElicitationCreate, Params: params})
		}
	default:
		return transport.NewJSONRPCErrorResponse(request.ID, protocol.METHOD_NOT_FOUND, "bylaw does not relay this request", nil), nil
	}
	return &transport.JSONRPCResponse{JSONRPC: protocol.JSONRPC_VERSION, ID: request.ID, Result: []byte(result)}, nil
}

type exchangeKey struct{}

// askingCall returns the call that a server's request belongs to, or nil. Over HTTP that is the one on whose stream it
// came. Otherwise it may be any that is under way: so a signed one counts, and none if they are of several clients.
func (s *session) askingCall(ctx context.Context) (asking *exchange) {
	if call, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return call
	}
	isAmbiguous := false
	for _, value := range s.exchanges.Range {
		call := value.(*exchange) //nolint:forcetypeassert // nothing else is stored
		if call.signed {
			return call
		}
		isAmbiguous = isAmbiguous || asking != nil && (call.route.caller != asking.route.caller || call.client.ID != asking.client.ID)
		if asking == nil || call.began.After(asking.began) {
			asking = call
		}
	}
	if isAmbiguous {
		return nil
	}
	return asking
}

// outcome is how an elicitation ended: the name of its record, and what the server is told.
type outcome struct {
	name   string
	answer jsontext.Value
}

var (
	declined  = outcome{"elicitation_declined", jsontext.Value(`{"action":"decline"}`)}
	cancelled = outcome{"elicitation_cancelled", jsontext.Value(`{"action":"cancel"}`)}
	// withheld is bylaw's own answer, to a question that it did not pass on.
	withheld = outcome{"elicitation_not_relayed", declined.answer}
)

// elicit puts a server's question to the client. The answer is on the record before the server has it.
func (e *exchange) elicit(question Question) jsontext.Value {
	got := e.askUser(question)
	recorded := e.server.gateway.engine.Do(e.ctx, e.route.caller.agent, got.name, func(c *govern.Call) error {
		if c.Company.Paused {
			return govern.Refuse(govern.Paused, "%s", c.Company.PauseCause())
		}
		// The caller may have been stopped while the question was open.
		if revoked, err := c.Revoked(e.origin); err != nil {
			return err
		} else if revoked {
			return govern.Refuse(govern.Unauthenticated, "the caller's token was revoked")
		}
		if err := c.CheckStanding(c.Caller()); err != nil {
			return err
		}
		c.Record.ActionDetail.ParentCallID = e.record
		c.MustRecord()
		return c.Answer(struct {
			Question jsontext.Value `json:"question,omitzero"`
			Answer   jsontext.Value `json:"answer"`
		}{question.Params, got.answer})
	})
	if recorded.Err() != nil {
		return cancelled.answer
	}
	return got.answer
}

func (e *exchange) askUser(question Question) outcome {
	var asked struct {
		Mode string `json:"mode"`
	}
	isMalformed := question.Params.Kind() != '{' || json.Unmarshal(question.Params, &asked) != nil
	isDeclared := e.client.Form && asked.Mode != "url" || e.client.URL && asked.Mode == "url"
	// An answer could change what the board signed.
	if e.signed || isMalformed || !isDeclared {
		return withheld
	}
	result, err := e.ask(e.ctx, question)
	var answer struct {
		Action  string         `json:"action"`
		Content jsontext.Value `json:"content,omitzero"`
	}
	if err != nil || json.Unmarshal(result, &answer) != nil {
		return cancelled
	}
	switch answer.Action {
	case "decline":
		return declined
	case "accept":
		if e.Local && e.server.checkPrivate(answer.Content, e.folders) != nil {
			return withheld
		}
		text, _ := json.Marshal(answer) // it was read strictly
		return outcome{"elicitation_accepted", text}
	}
	return cancelled
}

// inputRequired is how a server asks for more input from revision 2026-07-28.
type inputRequired struct {
	ResultType string              `json:"resultType"`
	Requests   map[string]Question `json:"inputRequests"`
	State      *string             `json:"requestState"`
}

// supply adds to a request the input that its result asks for, and reports whether it is to be sent again.
func (e *exchange) supply(result []byte, p *params) bool {
	var asked inputRequired
	if json.Unmarshal(result, &asked, lenient) != nil || asked.ResultType != "input_required" || len(asked.Requests) == 0 && asked.State == nil {
		return false
	}
	for _, request := range asked.Requests {
		if request.Method != protocol.MethodElicitationCreate && request.Method != protocol.MethodListRoots {
			return false
		}
	}
	p.RequestState, p.InputResponses = asked.State, map[string]jsontext.Value{}
	for _, key := range slices.Sorted(maps.Keys(asked.Requests)) {
		question := asked.Requests[key]
		question.Key = key
		if question.Method == protocol.MethodElicitationCreate {
			p.InputResponses[key] = e.elicit(question)
			continue
		}
		e.server.hasAskedRoots.Store(true)
		roots, err := e.clientRoots(key)
		if err != nil {
			return false
		}
		p.InputResponses[key] = roots.result()
	}
	return true
}

package mcp

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"
)

// lenient reads a message far enough to answer and record it. The arguments get
// their one strict reading later.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// member is a JSON member's text, and how often the message had it.
type member struct {
	text  jsontext.Value
	count int
}

func (m *member) UnmarshalJSON(text []byte) error {
	m.text, m.count = bytes.Clone(text), m.count+1
	return nil
}

func (m member) MarshalJSON() ([]byte, error) { return m.text, nil }

func (m member) IsZero() bool { return m.count == 0 }

// String is empty unless the member is a string.
func (m member) String() string {
	text, _ := jsontext.AppendUnquote(nil, m.text)
	return string(text)
}

// canonical spells a request's id one way, so that 7.0 names the request 7.
func (m member) canonical() string {
	text := m.text.Clone()
	_ = text.Canonicalize(jsontext.CanonicalizeRawInts(false)) // what cannot be respelled stays as it is
	return string(text)
}

// message is the parts of a JSON-RPC request that bylaw looks at.
type message struct {
	JSONRPC member `json:"jsonrpc,omitzero"`
	ID      member `json:"id,omitzero"`
	Method  member `json:"method,omitzero"`
	Params  struct {
		Name      member `json:"name,omitzero"`
		Arguments member `json:"arguments,omitzero"`
		Meta      member `json:"_meta,omitzero"`
		// RequestID is the request that a cancellation names.
		RequestID member `json:"requestId,omitzero"`
	} `json:"params"`
}

func (m *message) is(method protocol.MCPMethod) bool { return m.Method.String() == string(method) }

type toolCall struct {
	name      string
	arguments []byte
	fault     error
}

// read notes what the request is.
func (x *exchange) read(body []byte) {
	request, params := &x.request, &x.request.Params
	err := json.Unmarshal(body, request, lenient)
	if !request.is(protocol.MethodToolsCall) && (err == nil || !bytes.Contains(body, []byte(protocol.MethodToolsCall))) {
		return
	}
	x.call = &toolCall{name: params.Name.String(), arguments: params.Arguments.text}
	switch {
	case err != nil:
		x.call.fault = errors.New("the request is not one valid JSON-RPC message, or nests too deeply")
	case request.Method.count > 1 || params.Name.count > 1 || params.Arguments.count > 1:
		x.call.fault = errors.New("the request has method, name or arguments twice")
	}
}

// withoutArguments returns the body to hand to mcp-go, which would read a call's arguments loosely.
func (x *exchange) withoutArguments(body []byte) []byte {
	if x.call == nil || x.request.ID.IsZero() {
		return body
	}
	x.request.Params.Arguments = member{}
	if rest, err := json.Marshal(&x.request, lenient); err == nil {
		return rest
	}
	return body
}

func errorResponse(id jsontext.Value, code int, text string) []byte {
	type details struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	response, _ := json.Marshal(struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Error   details        `json:"error"`
	}{protocol.JSONRPC_VERSION, id, details{code, text}}, lenient)
	return response
}

// Package wire holds the JSON-RPC types that bylaw's MCP server and its client share.
// It does not import mcp-go, which would slow the start of bylaw-agent.
package wire

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// The methods that bylaw treats specially.
const (
	Initialize  = "initialize"
	CallTool    = "tools/call"
	Cancelled   = "notifications/cancelled"
	Initialized = "notifications/initialized"
	Listen      = "subscriptions/listen"
)

const (
	// SessionHeader names a client before revision 2026-07-28.
	SessionHeader = "Mcp-Session-Id"
	// ReopenedHeader marks a stream of notifications that takes the place of one which broke.
	ReopenedHeader = "Bylaw-Reopened"
)

// InternalError is JSON-RPC's code for a fault that is not the request's.
const InternalError = -32603

// Lenient reads a message far enough to answer and record it. A call's arguments
// are parsed strictly later.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// Field is the raw text of a JSON member, and how many times the message had it.
type Field struct {
	Text  jsontext.Value
	Count int
}

func (f *Field) UnmarshalJSON(text []byte) error {
	f.Text, f.Count = bytes.Clone(text), f.Count+1
	return nil
}

// String is empty unless the field is a string.
func (f Field) String() string {
	text, _ := jsontext.AppendUnquote(nil, f.Text)
	return string(text)
}

// Canonical spells a request's id one way, so that 7.0 names the request 7.
func (f Field) Canonical() string {
	text := f.Text.Clone()
	_ = text.Canonicalize(jsontext.CanonicalizeRawInts(false)) // what cannot be respelled stays as it is
	return string(text)
}

// Request is the parts of a JSON-RPC request or notification that bylaw looks at.
type Request struct {
	JSONRPC Field `json:"jsonrpc"`
	ID      Field `json:"id"`
	Method  Field `json:"method"`
	Params  struct {
		Name      Field `json:"name"`
		URI       Field `json:"uri"`
		Arguments Field `json:"arguments"`
		Meta      Field `json:"_meta"`
		// RequestID is the request that a cancellation names.
		RequestID Field `json:"requestId"`
		// ClientInfo and Capabilities are those of initialize.
		ClientInfo   Field `json:"clientInfo"`
		Capabilities Field `json:"capabilities"`
		// RequestState and InputResponses continue a request that asked for input.
		RequestState   Field `json:"requestState"`
		InputResponses Field `json:"inputResponses"`
	} `json:"params"`
	// Result or Error is set if the message is a client's answer to a request.
	Result Field `json:"result"`
	Error  Field `json:"error"`
}

// Parse reads a request. With an error, it still returns what came before the fault.
func Parse(text []byte) (*Request, error) {
	request := &Request{}
	return request, json.Unmarshal(text, request, Lenient)
}

func (r *Request) Is(method string) bool { return r.Method.String() == method }

func (r *Request) IsNotification() bool { return r.ID.Count == 0 }

func (r *Request) IsResponse() bool {
	return r.Method.Count == 0 && r.ID.Count > 0 && r.Result.Count+r.Error.Count > 0
}

func (r *Request) IsCancellation() bool { return r.Is(Cancelled) && r.IsNotification() }

// Meta is the part of a request's _meta that decides how it is answered and recorded.
type Meta struct {
	Version       Field `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities  Field `json:"io.modelcontextprotocol/clientCapabilities"`
	ProgressToken Field `json:"progressToken"`
	ClientInfo    Field `json:"io.modelcontextprotocol/clientInfo"`
	// CodexTurn is where Codex names its model and its conversation.
	CodexTurn Field `json:"x-codex-turn-metadata"`
}

// Meta is empty unless the request's _meta is an object.
func (r *Request) Meta() (meta Meta) {
	if r.Params.Meta.Text.Kind() == '{' {
		_ = json.Unmarshal(r.Params.Meta.Text, &meta, Lenient) // a Field takes any value
	}
	return meta
}

// Error is a JSON-RPC error.
type Error struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

// Response returns the error as the answer to a request, on one line. id may be nil.
func (e Error) Response(id jsontext.Value) []byte {
	response, _ := json.Marshal(struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Error   Error          `json:"error"`
	}{"2.0", id, e}, Lenient)
	return response
}

package mcp

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strconv"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/mcp/wire"
)

// reply is the answer to a request. It is one of four: an upstream tool's result, another
// method's result, a JSON-RPC error, or bylaw's own envelope.
type reply struct {
	result   *govern.PassedResult
	other    *otherResult
	failure  *wire.Error
	envelope []byte
	isError  bool // of the envelope
}

// otherResult is the result of a method other than tools/call.
type otherResult struct {
	Members map[string]jsontext.Value `json:",embed"`
	Meta    map[string]jsontext.Value `json:"_meta,omitempty"`
	// The rest is for revision 2026-07-28 on. No answer may be cached, as each is one caller's, and each read is recorded.
	ResultType string `json:"resultType,omitzero"`
	TTL        *int64 `json:"ttlMs,omitzero"`
	CacheScope string `json:"cacheScope,omitzero"`

	hasCacheHints bool
}

// resultOf returns a result with one member, which must be JSON that bylaw made.
func resultOf(member string, value any) *otherResult {
	text, _ := json.Marshal(value)
	return &otherResult{Members: map[string]jsontext.Value{member: text}}
}

func (r *otherResult) makeModern(serverInfo jsontext.Value) {
	if r.Meta == nil {
		r.Meta = map[string]jsontext.Value{}
	}
	r.ResultType, r.Meta[protocol.MetaKeyServerInfo] = cmp.Or(r.ResultType, string(protocol.ResultTypeComplete)), serverInfo
	if r.hasCacheHints {
		r.TTL, r.CacheScope = new(int64), "private"
	}
}

func envelopeReply(answer govern.Answer) reply {
	return reply{envelope: answer.Envelope(), isError: answer.Err() != nil}
}

// upstreamReply is an upstream tool's own result or error. Only what bylaw itself
// has to say comes in an envelope.
func upstreamReply(answer govern.Answer) reply {
	failure, result := &wire.Error{}, &govern.PassedResult{}
	if answer.Failure != nil && json.Unmarshal(answer.Failure.Passed, failure) == nil {
		return reply{failure: failure}
	}
	if answer.Err() != nil || result.Read(answer.Result) != nil {
		return envelopeReply(answer)
	}
	if result.Meta == nil {
		result.Meta = map[string]jsontext.Value{}
	}
	// To this client, the server and the protocol's revision are bylaw's.
	delete(result.Meta, protocol.MetaKeyServerInfo)
	result.ResultType, result.Meta["audit_id"] = "", strconv.AppendInt(nil, answer.AuditID, 10)
	return reply{result: result}
}

// encode returns a result or an envelope as a JSON-RPC response, on one line.
// serverInfo is given from revision 2026-07-28 on.
func (r reply) encode(id, serverInfo jsontext.Value) []byte {
	switch {
	case r.result != nil:
		if serverInfo != nil {
			r.result.ResultType, r.result.Meta[protocol.MetaKeyServerInfo] = string(protocol.ResultTypeComplete), serverInfo
		}
		return resultResponse(id, r.result)
	case r.other != nil:
		if serverInfo != nil {
			r.other.makeModern(serverInfo)
		}
		return resultResponse(id, r.other)
	}
	response := fmt.Appendf(make([]byte, 0, len(r.envelope)*5/2+128), `{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":`, id)
	response, _ = jsontext.AppendQuote(response, r.envelope) // an envelope is valid UTF-8
	response = append(append(response, `}],"structuredContent":`...), r.envelope...)
	if r.isError {
		response = append(response, `,"isError":true`...)
	}
	if serverInfo != nil {
		response = fmt.Appendf(response, `,"resultType":%q,"_meta":{%q:%s}`, protocol.ResultTypeComplete, protocol.MetaKeyServerInfo, serverInfo)
	}
	return append(response, "}}"...)
}

func resultResponse[Result any](id jsontext.Value, result Result) []byte {
	response, err := json.Marshal(struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Result  Result         `json:"result"`
	}{protocol.JSONRPC_VERSION, id, result}, wire.Lenient)
	if err != nil {
		return newError(wire.InternalError, "the answer could not be encoded").Response(id)
	}
	return response
}

// notification returns one line. params must be JSON that was read or made here.
func notification(method protocol.MCPMethod, params any) []byte {
	text, _ := json.Marshal(params, wire.Lenient)
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":%s}`, method, text)
}

func progressNotification(token jsontext.Value, update govern.Update) []byte {
	return notification(protocol.MethodNotificationProgress, struct {
		Message  string         `json:"message,omitzero"`
		Progress float64        `json:"progress"`
		Token    jsontext.Value `json:"progressToken"`
		Total    float64        `json:"total,omitzero"`
	}{update.Message, update.Progress, token, update.Total})
}

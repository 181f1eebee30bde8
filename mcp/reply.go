package mcp

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/govern"
)

// reply is the answer to a tools/call: an upstream server's result or error, or else an envelope.
type reply struct {
	Result *govern.PassedResult `json:"result,omitzero"`
	Error  *passedError         `json:"error,omitzero"`

	envelope []byte
	isError  bool
}

func enveloped(answer govern.Answer) reply {
	return reply{envelope: answer.Envelope(), isError: answer.Err() != nil}
}

// encode returns the JSON-RPC response, on one line. serverInfo is given from revision 2026-07-28 on.
func (r reply) encode(id, serverInfo jsontext.Value) []byte {
	if r.envelope == nil {
		if r.Result != nil && serverInfo != nil {
			r.Result.ResultType, r.Result.Meta[protocol.MetaKeyServerInfo] = string(protocol.ResultTypeComplete), serverInfo
		}
		response, err := json.Marshal(struct {
			JSONRPC string         `json:"jsonrpc"`
			ID      jsontext.Value `json:"id"`
			reply
		}{protocol.JSONRPC_VERSION, id, r}, lenient)
		if err != nil {
			return errorResponse(id, protocol.INTERNAL_ERROR, "the answer could not be encoded")
		}
		return response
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

// forLibrary returns the reply for mcp-go to send, with each part's text as it is.
func (r reply) forLibrary() (*protocol.CallToolResult, error) {
	parts := r.Result
	switch {
	case r.Error != nil:
		return nil, server.NewHandlerError(r.Error)
	case parts == nil:
		text := protocol.NewTextContent(string(r.envelope))
		return &protocol.CallToolResult{Content: []protocol.Content{text}, RawStructuredContent: r.envelope, IsError: r.isError}, nil
	}
	result := &protocol.CallToolResult{RawStructuredContent: []byte(parts.StructuredContent), IsError: parts.IsError}
	for _, block := range parts.Content {
		result.Content = append(result.Content, rawBlock{text: block})
	}
	if parts.Meta != nil {
		result.Meta = &protocol.Meta{AdditionalFields: map[string]any{}}
		for name, value := range parts.Meta {
			result.Meta.AdditionalFields[name] = value
		}
	}
	return result, nil
}

// rawBlock is content of any type. It embeds one only to count as protocol.Content.
type rawBlock struct {
	protocol.TextContent
	text jsontext.Value
}

func (b rawBlock) MarshalJSON() ([]byte, error) { return b.text, nil }

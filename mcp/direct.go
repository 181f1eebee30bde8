package mcp

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"
)

// isPlainCall reports whether a request is a well-formed tools/call that has nothing
// for mcp-go to check or to stream. Such a call is answered directly, as mcp-go
// would set up a session for it and decode it three more times.
func (x *exchange) isPlainCall(header http.Header) bool {
	if x.call == nil || x.call.fault != nil || x.call.name == "" || header.Get("Content-Type") != "application/json" {
		return false
	}
	request, version := x.call.request, header.Get(protocol.HeaderProtocolVersion)
	return request.JSONRPC.count == 1 && request.JSONRPC.String() == protocol.JSONRPC_VERSION &&
		request.ID.count == 1 && isPlainID(request.ID.text) && request.Params.Meta.IsZero() &&
		(version == "" || protocol.IsValidProtocolVersion(version) && !protocol.IsModernProtocol(version))
}

func isPlainID(id jsontext.Value) bool {
	var number int64
	return id.Kind() == '"' && id.IsValid() || id.Kind() == '0' && json.Unmarshal(id, &number) == nil
}

func (s *Server) answerDirectly(w http.ResponseWriter, r *http.Request, x *exchange) {
	response := s.answer(r.Context(), x).encode(x.call.request.ID.text)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(response, '\n')) // a client that has gone needs no answer
}

package mcp

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
)

// mcp-go reads a request five times and a result three, which is a fifth of a
// small call's cost and most of a large one's. So a tools/call that is plainly in
// order, and needs no stream, has its result framed here. Anything in doubt is
// left to mcp-go, and a test holds the two framings equal.

// callMeta is the part of a request's _meta that decides how it is answered.
type callMeta struct {
	Version      string         `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
	Progress     jsontext.Value `json:"progressToken"`
}

// isPlain reports whether a tools/call can be answered without mcp-go.
func (s *Server) isPlain(header http.Header, request *message) bool {
	var meta callMeta
	if !request.Params.Meta.IsZero() && json.Unmarshal(request.Params.Meta.text, &meta) != nil {
		return false
	}
	_, notInteger := strconv.ParseInt(string(request.ID.text), 10, 53)
	name, version := request.Params.Name.String(), header.Get(protocol.HeaderProtocolVersion)
	switch tool := s.engine.Lookup(name); {
	case tool == nil, meta.Progress != nil && tool.Toolset == govern.ToolsetUpstream:
		return false
	case header.Get("Content-Type") != "application/json" || request.JSONRPC.String() != protocol.JSONRPC_VERSION:
		return false
	case request.ID.count != 1 || notInteger != nil && request.ID.String() == "":
		return false
	case version != "" && !protocol.IsValidProtocolVersion(version):
		return false
	case !protocol.IsModernProtocol(version):
		return meta.Version == ""
	}
	return meta.Version == version && meta.Capabilities.Kind() == '{' && header.Get(protocol.HeaderLastEventID) == "" &&
		protocol.ValidateStandardHeadersFunc(header.Get, version, protocol.MethodToolsCall, func() (string, bool) { return name, true }) == nil
}

func (s *Server) answerDirectly(w http.ResponseWriter, r *http.Request, x *exchange) {
	var serverInfo jsontext.Value
	if protocol.IsModernProtocol(r.Header.Get(protocol.HeaderProtocolVersion)) {
		serverInfo = s.info
	}
	answer := s.answer(r.Context(), x)
	response := append(answer.encode(x.request.ID.text, serverInfo), '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(response)))
	if serverInfo != nil && answer.Error != nil {
		w.WriteHeader(modernStatus(answer.Error.Code))
	}
	_, _ = w.Write(response) // a client that has gone needs no answer
}

// modernStatus is the HTTP status that revision 2026-07-28 gives a JSON-RPC error.
func modernStatus(code int) int {
	switch code {
	case protocol.METHOD_NOT_FOUND:
		return http.StatusNotFound
	case protocol.HEADER_MISMATCH, protocol.MISSING_REQUIRED_CLIENT_CAPABILITY, protocol.UNSUPPORTED_PROTOCOL_VERSION,
		protocol.INVALID_REQUEST, protocol.INVALID_PARAMS, protocol.PARSE_ERROR:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

package mcp

import (
	"encoding/json/v2"
	"mime"
	"net/http"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/mcp/wire"
)

// isModern reports whether a call follows revision 2026-07-28 or later, in which
// each request names its version. Earlier revisions agree on it in initialize.
func (c *incoming) isModern(header http.Header) bool {
	version := c.meta.Version.String()
	return protocol.IsModernProtocol(header.Get(protocol.HeaderProtocolVersion)) || protocol.IsModernProtocol(version) ||
		version != "" && !protocol.IsValidProtocolVersion(version)
}

// checkProtocol returns the HTTP status and the error for a call that breaks
// JSON-RPC or MCP, and status 0 for one that may run.
func (c *incoming) checkProtocol(header http.Header) (status int, failure *wire.Error) {
	modern, version := c.modern, header.Get(protocol.HeaderProtocolVersion)
	switch {
	case !isJSON(header.Get("Content-Type")):
		failure = newError(protocol.INVALID_REQUEST, "Invalid content type: must be 'application/json'")
	case c.malformed != nil && (c.IsNotification() || !c.Is(string(c.method))):
		failure = newError(protocol.PARSE_ERROR, c.malformed.Error())
	case !c.IsNotification() && !isStringOrNumber(c.ID):
		failure = newError(protocol.INVALID_REQUEST, "Invalid request id")
	case modern:
		failure = c.checkModern(header)
	case version != "" && !protocol.IsValidProtocolVersion(version):
		failure = newError(protocol.INVALID_REQUEST, "Unsupported protocol version: "+version)
	}
	if failure != nil {
		return http.StatusBadRequest, failure
	}

	switch {
	case c.JSONRPC.String() != protocol.JSONRPC_VERSION:
		failure = newError(protocol.INVALID_REQUEST, "Invalid JSON-RPC version")
	case c.IsNotification():
		return http.StatusAccepted, nil
	case !isAbsentOr(c.Params.Name, '"') || !isAbsentOr(c.Params.Meta, '{'):
		failure = newError(protocol.INVALID_PARAMS, "name must be a string, and _meta an object")
	default:
		return 0, nil
	}
	return errorStatus(failure.Code, modern), failure
}

// checkModern checks that the headers repeat the body, and that _meta has what initialize once carried.
func (c *incoming) checkModern(header http.Header) *wire.Error {
	version, headerVersion := c.meta.Version.String(), header.Get(protocol.HeaderProtocolVersion)
	switch {
	case header.Get(protocol.HeaderLastEventID) != "":
		return newError(protocol.HEADER_MISMATCH, "a stream cannot be resumed with Last-Event-ID: send the request again with a new id")
	case version == "":
		return newError(protocol.INVALID_PARAMS, "missing or invalid _meta field "+protocol.MetaKeyProtocolVersion)
	case headerVersion != version:
		return newError(protocol.HEADER_MISMATCH, "the "+protocol.HeaderProtocolVersion+" header must match "+protocol.MetaKeyProtocolVersion)
	case !protocol.IsValidProtocolVersion(version):
		unsupported := protocol.UnsupportedProtocolVersionError{Version: version, Supported: protocol.ValidProtocolVersions}.JSONRPCError().Error
		data, _ := json.Marshal(unsupported.Data, wire.Lenient)
		return &wire.Error{Code: unsupported.Code, Message: unsupported.Message, Data: data}
	case c.meta.Capabilities.Text.Kind() != '{':
		return newError(protocol.INVALID_PARAMS, "missing or invalid _meta field "+protocol.MetaKeyClientCapabilities)
	}
	if err := protocol.ValidateStandardHeadersFunc(header.Get, version, c.method, func() (string, bool) { return c.name, true }); err != nil {
		return newError(protocol.HEADER_MISMATCH, err.Error())
	}
	return nil
}

// errorStatus is the HTTP status of a JSON-RPC error. Before revision 2026-07-28 it is always 200.
func errorStatus(code int, modern bool) int {
	if !modern {
		return http.StatusOK
	}
	switch code {
	case protocol.METHOD_NOT_FOUND:
		return http.StatusNotFound
	case protocol.HEADER_MISMATCH, protocol.MISSING_REQUIRED_CLIENT_CAPABILITY, protocol.UNSUPPORTED_PROTOCOL_VERSION,
		protocol.INVALID_REQUEST, protocol.INVALID_PARAMS, protocol.PARSE_ERROR:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func newError(code int, message string) *wire.Error { return &wire.Error{Code: code, Message: message} }

func isJSON(contentType string) bool {
	if contentType == "application/json" {
		return true // parsing allocates
	}
	mediaType, _, err := mime.ParseMediaType(contentType)
	return err == nil && mediaType == "application/json"
}

func isStringOrNumber(f wire.Field) bool { return f.Text.Kind() == '"' || f.Text.Kind() == '0' }

// isAbsentOr reports whether a field is missing, null, or begins with the given character.
func isAbsentOr(f wire.Field, first byte) bool {
	return f.Count == 0 || f.Text[0] == 'n' || f.Text[0] == first
}

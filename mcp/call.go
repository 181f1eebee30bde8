package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/gateway"
	"github.com/bylaw/bylaw/mcp/wire"
)

// incoming is a request that bylaw answers without mcp-go, which reads a request
// five times and a result three, and parses arguments loosely.
type incoming struct {
	*wire.Request
	body   []byte
	method protocol.MCPMethod
	// name is the tool's or the prompt's name, or the resource's URI.
	name  string
	meta  wire.Meta
	token string
	// modern is set from revision 2026-07-28.
	modern bool
	// malformed says why the call is refused, if its JSON is broken or ambiguous.
	malformed error
	// wait is how long the call may wait for the board.
	wait time.Duration
}

// asIncoming returns nil for a request that is left to mcp-go. A body that does not
// parse counts as a tool's call if it may be one, so that the attempt is recorded.
func asIncoming(r *http.Request, request *wire.Request, body []byte, parseErr error) *incoming {
	call := &incoming{Request: request, body: body, method: protocol.MCPMethod(request.Method.String()), name: request.Params.Name.String(), token: web.Bearer(r)}
	switch {
	case call.method == wire.CallTool, parseErr != nil && bytes.Contains(body, []byte(wire.CallTool)):
		call.method = wire.CallTool
	case parseErr != nil, call.method == protocol.MethodPromptsGet && !gateway.IsPrompt(call.name):
		return nil
	case !slices.Contains(upstreamMethods, call.method):
		return nil
	case call.method != protocol.MethodPromptsGet:
		call.name = request.Params.URI.String()
	}
	call.meta = request.Meta()
	call.modern = call.isModern(r.Header)
	switch params := &request.Params; {
	case parseErr != nil:
		call.malformed = errors.New("the request is not one valid JSON-RPC message, or nests too deeply")
	case request.Method.Count > 1 || params.Name.Count > 1 || params.Arguments.Count > 1 || params.URI.Count > 1:
		call.malformed = errors.New("the request has method, name, uri or arguments twice")
	}
	return call
}

// serveCall answers a request, and leaves a record of each that is an action.
func (s *Server) serveCall(w http.ResponseWriter, r *http.Request, call *incoming) {
	r = r.WithContext(withClient(r, call.meta))
	ctx, out := r.Context(), &responder{w: w}
	defer out.close()

	if status, failure := call.checkProtocol(r.Header); status != 0 {
		s.engine.Reject(ctx, call.token, call.recordedName(), errors.New("the request broke the protocol"))
		out.respond(status, call.errorResponse(failure))
		return
	}
	if call.method == wire.Listen && call.modern {
		s.serveListen(out, r, call)
		return
	}
	if call.malformed == nil {
		call.wait, call.malformed = wire.Wait(r.URL)
	}
	if call.wait > wire.DefaultWait {
		web.AllowLonger(w, call.wait)
		defer out.keepAlive(keepAliveInterval)()
	}
	answer := s.converse(r, out, call)

	switch {
	case answer.failure != nil:
		out.respond(errorStatus(answer.failure.Code, call.modern), answer.failure.Response(call.ID.Text))
	case call.modern:
		out.respond(http.StatusOK, answer.encode(call.ID.Text, s.info))
	default:
		out.respond(http.StatusOK, answer.encode(call.ID.Text, nil))
	}
}

// listener returns what sends a call's progress, or nil if the call asks for none.
func (c *incoming) listener(out *responder) func(govern.Update) {
	progressToken := c.meta.ProgressToken
	if !isStringOrNumber(progressToken) {
		return nil
	}
	return func(update govern.Update) {
		out.send(progressNotification(progressToken.Text, update)) // a slow client misses an update
	}
}

// recordedName is what a request that reaches no action is recorded as.
func (c *incoming) recordedName() string {
	if c.method == wire.CallTool {
		return c.name
	}
	return strings.ReplaceAll(string(c.method), "/", ".")
}

// runCall passes a call to the pipeline, also if its tool is unknown or hidden.
func (s *Server) runCall(ctx context.Context, r *http.Request, call *incoming) reply {
	if call.method != wire.CallTool {
		return s.runUpstreamMethod(ctx, r, call)
	}
	if call.malformed != nil {
		return envelopeReply(s.engine.Reject(ctx, call.token, call.name, call.malformed))
	}
	action := s.engine.Parse(call.name, call.Params.Arguments.Text)
	isUpstream := action.Tool != nil && action.Tool.Toolset == govern.ToolsetUpstream
	if isUpstream && !gateway.IsTool(call.name) {
		action.Tool = nil
	}
	answer := s.runAction(ctx, call, action)
	if isUpstream {
		return upstreamReply(answer)
	}
	return envelopeReply(answer)
}

func (s *Server) runAction(ctx context.Context, call *incoming, action *govern.Action) govern.Answer {
	action.Wait = call.wait
	ctx, done := s.track(ctx, callKey{token: cmp.Or(call.token, action.SeatToken), id: call.ID.Canonical()})
	defer done()
	return s.engine.Call(ctx, call.token, action)
}

// errorResponse is empty for a notification, and echoes only a valid id.
func (c *incoming) errorResponse(failure *wire.Error) []byte {
	switch {
	case failure == nil:
		return nil
	case isStringOrNumber(c.ID):
		return failure.Response(c.ID.Text)
	}
	return failure.Response(nil)
}

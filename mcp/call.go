package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/wire"
)

// toolCall is one tools/call request. bylaw answers these without mcp-go, which
// reads a request five times and a result three, and parses arguments loosely.
type toolCall struct {
	*wire.Request
	name string
	meta wire.Meta
	// malformed says why the call is refused, if its JSON is broken or ambiguous.
	malformed error
	// wait is how long the call may wait for the board.
	wait time.Duration
}

// asToolCall returns nil for any other request. A body that does not parse counts
// as a call if it may be one, so that the attempt is recorded.
func asToolCall(request *wire.Request, body []byte, parseErr error) *toolCall {
	if !request.Is(wire.CallTool) && (parseErr == nil || !bytes.Contains(body, []byte(wire.CallTool))) {
		return nil
	}
	call := &toolCall{Request: request, name: request.Params.Name.String(), meta: request.Meta()}
	switch {
	case parseErr != nil:
		call.malformed = errors.New("the request is not one valid JSON-RPC message, or nests too deeply")
	case request.Method.Count > 1 || request.Params.Name.Count > 1 || request.Params.Arguments.Count > 1:
		call.malformed = errors.New("the request has method, name or arguments twice")
	}
	return call
}

// serveCall answers every tools/call, and leaves a record of each.
func (s *Server) serveCall(w http.ResponseWriter, r *http.Request, token string, call *toolCall) {
	ctx, out := r.Context(), &responder{w: w}
	defer out.close()

	if status, failure := call.checkProtocol(r.Header); status != 0 {
		s.engine.Reject(ctx, token, call.name, errors.New("the request broke the protocol"))
		out.respond(status, call.errorResponse(failure))
		return
	}
	if call.malformed == nil {
		call.wait, call.malformed = wire.Wait(r.URL)
	}
	if call.wait > wire.DefaultWait {
		web.AllowLonger(w, call.wait)
		defer out.keepAlive(keepAliveInterval)()
	}
	if progressToken := call.meta.ProgressToken; isStringOrNumber(progressToken) {
		ctx = govern.WithListener(ctx, func(update govern.Update) {
			out.send(progressNotification(progressToken.Text, update)) // a slow client misses an update
		})
	}
	answer := s.runCall(ctx, token, call)

	switch modern := call.isModern(r.Header); {
	case answer.failure != nil:
		out.respond(errorStatus(answer.failure.Code, modern), answer.failure.Response(call.ID.Text))
	case modern:
		out.respond(http.StatusOK, answer.encode(call.ID.Text, s.info))
	default:
		out.respond(http.StatusOK, answer.encode(call.ID.Text, nil))
	}
}

// runCall passes a call to the pipeline, also if its tool is unknown or hidden.
func (s *Server) runCall(ctx context.Context, token string, call *toolCall) reply {
	if call.malformed != nil {
		return envelopeReply(s.engine.Reject(ctx, token, call.name, call.malformed))
	}
	action := s.engine.Parse(call.name, call.Params.Arguments.Text)
	action.Wait = call.wait
	ctx, done := s.track(ctx, callKey{token: cmp.Or(token, action.SeatToken), id: call.ID.Canonical()})
	defer done()
	answer := s.engine.Call(ctx, token, action)
	if action.Tool != nil && action.Tool.Toolset == govern.ToolsetUpstream {
		return upstreamReply(answer)
	}
	return envelopeReply(answer)
}

// errorResponse is empty for a notification, and echoes only a valid id.
func (c *toolCall) errorResponse(failure *wire.Error) []byte {
	switch {
	case failure == nil:
		return nil
	case isStringOrNumber(c.ID):
		return failure.Response(c.ID.Text)
	}
	return failure.Response(nil)
}

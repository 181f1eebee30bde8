// Package mcp serves the engine's tools over the Model Context Protocol.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/prompts"
)

const serverName = "bylaw"

const instructions = `You hold a seat in a company that a human board oversees. Call get_context first.
Every call is recorded. Give each change a new idempotency_key, and reuse a key only to retry that same call.
A refusal has error.code and a hint that says what to do next. PROPOSAL_REQUIRED comes with a draft_proposal: pass it to
proposal_create, then go on with other work; the action runs by itself once the board has signed.
Money is a decimal string with a currency. Lists take limit and cursor.`

// dispatcher is the one tool that mcp-go knows. Every call is routed to it, so
// that calls of unknown and hidden tools reach the pipeline, and the ledger, too.
const dispatcher = "dispatch"

// Server is a stateless MCP endpoint, so any replica can answer any request.
type Server struct {
	engine    *govern.Engine
	info      jsontext.Value // the server's name and version
	publicURL *url.URL
	protocol  *server.StreamableHTTPServer
	running   runningCalls
	replica   string // tells this process from the others
}

// exchange is what the handlers need to know of one HTTP request.
type exchange struct {
	// ctx is the HTTP request's own, which only a hang-up ends.
	ctx      context.Context //nolint:containedctx // lives within one request
	token    string
	query    string
	request  message
	call     *toolCall
	answered bool
	listed   []protocol.Tool
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	return ctx.Value(exchangeKey{}).(*exchange) //nolint:forcetypeassert // ServeHTTP is the only way in
}

// NewServer returns the endpoint. publicURL may be nil.
func NewServer(engine *govern.Engine, version string, publicURL *url.URL, log *slog.Logger) *Server {
	s := &Server{engine: engine, publicURL: publicURL, replica: rand.Text()}
	s.info, _ = json.Marshal(map[string]string{"name": serverName, "version": version})
	hooks := &server.Hooks{}
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, request *protocol.CallToolRequest) { request.Params.Name = dispatcher })
	hooks.AddOnRequestInitialization(s.prepareList)
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *protocol.ListToolsRequest, result *protocol.ListToolsResult) {
		result.Tools = exchangeOf(ctx).listed
	})
	core := server.NewMCPServer(serverName, version,
		server.WithToolCapabilities(false), server.WithPromptCapabilities(false), server.WithInstructions(instructions),
		server.WithHooks(hooks), server.WithRecovery())
	core.AddTool(protocol.NewTool(dispatcher), s.dispatch)
	for _, prompt := range prompts.All() {
		core.AddPrompt(protocol.Prompt{Name: prompt.Name, Title: prompt.Title, Description: prompt.Description},
			func(context.Context, protocol.GetPromptRequest) (*protocol.GetPromptResult, error) {
				message := protocol.NewPromptMessage(protocol.RoleUser, protocol.NewTextContent(prompt.Text))
				return protocol.NewGetPromptResult(prompt.Description, []protocol.PromptMessage{message}), nil
			})
	}
	s.protocol = server.NewStreamableHTTPServer(core, server.WithStateLess(true), server.WithStreamableHTTPLogger(log),
		server.WithDisableLocalhostProtection(true)) // web.CheckOrigin does that, and checks Origin too
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{ctx: r.Context(), token: web.Bearer(r), query: r.URL.RawQuery, listed: []protocol.Tool{}}
	if err := web.CheckOrigin(r, s.publicURL); err != nil {
		s.turnAway(w, r, x, http.StatusForbidden, err)
		return
	}
	if r.Method != http.MethodPost {
		// Without sessions there is no stream to listen to, and nothing to delete.
		w.Header().Set("Allow", http.MethodPost)
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	body, err := web.ReadBody(w, r)
	if err != nil {
		s.turnAway(w, r, x, http.StatusRequestEntityTooLarge, err)
		return
	}
	x.read(body)
	if x.request.isCancellation() {
		s.cancel(r.Context(), x.token, x.request.Params.RequestID)
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if x.call != nil && x.call.fault == nil && s.isPlain(r.Header, &x.request) {
		s.answerDirectly(w, r, x)
		return
	}

	body = x.withoutArguments(body)
	r = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x))
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	s.protocol.ServeHTTP(w, r)
	if x.call != nil && !x.answered {
		s.engine.Reject(r.Context(), x.token, x.call.name, errors.New("the request broke the protocol"))
	}
}

// turnAway records a request that was refused unread.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, x *exchange, status int, why error) {
	s.engine.Reject(r.Context(), x.token, "unread_request", why)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(errorResponse(nil, protocol.INVALID_REQUEST, why.Error()))
}

func (s *Server) dispatch(ctx context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
	// Without sessions, mcp-go lets anyone cancel a request by its id, so its context is not followed.
	x := exchangeOf(ctx)
	ctx, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(x.ctx, hangUp)()
	if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
		ctx = govern.WithListener(ctx, progressSender(ctx, meta.ProgressToken))
	}
	return s.answer(ctx, x).forLibrary()
}

func (s *Server) answer(ctx context.Context, x *exchange) reply {
	x.answered = true
	switch {
	case x.call == nil: // mcp-go reads member names in any case
		return enveloped(s.engine.Reject(ctx, x.token, "unread_request", errors.New("JSON-RPC member names are in lower case")))
	case x.call.fault != nil:
		return enveloped(s.engine.Reject(ctx, x.token, x.call.name, x.call.fault))
	}
	action := s.engine.Parse(x.call.name, x.call.arguments)
	ctx, done := s.track(ctx, callKey{token: cmp.Or(x.token, action.SeatToken), id: x.request.ID.canonical()})
	defer done()
	if action.Tool != nil && action.Tool.Toolset == govern.ToolsetUpstream {
		return passedOn(s.engine.Call(ctx, x.token, action))
	}
	return enveloped(s.engine.Call(ctx, x.token, action))
}

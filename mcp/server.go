// Package mcp serves the engine's tools over the Model Context Protocol.
package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"log/slog"
	"net/http"
	"net/url"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/prompts"
	"github.com/bylaw/bylaw/mcp/wire"
)

const serverName = "bylaw"

const instructions = `You hold a seat in a company that a human board oversees. Call get_context first.
Every call is recorded. Give each change a new idempotency_key, and reuse a key only to retry that same call.
A refusal has error.code and a hint that says what to do next. PROPOSAL_REQUIRED comes with a draft_proposal: pass it to
proposal_create, then go on with other work; the action runs by itself once the board has signed.
A server's tool that needs the board waits for it: on PENDING make the same call again, and on REJECTED heed the reason.
Money is a decimal string with a currency. Lists take limit and cursor.`

// Server is a stateless MCP endpoint, so any replica can answer any request.
// It answers tools/call and cancellations itself, and leaves the rest to mcp-go.
type Server struct {
	engine    *govern.Engine
	info      jsontext.Value // the server's name and version
	publicURL *url.URL
	library   *server.StreamableHTTPServer
	running   runningCalls
	replica   string // tells this process from the others
}

// NewServer returns the endpoint. publicURL may be nil.
func NewServer(engine *govern.Engine, version string, publicURL *url.URL, log *slog.Logger) *Server {
	s := &Server{engine: engine, publicURL: publicURL, replica: rand.Text()}
	s.info, _ = json.Marshal(map[string]string{"name": serverName, "version": version})
	engine.Writer().OnBroadcast(s.hearCancellation)
	hooks := &server.Hooks{}
	hooks.AddOnRequestInitialization(s.prepareList)
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *protocol.ListToolsRequest, result *protocol.ListToolsResult) {
		result.Tools = listingOf(ctx).tools
	})
	core := server.NewMCPServer(serverName, version,
		server.WithToolCapabilities(false), server.WithPromptCapabilities(false), server.WithInstructions(instructions),
		server.WithHooks(hooks), server.WithRecovery())
	for _, prompt := range prompts.All() {
		core.AddPrompt(protocol.Prompt{Name: prompt.Name, Title: prompt.Title, Description: prompt.Description},
			func(context.Context, protocol.GetPromptRequest) (*protocol.GetPromptResult, error) {
				message := protocol.NewPromptMessage(protocol.RoleUser, protocol.NewTextContent(prompt.Text))
				return protocol.NewGetPromptResult(prompt.Description, []protocol.PromptMessage{message}), nil
			})
	}
	s.library = server.NewStreamableHTTPServer(core, server.WithStateLess(true), server.WithStreamableHTTPLogger(log),
		server.WithDisableLocalhostProtection(true)) // web.CheckOrigin does that, and checks Origin too
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := web.CheckOrigin(r, s.publicURL); err != nil {
		s.rejectUnread(w, r, http.StatusForbidden, err)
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
		s.rejectUnread(w, r, http.StatusRequestEntityTooLarge, err)
		return
	}
	if messages := readBatch(r.Header, body); len(messages) > 0 {
		s.serveBatch(w, r, messages)
		return
	}
	s.serveMessage(w, r, body)
}

func (s *Server) serveMessage(w http.ResponseWriter, r *http.Request, body []byte) {
	token := web.Bearer(r)
	request, err := wire.Parse(body)
	if request.IsCancellation() {
		s.cancel(r.Context(), token, request.Params.RequestID)
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if call := asToolCall(request, body, err); call != nil {
		s.serveCall(w, r, token, call)
		return
	}
	if request.Is(string(protocol.MethodToolsList)) {
		r = r.WithContext(context.WithValue(r.Context(), listingKey{}, &listing{token: token, query: r.URL.RawQuery, modern: protocol.IsModernProtocol(request.Meta().Version.String())}))
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	s.library.ServeHTTP(w, r)
}

// rejectUnread refuses and records a request whose body was not parsed.
func (s *Server) rejectUnread(w http.ResponseWriter, r *http.Request, status int, why error) {
	s.engine.Reject(r.Context(), web.Bearer(r), "unread_request", why)
	(&responder{w: w}).respond(status, newError(protocol.INVALID_REQUEST, why.Error()).Response(nil))
}

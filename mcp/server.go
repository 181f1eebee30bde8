// Package mcp serves the engine's tools over the Model Context Protocol.
package mcp

import (
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"net/http"
	"net/url"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/memory"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/wire"
)

const serverName = "bylaw"

// Server is an MCP endpoint that keeps no sessions, so any replica can take any call.
// It leaves the handshake and two lists to mcp-go, and answers the rest itself.
type Server struct {
	engine      *govern.Engine
	info        jsontext.Value // the server's name and version
	publicURL   *url.URL
	library     *server.StreamableHTTPServer
	running     runningCalls
	questions   openQuestions
	subscribers subscribers
	refreshes   rate.Sometimes
	replica     string // tells this process from the others
}

// NewServer returns the endpoint. publicURL may be nil.
func NewServer(engine *govern.Engine, version string, publicURL *url.URL, log *slog.Logger) *Server {
	s := &Server{engine: engine, publicURL: publicURL, replica: rand.Text()}
	s.info, _ = json.Marshal(map[string]string{"name": serverName, "version": version})
	s.questions.byCaller = map[string]map[string]*question{}
	s.subscribers.byCaller, s.subscribers.streams = map[string]map[string]*subscriber{}, map[string]int{}
	s.refreshes.Interval = streamInterval
	engine.Writer().OnBroadcast(s.hearCancellation)
	engine.Writer().OnBroadcast(s.hearResponse)
	s.library = newLibrary(version, log)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := web.CheckOrigin(r, s.publicURL); err != nil {
		s.rejectUnread(w, r, http.StatusForbidden, err)
		return
	}
	if r.Method == http.MethodGet && s.serveGet(w, r) {
		return
	}
	if r.Method != http.MethodPost {
		// There is no session to delete, and no stream for a stranger.
		w.Header().Set("Allow", http.MethodPost)
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	body, err := web.ReadBody(w, r)
	if errors.Is(err, memory.ErrBusy) {
		w.Header().Set("Retry-After", "1")
		refusal := s.engine.TurnAway(err).Refusal
		(&responder{w: w}).respond(http.StatusServiceUnavailable, newError(wire.InternalError, refusal.Error()).Response(nil))
		return
	} else if err != nil {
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
	if err == nil && request.IsResponse() {
		s.takeResponse(w, r, token, request)
		return
	}
	if call := asIncoming(r, request, body, err); call != nil {
		s.serveCall(w, r, call)
		return
	}
	s.serveByLibrary(w, r, request, body)
}

// rejectUnread refuses and records a request whose body was not parsed.
func (s *Server) rejectUnread(w http.ResponseWriter, r *http.Request, status int, why error) {
	s.engine.Reject(r.Context(), web.Bearer(r), "unread_request", why)
	(&responder{w: w}).respond(status, newError(protocol.INVALID_REQUEST, why.Error()).Response(nil))
}

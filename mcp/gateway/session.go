package gateway

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

const (
	maxMessageSize = 16 << 20
	maxTools       = 1000
	// ownName is what bylaw calls itself in MCP, as a client and as a server.
	ownName = "bylaw"
)

// silent is mcp-go's log, whose lines can quote a URL or a message.
var silent = slog.New(slog.DiscardHandler)

// linkError is a failed request, in words that hold nothing of the config or the server's.
type linkError struct {
	reason string
	// unprocessed is set if the server surely did not act on the request.
	unprocessed bool
	// lost is set if the session is of no more use.
	lost      bool
	timedOut  bool
	cancelled bool
	// retryAfter is set for HTTP 429, and passed if that came with a JSON-RPC error.
	retryAfter time.Duration
	passed     *protocol.JSONRPCErrorDetails
}

func (e *linkError) Error() string { return e.reason }

var (
	errNotSent   = &linkError{reason: "its connection has closed", unprocessed: true, lost: true}
	errOwnServer = &linkError{reason: "it is bylaw itself, which would govern its own tools without end"}
	errTooLarge  = &linkError{reason: fmt.Sprintf("it sent a message larger than %d MiB", maxMessageSize>>20)}
	errTimedOut  = &linkError{reason: "it did not answer in time: raise timeout in its entry, or UPSTREAM_TIMEOUT", timedOut: true}
)

// session is one connection to a server. mcp-go's client opens it; tools are listed
// and called on the transport itself, as the client's types would alter what passes.
type session struct {
	// id names the session among all replicas.
	id    string
	link  transport.BidirectionalInterface
	child *child // nil over HTTP
	// version is set if each request must name the protocol's revision.
	version string
	// stateless is set for an HTTP server that keeps no session, and so nothing of a caller.
	stateless bool
	// ended is closed if the child exits.
	ended <-chan struct{}
	// lifetime ends when stop is called.
	lifetime context.Context //nolint:containedctx // what the session starts ends with it
	stop     context.CancelFunc

	// capabilities and instructions are the server's.
	capabilities protocol.ServerCapabilities
	instructions string
	roots        sessionRoots
	watched      watchedResources
	resources    atomic.Pointer[resourceList]
	// resourcesChanged is set when the server says so.
	resourcesChanged atomic.Bool
	// Only the goroutine that lists uses these three.
	prompts           []jsontext.Value
	resourcesListedAt time.Time
	resourcesNote     []string

	lastID    atomic.Int64
	exchanges sync.Map // of the calls under way, by progress token
	// inUse is read-locked by each call, so that closing can wait for them.
	inUse sync.RWMutex
	calls atomic.Int64 // under way
	// used is set from the first call, and announced once the database has it as its caller's latest.
	used, announced atomic.Bool
}

// connect opens a session. changed is called when the server says that its tools have.
// With an error, it still returns any session that it opened, closed.
func connect(ctx context.Context, config Config, timeout time.Duration, changed func()) (s *session, err error) {
	if config.Problem != "" {
		return nil, &linkError{reason: config.Problem}
	}
	s = &session{id: store.NewID(), roots: sessionRoots{fetched: make(chan struct{}, 1)}}
	s.roots.current.Store(new(config.ownRoots()))
	if config.URL != "" {
		s.link, err = newHTTPLink(config, changed)
	} else if s.child, err = startChild(config, config.callTimeout(timeout)); err == nil {
		s.link, s.ended = transport.NewIO(newMasker(config).reader(s.child), s.child, nil), s.child.exited
	}
	if err != nil {
		return nil, err
	}
	s.lifetime, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	ctx, cancel := context.WithTimeoutCause(ctx, config.startTimeout(timeout), errTimedOut)
	defer cancel()
	// The older revision comes first: some servers crash on, or ignore, a first request that is not initialize.
	err = s.handshake(ctx, protocol.LATEST_LEGACY_PROTOCOL_VERSION, changed)
	if err != nil && !errors.Is(err, errOwnServer) {
		err = s.handshake(ctx, protocol.LATEST_PROTOCOL_VERSION, changed)
	}
	if err != nil {
		if err = s.explain(ctx, err); errors.Is(err, errTimedOut) {
			err = fmt.Errorf("it did not start within %s: raise startup_timeout_sec in its entry, or UPSTREAM_TIMEOUT", config.startTimeout(timeout))
		}
		s.close()
	}
	s.stateless = s.child == nil && (s.version != "" || s.link.GetSessionId() == "")
	return s, err
}

func (s *session) handshake(ctx context.Context, revision string, changed func()) error {
	peer := client.NewClient(s.link, client.WithProtocolVersion(revision))
	peer.OnNotification(func(n protocol.JSONRPCNotification) {
		switch n.Method {
		case string(protocol.MethodNotificationToolsListChanged), protocol.MethodNotificationPromptsListChanged:
			changed()
		case protocol.MethodNotificationResourcesListChanged:
			s.resourcesChanged.Store(true)
			changed()
		case protocol.MethodNotificationResourceUpdated:
			uri, _ := n.Params.AdditionalFields["uri"].(string)
			s.watched.noteUpdate(uri)
		case string(protocol.MethodNotificationProgress):
			s.forwardProgress(n.Params.AdditionalFields)
		}
	})
	if err := peer.Start(s.lifetime); err != nil {
		return err
	}
	s.link.SetRequestHandler(s.answerServer)
	handshakeResult, err := peer.Initialize(ctx, protocol.InitializeRequest{Params: protocol.InitializeParams{ClientInfo: clientInfo, Capabilities: capabilities}})
	if err != nil {
		return err
	}
	if handshakeResult.ServerInfo.Name == ownName {
		return errOwnServer
	}
	s.capabilities, s.instructions = handshakeResult.Capabilities, handshakeResult.Instructions
	if protocol.IsModernProtocol(handshakeResult.ProtocolVersion) {
		s.version = handshakeResult.ProtocolVersion
		can := s.capabilities
		filter := protocol.SubscriptionFilter{
			ToolsListChanged: can.Tools != nil && can.Tools.ListChanged, PromptsListChanged: can.Prompts != nil && can.Prompts.ListChanged,
			ResourcesListChanged: can.Resources != nil && can.Resources.ListChanged,
		}
		if !filter.IsEmpty() {
			go s.listen(s.lifetime, filter)
		}
	}
	return nil
}

var clientInfo = protocol.Implementation{Name: ownName, Version: "1"}

func (s *session) forwardProgress(fields map[string]any) {
	token, _ := fields["progressToken"].(string)
	if call, ok := s.exchanges.Load(token); ok {
		var update govern.Update
		update.Progress, _ = fields["progress"].(float64)
		update.Total, _ = fields["total"].(float64)
		update.Message, _ = fields["message"].(string)
		call.(*exchange).progress(update) //nolint:forcetypeassert // nothing else is stored
	}
}

func (s *session) close() {
	s.stop()
	_ = s.link.Close()
}

// explain puts any error of the session in bylaw's own words.
func (s *session) explain(ctx context.Context, err error) *linkError {
	if known, ok := errors.AsType[*linkError](err); ok && (known != errNotSent || s.child == nil) {
		return known
	}
	switch {
	case errors.Is(err, transport.ErrMessageTooLarge):
		return errTooLarge
	case s.child != nil && (errors.Is(err, transport.ErrTransportClosed) || errors.Is(err, errNotSent)):
		closed := &linkError{reason: errNotSent.reason, unprocessed: errors.Is(err, errNotSent), lost: true}
		if s.child.waitForExit(exitTimeout) {
			closed.reason = "its process ended (" + s.child.state.String() + ")"
		}
		return closed
	case errors.Is(context.Cause(ctx), errTimedOut):
		return errTimedOut
	case ctx.Err() != nil:
		return &linkError{reason: "its caller cancelled the call, or hung up", cancelled: true}
	}
	return &linkError{reason: "it hung up, or did not answer as an MCP server does"}
}

// params are those of every request that bylaw makes of a server.
type params struct {
	Cursor    *string        `json:"cursor,omitzero"`
	Name      string         `json:"name,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	URI       string         `json:"uri,omitzero"`
	// Ref, Argument and Context are a completion's.
	Ref      jsontext.Value `json:"ref,omitzero"`
	Argument jsontext.Value `json:"argument,omitzero"`
	Context  jsontext.Value `json:"context,omitzero"`

	InputResponses map[string]jsontext.Value    `json:"inputResponses,omitempty"`
	RequestState   *string                      `json:"requestState,omitzero"`
	Notifications  *protocol.SubscriptionFilter `json:"notifications,omitzero"`
	Task           *struct{}                    `json:"task,omitzero"`
	TaskID         string                       `json:"taskId,omitzero"`

	Meta struct {
		ProgressToken string                       `json:"progressToken,omitzero"`
		Version       string                       `json:"io.modelcontextprotocol/protocolVersion,omitzero"`
		Capabilities  *protocol.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities,omitzero"`
		Client        *protocol.Implementation     `json:"io.modelcontextprotocol/clientInfo,omitzero"`
	} `json:"_meta,omitzero"`
}

// encoded is JSON that the transport sends as it is.
type encoded []byte

func (e encoded) MarshalJSON() ([]byte, error) { return e, nil }

// nextID cannot collide with the numbers that mcp-go's client uses.
func (s *session) nextID() string { return "b" + strconv.FormatInt(s.lastID.Add(1), 10) }

// send makes a request. mirrored, if set, is a tool whose arguments also go in headers.
func (s *session) send(ctx context.Context, id string, method protocol.MCPMethod, p params, mirrored *protocol.Tool) (*transport.JSONRPCResponse, *linkError) {
	if s.version != "" {
		p.Meta.Version, p.Meta.Capabilities, p.Meta.Client = s.version, &capabilities, &clientInfo
	}
	text, err := json.Marshal(&p)
	if err != nil {
		return nil, &linkError{reason: "the request could not be encoded", unprocessed: true}
	}
	request := transport.JSONRPCRequest{JSONRPC: protocol.JSONRPC_VERSION, ID: protocol.NewRequestId(id), Method: string(method), Params: encoded(text)}
	if s.version != "" && s.child == nil {
		request.Header = modernHeaders(method, p.Name+p.URI, mirrored, text)
	}
	response, err := s.link.SendRequest(ctx, request)
	if err == nil {
		if response.Error != nil && response.Error.Message == tooLargeMarker {
			return nil, errTooLarge
		}
		return response, nil
	}
	if ctx.Err() != nil && (s.version == "" || s.child != nil) {
		go s.cancel(context.WithoutCancel(ctx), id) // under the newer revision, hanging up says it over HTTP
	}
	return nil, s.explain(ctx, err)
}

func modernHeaders(method protocol.MCPMethod, name string, mirrored *protocol.Tool, params []byte) http.Header {
	header := http.Header{}
	header.Set(protocol.HeaderMethod, string(method))
	if value, ok := protocol.EncodeHeaderValue(name); ok && name != "" {
		header.Set(protocol.HeaderName, value)
	}
	if mirrored != nil {
		for name, value := range protocol.GenerateParamHeaders(mirrored, params) {
			header.Set(name, value)
		}
	}
	return header
}

func (s *session) cancel(ctx context.Context, id string) {
	ctx, stop := context.WithTimeout(ctx, dialTimeout)
	defer stop()
	_ = s.link.SendNotification(ctx, protocol.JSONRPCNotification{JSONRPC: protocol.JSONRPC_VERSION, Notification: protocol.Notification{
		Method: string(protocol.MethodNotificationCancelled), Params: protocol.NotificationParams{AdditionalFields: map[string]any{"requestId": id}},
	}})
}

// lenient reads around text that a stricter reading judges later.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

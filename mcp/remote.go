package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/server/web"
)

const (
	maxResponseSize = 64 << 20
	cancelPatience  = 10 * time.Second
	retryPause      = 200 * time.Millisecond
)

// Remote sends JSON-RPC messages to a running service as one seat. It is safe for concurrent use.
type Remote struct {
	// Patience is how long a message waits for a service that is restarting.
	Patience time.Duration

	endpoint *url.URL
	key      string
	client   *http.Client

	mu      sync.Mutex // guards the rest
	token   string
	renewAt time.Time
	version string // the protocol revision that initialize agreed on
}

// NewRemote returns a sender that uses the token or, given a credential, gets and renews its own.
func NewRemote(serviceURL, key, token string) (*Remote, error) {
	endpoint, err := url.Parse(serviceURL)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("BYLAW_URL must be a URL such as http://127.0.0.1:3030/mcp")
	}
	if endpoint.Path = strings.TrimSuffix(endpoint.Path, "/"); endpoint.Path == "" {
		endpoint.Path = "/mcp"
	}
	transport := http.DefaultTransport.(*http.Transport).Clone() //nolint:forcetypeassert // documented
	transport.MaxIdleConnsPerHost, transport.DisableCompression = maxInFlight, true
	return &Remote{endpoint: endpoint, key: key, token: token, client: &http.Client{
		Transport: transport, Timeout: 15 * time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Call calls a tool, and returns the result of tools/call.
func (r *Remote) Call(ctx context.Context, tool string, arguments []byte) (*protocol.CallToolResult, error) {
	name, err := json.Marshal(tool)
	if err != nil {
		return nil, err
	}
	var response struct {
		Result *protocol.CallToolResult `json:"result"`
		Error  struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%s,"arguments":%s}}`, name, arguments)
	var unreadable error
	err = r.send(ctx, readMessage(line), line, func(reply []byte) { unreadable = json.Unmarshal(reply, &response) })
	if err = errors.Join(err, unreadable); err == nil && response.Result == nil {
		err = errors.New(response.Error.Message)
	}
	return response.Result, err
}

// readMessage reads what it can. The service is the judge of the rest.
func readMessage(line []byte) *message {
	var request message
	_ = json.Unmarshal(line, &request, lenient)
	return &request
}

// send passes each message of the answer to emit. It tries again for as long as that cannot repeat an effect.
func (r *Remote) send(ctx context.Context, request *message, line []byte, emit func([]byte)) error {
	giveUp := time.Now().Add(r.Patience)
	for renewed := false; ; {
		token, err := r.currentToken(ctx)
		retry := govern.AsRefusal(err) == nil || govern.AsRefusal(err).Code == govern.Busy
		if err == nil {
			refused := false
			err = r.post(ctx, token, request, line, func(reply []byte) {
				if refused = r.key != "" && !renewed && isUnauthenticated(request, reply); !refused {
					emit(reply)
				}
			})
			if err != nil && errors.Is(context.Cause(ctx), errCancelled) {
				r.passCancellation(context.WithoutCancel(ctx), token, request)
				return err
			}
			if refused {
				// The token was revoked or voided, and the credential may still be good.
				r.forget(token)
				renewed = true
				continue
			}
			retry = neverSent(err) || request.repeatable()
		}
		if err == nil || !retry || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

// errCancelled is why a request ends that the client has cancelled.
var errCancelled = errors.New("the client cancelled the request")

// passCancellation cancels a call with a key, which outlasts a hang-up. Any other has ended already.
func (r *Remote) passCancellation(ctx context.Context, token string, request *message) {
	if !bytes.Contains(request.Params.Arguments.text, []byte(`idempotency_key"`)) {
		return
	}
	ctx, stop := context.WithTimeout(ctx, cancelPatience)
	defer stop()
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"requestId":%s}}`, protocol.MethodNotificationCancelled, request.ID.text)
	_ = r.post(ctx, token, readMessage(line), line, func([]byte) {}) // a notification has no answer
}

func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func (m *message) repeatable() bool {
	var arguments struct {
		Key string `json:"idempotency_key"`
	}
	// An upstream tool may have an idempotency_key of its own, which bylaw does not honour.
	return !m.is(protocol.MethodToolsCall) ||
		!strings.Contains(m.Params.Name.String(), "__") && json.Unmarshal(m.Params.Arguments.text, &arguments) == nil && arguments.Key != ""
}

// isUnauthenticated reports whether bylaw itself refused the token. What an
// upstream tool says in the same words has _meta or is a JSON-RPC error, and has run.
func isUnauthenticated(request *message, reply []byte) bool {
	if !bytes.Contains(reply, []byte(govern.Unauthenticated)) {
		return false
	}
	var response struct {
		Result struct {
			Meta    map[string]any  `json:"_meta"`
			Content govern.Envelope `json:"structuredContent"`
		} `json:"result"`
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	if json.Unmarshal(reply, &response) != nil || response.Result.Meta["audit_id"] != nil {
		return false
	}
	refusal := response.Result.Content.Error
	return refusal != nil && refusal.Code == govern.Unauthenticated ||
		!request.is(protocol.MethodToolsCall) && strings.HasPrefix(response.Error.Message, string(govern.Unauthenticated))
}

func (r *Remote) currentToken(ctx context.Context) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.key == "" || time.Now().Before(r.renewAt) {
		return r.token, nil
	}
	grant, err := web.Ask[tokens.Grant](ctx, r.endpoint.ResolveReference(&url.URL{Path: "token"}).String(), r.key, []byte("{}"))
	if err == nil {
		// By the wall clock, which goes on while a laptop sleeps.
		r.token, r.renewAt = grant.Token, time.Now().Round(0).Add(time.Duration(grant.ExpiresIn)*time.Second/2)
	}
	return r.token, err
}

func (r *Remote) forget(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.token == token {
		r.renewAt = time.Time{}
	}
}

func (r *Remote) post(ctx context.Context, token string, request *message, line []byte, emit func([]byte)) error {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, r.endpoint.String(), bytes.NewReader(line))
	if err != nil {
		return err
	}
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("Accept", "application/json, text/event-stream")
	if token != "" {
		post.Header.Set("Authorization", "Bearer "+token)
	}
	r.setProtocolHeaders(post.Header, request, line)
	response, err := r.client.Do(post)
	if err != nil {
		return fmt.Errorf("bylaw does not answer; is it running? %w", err)
	}
	defer response.Body.Close()

	switch contentType := response.Header.Get("Content-Type"); {
	case strings.HasPrefix(contentType, "text/event-stream"):
		events := bufio.NewScanner(response.Body)
		events.Buffer(nil, maxResponseSize)
		for events.Scan() {
			if data, ok := bytes.CutPrefix(events.Bytes(), []byte("data:")); ok {
				emit(bytes.TrimSpace(data))
			}
		}
		return events.Err()
	case response.StatusCode == http.StatusAccepted:
		return nil
	case !strings.HasPrefix(contentType, "application/json"):
		return fmt.Errorf("%s answered %s", r.endpoint.Redacted(), response.Status)
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize))
	if err != nil {
		return err
	}
	if request.is(protocol.MethodInitialize) {
		r.noteVersion(reply)
	}
	if response.StatusCode != http.StatusOK && request.ID.count > 0 {
		// A request that was turned away unread is answered without its id.
		reply = bytes.Replace(reply, []byte(`"id":null`), append([]byte(`"id":`), request.ID.text...), 1)
	}
	emit(bytes.TrimSpace(reply))
	return nil
}

// setProtocolHeaders repeats in headers what stdio carries in the message alone.
func (r *Remote) setProtocolHeaders(header http.Header, request *message, line []byte) {
	var meta struct {
		Version string `json:"io.modelcontextprotocol/protocolVersion"`
	}
	if request.Params.Meta.IsZero() || json.Unmarshal(request.Params.Meta.text, &meta) != nil || meta.Version == "" {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.version != "" {
			header.Set(protocol.HeaderProtocolVersion, r.version)
		}
		return
	}
	var whole struct {
		Params member `json:"params"`
	}
	_ = json.Unmarshal(line, &whole, lenient)
	header.Set(protocol.HeaderProtocolVersion, meta.Version)
	for name, value := range protocol.StandardHeaders(meta.Version, protocol.MCPMethod(request.Method.String()), []byte(whole.Params.text)) {
		header.Set(name, value)
	}
}

func (r *Remote) noteVersion(reply []byte) {
	var response struct {
		Result struct {
			Version string `json:"protocolVersion"`
		} `json:"result"`
	}
	if json.Unmarshal(reply, &response) == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.version = response.Result.Version
	}
}

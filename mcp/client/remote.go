// Package client sends MCP messages to a running bylaw as one seat, and relays stdio to it.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bylaw/bylaw/mcp/wire"
)

const (
	maxResponseSize = 64 << 20
	// answerTimeout is how long a call may take beyond its wait for the board.
	answerTimeout = 15 * time.Minute
	cancelTimeout = 10 * time.Second
	retryPause    = 200 * time.Millisecond
)

// firstContactWait is well within the time that clients give a server to start, from 10 s up, so that their user sees why it failed.
const firstContactWait = 5 * time.Second

// Remote sends JSON-RPC messages to a running service as one seat. It is safe for concurrent use.
type Remote struct {
	// RetryFor is how long a message waits for a service that is restarting.
	RetryFor time.Duration
	// Client, if set, is whom a hook speaks for.
	Client wire.Client

	endpoint *url.URL
	key      string
	client   *http.Client
	// hasAnswered is set once the service has.
	hasAnswered atomic.Bool

	mu      sync.Mutex // guards the rest
	token   string
	renewAt time.Time
	version string // the protocol revision that initialize agreed on
	session string // the id that came with it
}

// NewRemote returns a sender that uses the token or, given a credential, gets and renews its own.
func NewRemote(serviceURL, key, token string) (*Remote, error) {
	endpoint, err := url.Parse(serviceURL)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("BYLAW_URL must be a URL such as http://127.0.0.1:3030/mcp")
	}
	endpoint.Path = strings.TrimSuffix(endpoint.Path, "/")
	if endpoint.Path == "" {
		endpoint.Path = "/mcp"
	}
	wait, err := wire.Wait(endpoint)
	if err != nil {
		return nil, fmt.Errorf("BYLAW_URL: %w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone() //nolint:forcetypeassert // documented
	transport.MaxIdleConnsPerHost, transport.DisableCompression = maxInFlight, true
	return &Remote{endpoint: endpoint, key: key, token: token, client: &http.Client{
		Transport: transport, Timeout: wait + answerTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Result is the result of a tools/call.
type Result struct {
	Meta                 jsontext.Value   `json:"_meta,omitzero"`
	Content              []jsontext.Value `json:"content"`
	IsError              bool             `json:"isError,omitzero"`
	RawStructuredContent jsontext.Value   `json:"structuredContent,omitzero"`
}

// Call calls a tool.
func (r *Remote) Call(ctx context.Context, tool string, arguments []byte) (*Result, error) {
	name, err := json.Marshal(tool)
	if err != nil {
		return nil, err
	}
	var response struct {
		Result *Result    `json:"result"`
		Error  wire.Error `json:"error"`
	}
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%s,"arguments":%s}}`, name, arguments)
	var unreadable error
	err = r.send(ctx, parse(line), line, func(reply []byte) { unreadable = json.Unmarshal(reply, &response) })
	err = errors.Join(err, unreadable)
	if err == nil && response.Result == nil {
		err = errors.New(response.Error.Message)
	}
	return response.Result, err
}

// parse reads what it can. The service judges the rest.
func parse(line []byte) *wire.Request {
	request, _ := wire.Parse(line)
	return request
}

// send passes each message of the answer to emit. It tries again for as long as that cannot repeat an effect.
func (r *Remote) send(ctx context.Context, request *wire.Request, line []byte, emit func([]byte)) error {
	deadline := time.Now().Add(r.RetryFor)
	if !r.hasAnswered.Load() {
		deadline = time.Now().Add(min(r.RetryFor, firstContactWait))
	}
	for renewed := false; ; {
		token, err := r.currentToken(ctx)
		denial, denied := errors.AsType[*Refusal](err)
		retry := !denied || denial.Code == codeBusy
		if err == nil {
			refused := false
			err = r.post(ctx, token, request, line, func(reply []byte) {
				refused = r.key != "" && !renewed && isUnauthenticated(request, reply)
				if !refused {
					emit(reply)
				}
			})
			if err != nil && errors.Is(context.Cause(ctx), errCancelled) {
				r.forwardCancellation(context.WithoutCancel(ctx), token, request)
				return err
			}
			if refused {
				// The token was revoked or voided, and the credential may still be good.
				r.expireToken(token)
				renewed = true
				continue
			}
			retry = neverSent(err) || safeToRepeat(request)
		}
		if err == nil || !retry || time.Now().After(deadline) {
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

// forwardCancellation cancels a call that outlasts a hang-up: an upstream one, which may be held, or one with a key.
func (r *Remote) forwardCancellation(ctx context.Context, token string, request *wire.Request) {
	if request.Params.URI.Count == 0 && !strings.Contains(request.Params.Name.String(), "__") && !bytes.Contains(request.Params.Arguments.Text, []byte(`idempotency_key"`)) {
		return
	}
	ctx, stop := context.WithTimeout(ctx, cancelTimeout)
	defer stop()
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"requestId":%s}}`, wire.Cancelled, request.ID.Text)
	_ = r.post(ctx, token, parse(line), line, func([]byte) {}) // a notification has no answer
}

func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func safeToRepeat(request *wire.Request) bool {
	var arguments struct {
		Key string `json:"idempotency_key"`
	}
	if request.Method.Count == 0 {
		return false // a batch may hold any call
	}
	// An upstream tool may have an idempotency_key of its own, which bylaw does not honour.
	return !request.Is(wire.CallTool) ||
		!strings.Contains(request.Params.Name.String(), "__") && json.Unmarshal(request.Params.Arguments.Text, &arguments) == nil && arguments.Key != ""
}

// do sends a POST of JSON.
func (r *Remote) do(ctx context.Context, address *url.URL, bearer string, header http.Header, body []byte) (*http.Response, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header = header
	setCommonHeaders(header, bearer)
	response, err := r.client.Do(post)
	if err != nil {
		return nil, fmt.Errorf("bylaw does not answer; is it running? %w", err)
	}
	r.hasAnswered.Store(true)
	return response, nil
}

// post sends a message once, and passes each message of the answer to emit.
func (r *Remote) post(ctx context.Context, token string, request *wire.Request, line []byte, emit func([]byte)) error {
	response, err := r.do(ctx, r.endpoint, token, r.protocolHeaders(request), line)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	switch contentType := response.Header.Get("Content-Type"); {
	case strings.HasPrefix(contentType, "text/event-stream"):
		return readEvents(response.Body, emit)
	case response.StatusCode == http.StatusAccepted:
		return nil
	case !strings.HasPrefix(contentType, "application/json"):
		return fmt.Errorf("%s answered %s", r.endpoint.Redacted(), response.Status)
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize))
	if err != nil {
		return err
	}
	if request.Is(wire.Initialize) {
		r.noteHandshake(reply, response.Header.Get(wire.SessionHeader))
	}
	if response.StatusCode != http.StatusOK && !request.IsNotification() {
		// A request that was refused unread is answered without its id.
		reply = bytes.Replace(reply, []byte(`"id":null`), append([]byte(`"id":`), request.ID.Text...), 1)
	}
	emit(bytes.TrimSpace(reply))
	return nil
}

// protocolHeaders repeats in headers what stdio carries in the message alone.
func (r *Remote) protocolHeaders(request *wire.Request) http.Header {
	header := http.Header{}
	version := request.Meta().Version.String()
	if version == "" {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.version != "" {
			header.Set("Mcp-Protocol-Version", r.version)
		}
		if r.session != "" {
			header.Set(wire.SessionHeader, r.session)
		}
		return header
	}
	header.Set("Mcp-Protocol-Version", version)
	header.Set("Mcp-Method", request.Method.String())
	if name := cmp.Or(request.Params.Name.String(), request.Params.URI.String()); name != "" {
		header.Set("Mcp-Name", headerValue(name))
	}
	return header
}

// headerValue uses MCP's Base64 form for text that a header cannot carry as it is.
func headerValue(text string) string {
	unsafe := func(c rune) bool { return c <= ' ' || c > '~' }
	if strings.ContainsFunc(text, unsafe) || strings.HasPrefix(text, "=?") {
		return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
	}
	return text
}

func (r *Remote) noteHandshake(reply []byte, session string) {
	var response struct {
		Result struct {
			Version string `json:"protocolVersion"`
		} `json:"result"`
	}
	if json.Unmarshal(reply, &response) == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.version, r.session = response.Result.Version, session
	}
}

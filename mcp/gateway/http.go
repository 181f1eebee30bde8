package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/bylaw/bylaw/internal/server/outgoing"
)

const (
	dialTimeout     = 10 * time.Second
	idleConnections = 256
	maxRedirects    = 5
)

// httpLink is streamable HTTP that says what became of a request that failed.
// mcp-go's own errors quote the URL and the answer's body, which may hold secrets.
type httpLink struct {
	*transport.StreamableHTTP
	pool *http.Transport
	// recheck is called when the session may be gone.
	recheck func()
}

func newHTTPLink(config Config, recheck func()) (*httpLink, error) {
	pool := http.DefaultTransport.(*http.Transport).Clone() //nolint:forcetypeassert // documented
	pool.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	pool.MaxIdleConns, pool.MaxIdleConnsPerHost = idleConnections, idleConnections
	// Below Node's 5 s: a call on a connection that the server is closing would end as unknown.
	pool.IdleConnTimeout = 4 * time.Second
	sender := observer{maskingTransport{authorized(pool, config, recheck), newMasker(config)}}
	streamable, err := transport.NewStreamableHTTP(config.URL,
		transport.WithHTTPBasicClient(&http.Client{Transport: sender, CheckRedirect: sameOrigin}),
		transport.WithHTTPHeaders(config.Headers), transport.WithHTTPMaxMessageBytes(maxMessageSize),
		transport.WithContinuousListening(), //nolint:staticcheck // it is how the older revision announces changes
		transport.WithHTTPLogger(silent))
	if err != nil {
		return nil, errors.New("its url is malformed")
	}
	return &httpLink{streamable, pool, recheck}, nil
}

// sameOrigin keeps credentials from following a redirect elsewhere.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0]; len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// RequiresLegacyProtocol lets the client try the newer revision, under which the
// transport opens no stream of its own.
func (*httpLink) RequiresLegacyProtocol() bool { return false }

func (l *httpLink) Close() error {
	defer l.pool.CloseIdleConnections()
	return l.StreamableHTTP.Close()
}

// delivery is how far a request got. mcp-go replies to the server's own requests
// under the same context, and their fate must not be taken for this one's.
type delivery struct {
	// callID is set for a request that is made for a caller.
	callID    string
	connected atomic.Bool
	// settled is set once the request has its final status. Any later one is another's.
	settled atomic.Bool

	// The rest belongs to the goroutine that sends the request.
	status     int
	hadSession bool
	retryAfter string
	// answered is set if the call's own response came under a status other than 200.
	answered bool
}

type deliveryKey struct{}

type observer struct{ next http.RoundTripper }

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	d, ok := request.Context().Value(deliveryKey{}).(*delivery)
	if !ok || d.settled.Load() {
		return o.next.RoundTrip(request)
	}
	// After a redirect, only the last request's fate counts.
	d.status, d.hadSession = 0, request.Header.Get(transport.HeaderKeySessionID) != ""
	response, err := o.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	d.status, d.retryAfter = response.StatusCode, response.Header.Get("Retry-After")
	if isRedirect := d.status/100 == 3; isRedirect {
		return response, nil
	}
	d.settled.Store(true)
	if d.status != http.StatusOK && d.callID != "" {
		d.recoverResponse(response)
	}
	return response, nil
}

// recoverResponse changes the status of a call's own response to 200, or mcp-go would drop it.
func (d *delivery) recoverResponse(response *http.Response) {
	if d.status/100 == 2 {
		response.StatusCode = http.StatusOK
		return
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxMessageSize)) // a part is no response
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	var message struct {
		ID     string         `json:"id"`
		Result jsontext.Value `json:"result"`
		Error  *struct{}      `json:"error"`
	}
	d.answered = json.Unmarshal(body, &message, lenient) == nil && message.ID == d.callID && (message.Result != nil || message.Error != nil)
	if d.answered {
		response.StatusCode = http.StatusOK
		response.Header.Set("Content-Type", "application/json")
	}
}

func (l *httpLink) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	d := &delivery{}
	if !strings.HasSuffix(request.Method, "/list") {
		d.callID, _ = request.ID.Value().(string)
	}
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, deliveryKey{}, d),
		&httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { d.connected.Store(true) }})
	response, err := l.StreamableHTTP.SendRequest(ctx, request)
	if refusal, ok := errors.AsType[*linkError](err); ok && !d.settled.Load() {
		return nil, refusal
	}
	matches := err == nil && response.ID.String() == request.ID.String()
	// The specification says 404 for a session that is gone, and many servers say 400.
	sessionGone := d.hadSession && (d.status == http.StatusNotFound || d.status == http.StatusBadRequest)
	switch {
	case d.status == http.StatusTooManyRequests && d.callID != "" && (err != nil || response.Error != nil):
		limited := &linkError{reason: "it answered HTTP 429 Too Many Requests", unprocessed: true, retryAfter: max(time.Second, outgoing.RetryAfter(d.retryAfter))}
		if err == nil {
			limited.passed = response.Error
		}
		return nil, limited
	case d.answered:
		if sessionGone {
			l.recheck()
		}
		return response, err
	case sessionGone:
		return nil, &linkError{reason: "it no longer knows the session", unprocessed: true, lost: true}
	// A 5xx that names no request may come from a proxy, which does not know what the server did.
	case matches, err == nil && d.status/100 == 4:
		return response, nil
	case !d.connected.Load():
		return nil, &linkError{reason: "it cannot be reached" + whyUnreachable(err), unprocessed: true, lost: ctx.Err() == nil}
	case d.status >= http.StatusMultipleChoices:
		// A 303 says that the server has acted, and where its answer is.
		unprocessed := d.status < http.StatusInternalServerError && d.status != http.StatusSeeOther
		return nil, &linkError{reason: fmt.Sprintf("it answered HTTP %d %s", d.status, http.StatusText(d.status)), unprocessed: unprocessed}
	case err == nil:
		return nil, &linkError{reason: "it answered another request"}
	}
	return nil, err
}

func whyUnreachable(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return ": its host name does not resolve"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return ": its certificate is not trusted"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return ": " + errno.Error()
	}
	return ""
}

package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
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
}

func newHTTPLink(config Config) (*httpLink, error) {
	pool := http.DefaultTransport.(*http.Transport).Clone() //nolint:forcetypeassert // documented
	pool.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	pool.MaxIdleConns, pool.MaxIdleConnsPerHost = idleConnections, idleConnections
	// Below Node's 5 s: a call on a connection that the server is closing would end as unknown.
	pool.IdleConnTimeout = 4 * time.Second
	streamable, err := transport.NewStreamableHTTP(config.URL,
		transport.WithHTTPBasicClient(&http.Client{Transport: observer{pool}, CheckRedirect: sameOrigin}),
		transport.WithHTTPHeaders(config.Headers), transport.WithHTTPMaxMessageBytes(maxMessageSize),
		transport.WithContinuousListening(), //nolint:staticcheck // it is how the older revision announces changes
		transport.WithHTTPLogger(silent))
	if err != nil {
		return nil, errors.New("its url is malformed")
	}
	return &httpLink{streamable, pool}, nil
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

// delivery is how far a request got.
type delivery struct {
	connected atomic.Bool
	status    atomic.Int64
}

type deliveryKey struct{}

type observer struct{ next http.RoundTripper }

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	if d, ok := request.Context().Value(deliveryKey{}).(*delivery); ok && request.Method == http.MethodPost {
		// After a redirect, only the last request's fate counts.
		if d.status.Store(0); err == nil {
			d.status.Store(int64(response.StatusCode))
		}
	}
	return response, err
}

func (l *httpLink) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	d := &delivery{}
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, deliveryKey{}, d),
		&httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { d.connected.Store(true) }})
	hadSession := l.GetSessionId() != ""
	response, err := l.StreamableHTTP.SendRequest(ctx, request)
	status := int(d.status.Load())
	switch {
	// The specification says 404 for a session that is gone, and many servers say 400.
	case hadSession && (status == http.StatusNotFound || status == http.StatusBadRequest && (err != nil || response.ID.IsNil())):
		return nil, &linkError{reason: "it no longer knows the session", unprocessed: true, lost: true}
	// A 5xx that names no request may come from a proxy, which does not know what the server did.
	case err == nil && (status < http.StatusInternalServerError || !response.ID.IsNil()):
		return response, nil
	case !d.connected.Load():
		return nil, &linkError{reason: "it cannot be reached" + whyUnreachable(err), unprocessed: true, lost: ctx.Err() == nil}
	case status >= http.StatusMultipleChoices:
		return nil, &linkError{reason: fmt.Sprintf("it answered HTTP %d %s", status, http.StatusText(status)), unprocessed: status < http.StatusInternalServerError}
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

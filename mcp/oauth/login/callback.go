package login

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/bylaw/bylaw/internal/server/outgoing"
	"github.com/bylaw/bylaw/internal/server/web"
)

// patience is how long a person has to log in.
const patience = 10 * time.Minute

// Browser is how a login reaches a person.
type Browser struct {
	// Show asks the person to open an address.
	Show func(address string)
	// Pasted, if set, has lines in which the person gives the address that a browser on another machine ended at.
	Pasted io.Reader
}

// callback is where the browser returns.
type callback struct {
	url      string
	listener net.Listener
}

func listen(redirectURL string) (*callback, error) {
	address, err := url.Parse(cmp.Or(redirectURL, "http://127.0.0.1:0/callback"))
	if err != nil || address.Scheme != "http" || !web.IsLoopback(address.Host) || address.Port() == "" {
		return nil, errors.New("its redirect URI must be a port of this machine, such as http://localhost:8976/callback")
	}
	listener, err := net.Listen("tcp", address.Host)
	if err != nil {
		return nil, err
	}
	if address.Port() == "0" {
		address.Host = listener.Addr().String()
	}
	return &callback{url: address.String(), listener: listener}, nil
}

func (c *callback) close() { _ = c.listener.Close() }

// await sends the person to an authorization's address, and returns the answer to that very one.
func (c *callback) await(ctx context.Context, authorization *url.URL, browser Browser) (*auth.AuthorizationResult, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the browser did not return within %.0f minutes", patience.Minutes()))
	defer cancel()
	answers := make(chan url.Values, 1)
	offer := func(answer url.Values) bool {
		if answer.Get("state") != authorization.Query().Get("state") {
			return false
		}
		select {
		case answers <- answer:
		default:
		}
		return true
	}
	served := make(chan error, 1)
	go func() {
		served <- web.Serve(ctx, c.listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Connection", "close")
			if !offer(r.URL.Query()) {
				http.Error(w, "This is not the login that bylaw is waiting for.", http.StatusBadRequest)
				return
			}
			fmt.Fprintln(w, "bylaw has the answer. Close this page: the terminal says how the login ended.")
		}))
	}()
	browser.Show(authorization.String())
	if browser.Pasted != nil {
		go readPasted(browser.Pasted, offer)
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		cancel()
		<-served //nolint:errcheck // the browser gets its page before the command ends
		return resultOf(answer, authorization)
	}
}

func readPasted(pasted io.Reader, offer func(url.Values) bool) {
	for lines := bufio.NewScanner(pasted); lines.Scan(); {
		if address, err := url.Parse(strings.TrimSpace(lines.Text())); err == nil && offer(address.Query()) {
			return
		}
	}
}

func resultOf(answer url.Values, authorization *url.URL) (*auth.AuthorizationResult, error) {
	if !answer.Has("error") {
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
	// RFC 9207: another issuer's words are not shown.
	if issuer, err := url.Parse(answer.Get("iss")); err != nil || answer.Has("iss") && issuer.Host != authorization.Host {
		return nil, errors.New("the browser came back with another server's error")
	}
	return nil, fmt.Errorf("it answered %s", outgoing.Excerpt(answer.Get("error")+" "+answer.Get("error_description")))
}

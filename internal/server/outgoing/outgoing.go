// Package outgoing holds what bylaw's requests to other people's services share.
package outgoing

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/bylaw/bylaw/internal/rules/printable"
)

// MaxRetryAfter bounds how long a receiver can ask to be left alone.
const MaxRetryAfter = time.Hour

// Transport keeps connections to other services. Each request bounds its own time.
var Transport = &http.Transport{
	Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, MaxResponseHeaderBytes: 64 << 10,
	// Below the five seconds of common servers: a connection that is closed as it is reused leaves an outcome unclear.
	IdleConnTimeout: 4 * time.Second,
}

// NoRedirects is a client's CheckRedirect that hands a redirect back as the answer.
func NoRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Cause returns a client's error without the URL, which may hold a token.
func Cause(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// NeverSent reports whether a request failed before there was a connection to send it on.
func NeverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && (failure.Op == "dial" || failure.Op == "proxyconnect")
}

// RetryAfter returns how long a Retry-After header asks the sender to wait, within MaxRetryAfter.
func RetryAfter(header string) time.Duration {
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), MaxRetryAfter)
	}
	seconds, _ := strconv.ParseUint(header, 10, 32)
	return min(time.Duration(seconds)*time.Second, MaxRetryAfter)
}

// Signer signs requests as Standard Webhooks.
type Signer struct{ webhook *standardwebhooks.Webhook }

// NewSigner takes the value of the setting <name>_SECRET. Its error does not repeat it.
func NewSigner(name, secret string) (Signer, error) {
	webhook, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return Signer{}, fmt.Errorf("%s_URL needs %[1]s_SECRET, which is whsec_ and base64: make one with `echo whsec_$(openssl rand -base64 32)`", name)
	}
	return Signer{webhook}, nil
}

// Sign sets the headers that vouch for a message's body, as of now.
func (s Signer) Sign(header http.Header, id string, body []byte) error {
	now := time.Now()
	signature, err := s.webhook.Sign(id, now, body)
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

// Excerpt makes the start of what another service wrote fit to be stored and shown.
func Excerpt(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(fmt.Sprintf("%.200s", text), ""), func(r rune) bool { return r == ' ' || printable.Hidden(r) })
	return strings.Join(words, " ")
}

// EscapeURL spells a text for a path or a query alike, so that not even ".." means anything there.
func EscapeURL(text string) string {
	return strings.NewReplacer("+", "%20", ".", "%2E").Replace(url.QueryEscape(text))
}

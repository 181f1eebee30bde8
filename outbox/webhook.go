package outbox

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/bylaw/bylaw/internal/server/outgoing"
)

type webhook struct {
	url    *url.URL
	signer outgoing.Signer
}

// NewWebhook returns the adapter that sends batches as Standard Webhooks, or nil if there is no address.
func NewWebhook(address *url.URL, secret string) (Adapter, error) {
	if address == nil {
		return nil, nil
	}
	signer, err := outgoing.NewSigner("NOTIFY_WEBHOOK", strings.TrimSpace(secret))
	if err != nil {
		return nil, err
	}
	return &webhook{address, signer}, nil
}

// Name implements Adapter.
func (w *webhook) Name() string { return w.url.Host }

// Prepare implements Adapter.
func (*webhook) Prepare(m *Message) (*Request, error) { return &Request{Body: m.Body}, nil }

// Send implements Adapter. It keeps nothing of a reply's body, as error pages
// repeat the path, which for a chat service's webhook is the secret.
func (w *webhook) Send(ctx context.Context, id string, request *Request) Result {
	header, body := http.Header{}, []byte(request.Body)
	if err := w.signer.Sign(header, id, body); err != nil {
		return Result{Problem: "the notice could not be signed"}
	}
	reply := postJSON(ctx, "the webhook", w.url.String(), header, body)
	if reply.status/100 == 2 {
		return Result{}
	}
	return reply.failure
}

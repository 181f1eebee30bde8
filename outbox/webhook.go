package outbox

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/bylaw/bylaw/internal/server/outgoing"
)

// WebhookConfig says where notices go.
type WebhookConfig struct {
	Address *url.URL
	// Format is that of a chat service, or webhook. If it is empty, the address decides.
	Format string
	// Secret signs each request. A chat service checks no signature, and so needs none.
	Secret     string
	ConsoleURL string
}

type webhook struct {
	WebhookConfig
	// chat is nil for the standard format, and signer without a secret.
	chat   *chatFormat
	signer *outgoing.Signer
}

// NewWebhook returns the adapter that sends batches, or nil if there is no address.
func NewWebhook(config WebhookConfig) (Adapter, error) {
	if config.Address == nil {
		return nil, nil
	}
	w := &webhook{WebhookConfig: config}
	format := cmp.Or(strings.ToLower(strings.TrimSpace(config.Format)), formatOf(config.Address))
	if chat, known := chatFormats[format]; known {
		w.chat = &chat
	} else if format != standardFormat {
		return nil, fmt.Errorf("NOTIFY_FORMAT is %.40q, and must be slack, discord, teams, mattermost, ntfy or webhook", config.Format)
	}
	secret := strings.TrimSpace(config.Secret)
	if secret == "" && w.chat != nil {
		return w, nil
	}
	signer, err := outgoing.NewSigner("NOTIFY_WEBHOOK", secret)
	if err != nil {
		return nil, fmt.Errorf("%w. A chat service needs none: name it in NOTIFY_FORMAT", err)
	}
	w.signer = &signer
	return w, nil
}

// Name implements Adapter.
func (w *webhook) Name() string { return w.Address.Host }

// Prepare implements Adapter. A chat's form is made at each attempt, so that a mended setting reaches a batch that waits.
func (*webhook) Prepare(m *Message) (*Request, error) { return &Request{Body: m.Body}, nil }

// Send implements Adapter. It keeps nothing of a reply's body, as error pages
// repeat the path, which for a chat service's webhook is the secret.
func (w *webhook) Send(ctx context.Context, id string, request *Request) Result {
	address, header, body := *w.Address, http.Header{}, []byte(request.Body)
	if w.chat != nil {
		var err error
		if body, err = w.chatRequest(&address, header, body); err != nil {
			return Result{Problem: "the notice could not be put in the chat's form"}
		}
	}
	if w.signer != nil && w.signer.Sign(header, id, body) != nil {
		return Result{Problem: "the notice could not be signed"}
	}
	reply := post(ctx, "the webhook", address.String(), header, body)
	if reply.status/100 == 2 {
		return Result{}
	}
	return reply.failure
}

func (w *webhook) chatRequest(address *url.URL, header http.Header, stored []byte) ([]byte, error) {
	var batch NoticeBatch
	if err := json.Unmarshal(stored, &batch); err != nil {
		return nil, err
	}
	entries, link := batch.Data.Notices, w.ConsoleURL
	if len(entries) == 1 {
		link = entries[0].URL
	}
	if w.chat.prepare != nil {
		w.chat.prepare(address, header, link)
	}
	return w.chat.body(entries, w.ConsoleURL)
}

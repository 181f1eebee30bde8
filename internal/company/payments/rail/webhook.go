package rail

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/server/outgoing"
)

const (
	// SendTimeout bounds one attempt.
	SendTimeout = 30 * time.Second

	maxReplySize = 64 << 10
)

// Webhook hands orders to the operator's payment system, signed as Standard Webhooks.
type Webhook struct {
	url    string
	signer outgoing.Signer
	client *http.Client
}

// New returns the rail that the settings PAYMENT_WEBHOOK_URL and its secret
// choose. Its errors repeat neither.
func New(address, secret string) (Rail, error) {
	if address == "" {
		return Books{}, nil
	}
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("PAYMENT_WEBHOOK_URL must be an http or https URL")
	}
	signer, err := outgoing.NewSigner("PAYMENT_WEBHOOK", secret)
	if err != nil {
		return nil, err
	}
	return &Webhook{url: address, signer: signer, client: &http.Client{
		Timeout:       SendTimeout,
		CheckRedirect: outgoing.NoRedirects,
	}}, nil
}

// Name implements Rail.
func (*Webhook) Name() string { return "webhook" }

// Send implements Rail. Every attempt at an order has the same body and id.
func (w *Webhook) Send(ctx context.Context, order Order) Result {
	request, err := w.request(ctx, order)
	if err != nil {
		return Result{Outcome: TurnedAway, Problem: "the request could not be built"}
	}
	response, err := w.client.Do(request)
	if err != nil {
		return Result{Problem: fmt.Sprintf("no answer from the payment system: %v", outgoing.Cause(err))}
	}
	defer response.Body.Close()
	return judge(response)
}

func (w *Webhook) request(ctx context.Context, order Order) (*http.Request, error) {
	body, err := canon.Marshal(struct {
		Type string `json:"type"`
		Data Order  `json:"data"`
	}{"payment.ordered", order})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Else net/http resends a request with an Idempotency-Key by itself, and what
	// is counted as the first attempt could be the second.
	request.GetBody = nil
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", order.ID)
	return request, w.signer.Sign(request.Header, order.ID, body)
}

// judge goes by the status alone, so that no body can be misread as a payment.
func judge(response *http.Response) Result {
	var reply struct {
		ID     any    `json:"id"`
		Reason string `json:"reason"`
	}
	_ = json.UnmarshalRead(io.LimitReader(response.Body, maxReplySize), &reply) // both members are optional

	result := Result{Problem: fmt.Sprintf("the payment system answered %d", response.StatusCode)}
	if reply.Reason != "" {
		result.Problem += ": " + outgoing.Excerpt(reply.Reason)
	}
	switch status := response.StatusCode; status {
	case http.StatusOK, http.StatusCreated, http.StatusNoContent:
		reference, _ := reply.ID.(string)
		return Result{Outcome: Settled, Reference: outgoing.Excerpt(reference)}
	case http.StatusPaymentRequired, http.StatusUnprocessableEntity:
		result.Outcome = Declined
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
	default:
		if status/100 == 4 {
			result.Outcome = TurnedAway
		}
	}
	result.RetryAfter = outgoing.RetryAfter(response.Header.Get("Retry-After"))
	return result
}

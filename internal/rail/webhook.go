package rail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/bylaw/bylaw/internal/canon"
)

const (
	// SendTimeout bounds one attempt.
	SendTimeout = 30 * time.Second

	maxReplySize  = 64 << 10
	maxRetryAfter = time.Hour
)

// Webhook hands orders to the operator's payment system, signed as Standard Webhooks.
type Webhook struct {
	url    string
	signer *standardwebhooks.Webhook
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
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, errors.New("PAYMENT_WEBHOOK_URL needs PAYMENT_WEBHOOK_SECRET, which is whsec_ and base64: make one with `echo whsec_$(openssl rand -base64 32)`")
	}
	return &Webhook{url: address, signer: signer, client: &http.Client{
		Timeout:       SendTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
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
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // the URL may hold a token
	}
	if err != nil {
		return Result{Problem: fmt.Sprintf("no answer from the payment system: %v", err)}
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
	now := time.Now()
	signature, err := w.signer.Sign(order.ID, now, body)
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
	request.Header.Set(standardwebhooks.HeaderWebhookID, order.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, nil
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
		result.Problem += ": " + plain(reply.Reason)
	}
	switch status := response.StatusCode; status {
	case http.StatusOK, http.StatusCreated, http.StatusNoContent:
		reference, _ := reply.ID.(string)
		return Result{Outcome: Settled, Reference: plain(reference)}
	case http.StatusPaymentRequired, http.StatusUnprocessableEntity:
		result.Outcome = Declined
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
	default:
		if status/100 == 4 {
			result.Outcome = TurnedAway
		}
	}
	result.RetryAfter = retryAfter(response.Header.Get("Retry-After"))
	return result
}

func plain(text string) string { return fmt.Sprintf("%.200s", strings.ReplaceAll(text, "\x00", "")) }

func retryAfter(header string) time.Duration {
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	seconds, _ := strconv.ParseUint(header, 10, 32)
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

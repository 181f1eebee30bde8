package web

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
)

const maxAnswerSize = 64 << 20

var client = &http.Client{
	Timeout:       2 * time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Ask sends a request to one of bylaw's own services, as a POST if it has a body,
// and decodes the result in the envelope. A refusal is a *govern.Refusal.
func Ask[Result any](ctx context.Context, url, bearer string, body []byte) (result Result, err error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/json")
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := client.Do(request)
	if err != nil {
		return result, fmt.Errorf("bylaw does not answer; is it running? %w", err)
	}
	defer response.Body.Close()
	var envelope govern.Envelope
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxAnswerSize), &envelope); err != nil {
		return result, fmt.Errorf("%s answered %s, which is not how bylaw answers", request.URL.Redacted(), response.Status)
	}
	if envelope.Error != nil {
		return result, envelope.Error
	}
	return result, json.Unmarshal(envelope.Result, &result)
}

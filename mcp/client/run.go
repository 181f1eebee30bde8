package client

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/mcp/wire"
)

// runWait is short enough for a proxy's limit on a quiet request.
const runWait = 25 * time.Second

// URL returns the address of the service's MCP endpoint.
func (r *Remote) URL() string { return r.endpoint.String() }

// IdentifyRunner returns whose credential or token the bearer is.
func (r *Remote) IdentifyRunner(ctx context.Context, bearer string) (wire.Runner, error) {
	return r.askOfRuns[wire.Runner](ctx, http.MethodGet, "runner", bearer, nil)
}

// ClaimRun waits a while for the next attempt of the bearer's seat.
func (r *Remote) ClaimRun(ctx context.Context, bearer string, claim wire.RunClaim) (wire.RunOffer, error) {
	return r.askOfRuns[wire.RunOffer](ctx, http.MethodPost, "runs", bearer, claim)
}

// WatchRun waits a while for bylaw to end an attempt.
func (r *Remote) WatchRun(ctx context.Context, id, secret string) (wire.RunStatus, error) {
	return r.askOfRuns[wire.RunStatus](ctx, http.MethodGet, "runs/"+id, secret, nil)
}

// ReportRun tells how an attempt ended. It is safe to repeat.
func (r *Remote) ReportRun(ctx context.Context, id, secret string, report wire.RunReport) (wire.RunStatus, error) {
	return r.askOfRuns[wire.RunStatus](ctx, http.MethodPost, "runs/"+id+"/end", secret, report)
}

// askOfRuns returns a *Refusal if bylaw says no.
func (r *Remote) askOfRuns[Result any](ctx context.Context, method, path, bearer string, message any) (result Result, err error) {
	var body []byte
	if message != nil {
		if body, err = json.Marshal(message); err != nil {
			return result, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*runWait)
	defer cancel()
	address := r.endpoint.ResolveReference(&url.URL{Path: path, RawQuery: fmt.Sprintf("wait=%.0f", runWait.Seconds())})
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	setCommonHeaders(request.Header, bearer)
	response, err := r.client.Do(request)
	if err != nil {
		return result, fmt.Errorf("bylaw does not answer; is it running? %w", err)
	}
	defer response.Body.Close()
	var envelope struct {
		Result *Result  `json:"result"`
		Error  *Refusal `json:"error"`
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, maxResponseSize), &envelope)
	switch {
	case envelope.Error != nil:
		return result, envelope.Error
	case err != nil || envelope.Result == nil:
		return result, fmt.Errorf("%s answered %s, which is not how bylaw answers a runner", address.Redacted(), response.Status)
	}
	return *envelope.Result, nil
}

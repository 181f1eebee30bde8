package witness

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	// codeLimitExceeded is EIP-1474's error for a caller that asks too often.
	codeLimitExceeded = -32005
	// longestRefusal bounds what is read of an answer to see whether it is that error.
	longestRefusal = 4 << 10
)

// patientClient asks a busy node again, heeding Retry-After. Every call to a node can be repeated.
func patientClient() *http.Client {
	client := retryablehttp.NewClient()
	client.Logger = nil // it would log the URL
	client.RetryWaitMin, client.RetryMax = 200*time.Millisecond, 6
	client.CheckRetry, client.ErrorHandler = isBusy, retryablehttp.PassthroughErrorHandler
	return &http.Client{Transport: &retryablehttp.RoundTripper{Client: client}, Timeout: requestTimeout}
}

func isBusy(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err != nil || ctx.Err() != nil {
		return errors.Is(err, io.EOF) && ctx.Err() == nil, ctx.Err()
	}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true, nil
	}
	start, err := io.ReadAll(io.LimitReader(response.Body, longestRefusal))
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	var answer struct {
		Error struct {
			Code int `json:"code"`
		} `json:"error"`
	}
	return json.Unmarshal(start, &answer) == nil && isBusyCode(answer.Error.Code), err
}

// isBusyCode also knows the HTTP status, which some providers give as the code.
func isBusyCode(code int) bool {
	return code == codeLimitExceeded || code == http.StatusTooManyRequests
}

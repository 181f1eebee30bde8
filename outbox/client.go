package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/bylaw/bylaw/internal/server/outgoing"
)

// maxReplySize leaves room for a forum that echoes the longest post.
const maxReplySize = 2 << 20

// httpClient retries only what never reached the server. Every other failure is an
// attempt, which the workflow counts and times.
var httpClient = &retryablehttp.Client{
	HTTPClient: &http.Client{Transport: outgoing.Transport, CheckRedirect: outgoing.NoRedirects},
	RetryMax:   2, RetryWaitMin: 25 * time.Millisecond, RetryWaitMax: 100 * time.Millisecond,
	Backoff: retryablehttp.DefaultBackoff, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	CheckRetry: func(ctx context.Context, _ *http.Response, err error) (bool, error) {
		return ctx.Err() == nil && outgoing.NeverSent(err), nil
	},
}

// reply is a receiver's answer. With none, its status is 0.
type reply struct {
	status int
	body   []byte
	// failure is the attempt's result if the answer is not what the adapter wants.
	failure Result
}

// post sends JSON, unless the header names another type.
func post(ctx context.Context, receiver, url string, header http.Header, body []byte) reply {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, url, body)
	if err != nil {
		return reply{failure: Result{Problem: "the address of " + receiver + " is not a URL"}}
	}
	request.Header = header
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
	header.Set("User-Agent", "bylaw")
	response, err := httpClient.Do(request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return reply{failure: Result{Problem: receiver + " did not answer in time"}}
	case err != nil:
		return reply{failure: Result{Problem: fmt.Sprintf("no answer from %s: %s", receiver, outgoing.Excerpt(outgoing.Cause(err).Error()))}}
	}
	defer response.Body.Close()
	answer := reply{status: response.StatusCode, failure: Result{
		Problem: fmt.Sprintf("%s answered %d", receiver, response.StatusCode), RetryAfter: outgoing.RetryAfter(response.Header.Get("Retry-After")),
	}}
	if answer.status/100 == 3 {
		answer.failure.Problem += ", and redirects are not followed"
	}
	answer.body, _ = io.ReadAll(io.LimitReader(response.Body, maxReplySize)) // a cut body is judged as it is
	return answer
}

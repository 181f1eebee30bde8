package client

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bylaw/bylaw/mcp/wire"
)

// longestListenPause is how soon notifications flow again after the service has been down for long.
const longestListenPause = 5 * time.Second

// listen passes the service's notifications to emit until ctx ends, through restarts and new tokens.
// line is a subscriptions/listen request, or nil for the stream that earlier revisions open with GET.
func (r *Remote) listen(ctx context.Context, line []byte, emit func([]byte)) {
	reopened := false
	for pause := retryPause; ; pause = min(2*pause, longestListenPause) {
		switch opened, refusal := r.openStream(ctx, line, reopened, emit); {
		case opened:
			reopened, pause = true, retryPause
		case refusal != nil:
			emit(refusal)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// openStream returns when the stream ends. refusal is an answer to the request that no later try would change.
func (r *Remote) openStream(ctx context.Context, line []byte, reopened bool, emit func([]byte)) (opened bool, refusal []byte) {
	token, err := r.currentToken(ctx)
	if err != nil {
		return false, nil
	}
	method, request := http.MethodPost, parse(line)
	if line == nil {
		method = http.MethodGet
	}
	open, err := http.NewRequestWithContext(ctx, method, r.endpoint.String(), bytes.NewReader(line))
	if err != nil {
		return false, nil
	}
	open.Header = r.protocolHeaders(request)
	setCommonHeaders(open.Header, token)
	if reopened {
		open.Header.Set(wire.ReopenedHeader, "true")
	}
	response, err := r.client.Transport.RoundTrip(open) // the client's timeout is for calls
	if err != nil {
		return false, nil
	}
	defer response.Body.Close()
	switch contentType := response.Header.Get("Content-Type"); {
	case strings.HasPrefix(contentType, "text/event-stream"):
		_ = readEvents(response.Body, emit) // however it ends, it is opened again
		return true, nil
	case line == nil || !strings.HasPrefix(contentType, "application/json"):
		return false, nil
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize))
	if err != nil || r.key != "" && isUnauthenticated(request, reply) {
		r.expireToken(token)
		return false, nil
	}
	return false, bytes.TrimSpace(reply)
}

func readEvents(body io.Reader, emit func([]byte)) error {
	events := bufio.NewScanner(body)
	events.Buffer(nil, maxResponseSize)
	for events.Scan() {
		if data, ok := bytes.CutPrefix(events.Bytes(), []byte("data:")); ok {
			emit(bytes.TrimSpace(data))
		}
	}
	return events.Err()
}

func setCommonHeaders(header http.Header, bearer string) {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	if bearer != "" {
		header.Set("Authorization", "Bearer "+bearer)
	}
}

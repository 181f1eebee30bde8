package mcp

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"sync"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/bylaw/bylaw/internal/server/memory"
	"github.com/bylaw/bylaw/internal/server/web"
	"github.com/bylaw/bylaw/mcp/wire"
)

const (
	// batchRevision is the only one with batches, and what a request that names none is taken to follow.
	batchRevision = "2025-03-26"
	maxBatchSize  = 100
)

// readBatch returns nothing unless the body is a list of messages, under a revision that allows one.
func readBatch(header http.Header, body []byte) (messages []jsontext.Value) {
	if jsontext.Value(body).Kind() != '[' || cmp.Or(header.Get(protocol.HeaderProtocolVersion), batchRevision) != batchRevision {
		return nil
	}
	if json.Unmarshal(body, &messages, wire.Lenient) != nil {
		return nil
	}
	return messages
}

// serveBatch serves each message as if it had come alone, and answers with all the responses at once.
func (s *Server) serveBatch(w http.ResponseWriter, r *http.Request, messages []jsontext.Value) {
	if len(messages) > maxBatchSize {
		s.rejectUnread(w, r, http.StatusBadRequest, fmt.Errorf("a batch may have %d messages", maxBatchSize))
		return
	}
	if wait, err := wire.Wait(r.URL); err == nil { // each call reports the fault itself
		web.AllowLonger(w, wait)
	}
	responses := make([][]byte, len(messages))
	var all sync.WaitGroup
	for i, message := range messages {
		ctx, release := memory.Fork(r.Context())
		defer release() // each response is kept until all are sent
		all.Go(func() {
			answer := &bufferedAnswer{header: http.Header{}}
			alone := r.Clone(ctx)
			alone.Header.Set(wire.SessionHeader, withoutCapabilities(r)) // a batch is answered at once, so it can carry no question
			s.serveMessage(answer, alone, message)
			responses[i] = answer.response()
		})
	}
	all.Wait()
	out := &responder{w: w}
	responses = slices.DeleteFunc(responses, func(response []byte) bool { return len(response) == 0 })
	if len(responses) == 0 {
		out.respond(http.StatusAccepted, nil)
		return
	}
	out.respond(http.StatusOK, fmt.Appendf(nil, "[%s]", bytes.Join(responses, []byte(","))))
}

// bufferedAnswer holds the answer to one message of a batch.
type bufferedAnswer struct {
	bytes.Buffer
	header http.Header
}

func (a *bufferedAnswer) Header() http.Header { return a.header }

func (*bufferedAnswer) WriteHeader(int) {}

// response leaves out the progress that a stream has before it. It is empty for a notification.
func (a *bufferedAnswer) response() []byte {
	body := bytes.TrimSpace(a.Bytes())
	if a.header.Get("Content-Type") == "text/event-stream" {
		_, body, _ = bytes.CutLast(body, []byte("\ndata: "))
	}
	if len(body) > 0 && body[0] != '{' { // mcp-go refuses some requests in plain text
		return newError(protocol.INVALID_REQUEST, string(body)).Response(nil)
	}
	return body
}

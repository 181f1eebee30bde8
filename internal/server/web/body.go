package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"golang.org/x/time/rate"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/server/memory"
)

// transferGrace is how long a client may take to send or receive so many bytes while another needs their room.
func transferGrace(bytes int) time.Duration {
	return time.Second + time.Duration(bytes)*time.Second/(4<<20)
}

// discards paces the reading of refused bodies, whose senders would otherwise repeat them as fast as they can.
var discards = rate.NewLimiter(32<<20, 128<<20)

// maxDiscardWait is how long a refused body waits for its turn. After that it is answered unread, and its connection closed.
const maxDiscardWait = 5 * time.Second

var errTooLarge = fmt.Errorf("the request is larger than %d MiB", MaxRequestSize>>20)

// Admit gives each request a lease on the budget, for the party that it comes from.
func Admit(budget *memory.Budget, partyOf func(*http.Request) string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, lease := budget.Open(r.Context(), func() string { return partyOf(r) })
		defer lease.Close()
		next.ServeHTTP(&meteredWriter{w, ctx}, r.WithContext(ctx))
	})
}

// meteredWriter counts a large answer until it is sent, and cuts off a slow reader who is in another's way.
type meteredWriter struct {
	http.ResponseWriter
	ctx context.Context //nolint:containedctx // the request's
}

func (w *meteredWriter) Write(answer []byte) (int, error) {
	if len(answer) > memory.Free {
		memory.Charge(w.ctx, len(answer))
		defer memory.Idle(w.ctx, transferGrace(len(answer)), func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Now()) })()
	}
	return w.ResponseWriter.Write(answer)
}

func (w *meteredWriter) Flush()                      { _ = http.NewResponseController(w.ResponseWriter).Flush() }
func (w *meteredWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// ReadBody reads a request's body, up to MaxRequestSize. It reserves room for a large one
// once its first bytes have come, so a sender that stalls sooner holds none. The error may be memory.ErrBusy.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > MaxRequestSize {
		return nil, errTooLarge
	}
	source := http.MaxBytesReader(w, r.Body, MaxRequestSize)
	head, err := io.ReadAll(io.LimitReader(source, memory.Free+1))
	if err != nil || len(head) <= memory.Free {
		return head, err
	}
	size := int(r.ContentLength)
	if size < 0 {
		size = MaxRequestSize
	}
	if err := memory.Reserve(r.Context(), size); err != nil {
		discard(r.Context(), source, size)
		return nil, err
	}
	body := bytes.NewBuffer(append(make([]byte, 0, max(int(r.ContentLength), len(head))+bytes.MinRead), head...))
	resume := memory.Idle(r.Context(), transferGrace(size), func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })
	_, err = body.ReadFrom(source)
	resume()
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, fmt.Errorf("the request was sent too slowly: %w", memory.ErrBusy)
	}
	return body.Bytes(), err
}

// discard reads the rest of a refused body, as a client that is still sending may never see its answer.
func discard(ctx context.Context, body io.Reader, size int) {
	ctx, cancel := context.WithTimeout(ctx, maxDiscardWait)
	defer cancel()
	if discards.WaitN(ctx, size) != nil { // which is at once, if the turn would come too late
		<-ctx.Done()
		return
	}
	_, _ = io.Copy(io.Discard, body)
}

// BodyCode returns the code of the refusal for an error of ReadBody.
func BodyCode(err error) govern.Code {
	if errors.Is(err, memory.ErrBusy) {
		return govern.Busy
	}
	return govern.Invalid
}

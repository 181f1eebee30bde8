package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/server/web"
)

const maxInFlight = 128

// Relay serves MCP on a pair of streams by passing each message to the service.
// It writes only JSON-RPC to out, and returns when in ends and all is answered.
func (r *Remote) Relay(ctx context.Context, in io.Reader, out io.Writer) error {
	var writing sync.Mutex
	emit := func(reply []byte) {
		writing.Lock()
		defer writing.Unlock()
		_, _ = out.Write(append(slices.Clip(reply), '\n')) // a client that has gone also closes in
	}
	var cancels sync.Map // of requests in flight, by id
	var requests errgroup.Group
	requests.SetLimit(maxInFlight)
	defer requests.Wait() //nolint:errcheck // each failure is answered

	for lines := bufio.NewReaderSize(in, 64<<10); ; {
		line, err := readLine(lines)
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("read standard input: %w", err)
		}
		if len(line) == 0 {
			continue
		}
		request := readMessage(line)
		if request.isCancellation() {
			if cancel, ok := cancels.Load(request.Params.RequestID.canonical()); ok {
				cancel.(context.CancelCauseFunc)(errCancelled) //nolint:forcetypeassert // nothing else is stored
			}
			continue
		}
		requestCtx, cancel := context.WithCancelCause(ctx)
		id := request.ID.canonical()
		if id != "" {
			cancels.Store(id, cancel)
		}
		requests.Go(func() error {
			defer cancel(nil)
			defer cancels.Delete(id)
			if err := r.send(requestCtx, request, line, emit); err != nil && request.ID.count > 0 && requestCtx.Err() == nil {
				emit(errorResponse(request.ID.text, protocol.INTERNAL_ERROR, err.Error()))
			}
			return nil
		})
	}
}

// readLine keeps more of a line than the service takes, so that the
// service refuses and records one that is too long.
func readLine(lines *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		if part, err = lines.ReadSlice('\n'); len(line) <= 4*web.MaxRequestSize {
			line = append(line, part...)
		}
	}
	return bytes.TrimSpace(line), err
}

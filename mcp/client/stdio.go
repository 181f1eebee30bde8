package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/mcp/wire"
)

const (
	maxInFlight = 128
	// maxLineSize is more than the service takes, so that it refuses and records a line that is too long.
	maxLineSize = 16 << 20
)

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
	// What has no answer of its own ends with the input, and takes no place from a request, which may be waiting for it.
	var background sync.WaitGroup
	defer background.Wait()
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	listenOnce := sync.OnceFunc(func() { background.Go(func() { r.listen(listening, nil, emit) }) })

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
		request := parse(line)
		if request.IsCancellation() {
			if cancel, ok := cancels.Load(request.Params.RequestID.Canonical()); ok {
				(*cancel.(*context.CancelCauseFunc))(errCancelled) //nolint:forcetypeassert // nothing else is stored
			}
			continue
		}
		switch {
		case request.IsResponse():
			background.Go(func() { _ = r.send(ctx, request, line, func([]byte) {}) }) // if it is lost, the server is told that the user cancelled
			continue
		case request.Is(wire.Listen) && !request.IsNotification():
			streamCtx, cancel := context.WithCancelCause(listening)
			cancels.Store(request.ID.Canonical(), &cancel)
			background.Go(func() {
				defer cancel(nil)
				defer cancels.CompareAndDelete(request.ID.Canonical(), &cancel)
				r.listen(streamCtx, line, emit)
			})
			continue
		case request.Is(wire.Initialized):
			listenOnce()
		}
		requestCtx, cancel := context.WithCancelCause(ctx)
		id := request.ID.Canonical()
		if id != "" {
			cancels.Store(id, &cancel)
		}
		requests.Go(func() error {
			defer cancel(nil)
			defer cancels.CompareAndDelete(id, &cancel) // a later request may have the id by now
			if err := r.send(requestCtx, request, line, emit); err != nil && !request.IsNotification() && requestCtx.Err() == nil {
				emit(wire.Error{Code: wire.InternalError, Message: err.Error()}.Response(request.ID.Text))
			}
			return nil
		})
	}
}

// readLine drops what a line has beyond maxLineSize.
func readLine(lines *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = lines.ReadSlice('\n')
		if len(line) <= maxLineSize {
			line = append(line, part...)
		}
	}
	return bytes.TrimSpace(line), err
}

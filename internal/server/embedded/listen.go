package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"
)

const startTimeout = 30 * time.Second

// reserve binds addr for the named part. The server and the UI both insist on
// binding their own ports and end the process if they cannot, so this finds out first.
func reserve(part, addr string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s cannot listen on %q: %w", part, addr, err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s cannot listen on %q: it has no authentication, so it stays on loopback", part, addr)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s cannot listen on port %d (%w): stop the program that holds it, or pass --any-ports",
			part, resolved.Port, syscall.EADDRINUSE)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot listen on %q: %w", part, addr, err)
	}
	return listener, nil
}

// poll repeats check until it passes, and otherwise returns its last error.
func poll(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

package web

import (
	"errors"
	"fmt"
	"net"
	"syscall"
)

// ReserveLoopback binds addr for the named part. Temporal and its UI both insist on
// binding their own ports and end the process if they cannot, so this finds out first.
func ReserveLoopback(part, addr string) (net.Listener, error) {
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

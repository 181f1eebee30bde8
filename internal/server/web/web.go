// Package web holds what bylaw's HTTP services share.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
)

// MaxRequestSize is the largest body that any service reads.
const MaxRequestSize = 4 << 20

const (
	shutdownGrace = 5 * time.Second
	writeTimeout  = 15 * time.Minute
)

// AllowLonger gives a request that waits so much more time to be answered.
func AllowLonger(w http.ResponseWriter, wait time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout + wait)) // a writer without deadlines has none to extend
}

// Serve serves until ctx ends, then lets the requests under way finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	// Requests outlive ctx by a moment, and then those that only wait are told to stop.
	requests, stopRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRequests()
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: writeTimeout,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	defer time.AfterFunc(shutdownGrace/2, stopRequests).Stop()
	graceCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(graceCtx) != nil {
		return server.Close()
	}
	return nil
}

// CheckOrigin reports why a request may come from another site's page. public,
// if not nil, is the name that the service has behind a proxy.
func CheckOrigin(r *http.Request, public *url.URL) error {
	isPublic := public != nil && strings.EqualFold(r.Host, public.Host)
	// A foreign name on a loopback port is a page that has pointed its own name at this machine.
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if local != nil && local.IP.IsLoopback() && !isPublic && !IsLoopback(r.Host) {
		return errors.New("the Host header is not a name of this service")
	}
	origin := r.Header.Get("Origin")
	if origin == "" || public != nil && strings.EqualFold(origin, public.Scheme+"://"+public.Host) {
		return nil
	}
	if IsLoopback(r.Host) && strings.EqualFold(origin, "http://"+r.Host) {
		return nil
	}
	return errors.New("requests from other sites' pages are refused")
}

// IsLoopback reports whether a host, with or without a port, names this machine.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Bearer returns the token of a request's Authorization header, if it has one.
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// WriteAnswer sends an answer's envelope, with the status that fits.
func WriteAnswer(w http.ResponseWriter, answer govern.Answer) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if answer.Refusal != nil {
		if seconds := answer.Refusal.RetryAfterSeconds; seconds > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
		}
		w.WriteHeader(Status(answer.Refusal.Code))
	}
	_, _ = w.Write(answer.Envelope()) //nolint:gosec // JSON, and a client that has gone needs no answer
}

// Status returns the HTTP status of a refusal.
func Status(code govern.Code) int {
	switch code {
	case govern.Unauthenticated:
		return http.StatusUnauthorized
	case govern.Forbidden:
		return http.StatusForbidden
	case govern.Invalid:
		return http.StatusBadRequest
	case govern.NotFound:
		return http.StatusNotFound
	case govern.RateLimited:
		return http.StatusTooManyRequests
	case govern.Busy:
		return http.StatusServiceUnavailable
	case govern.Internal:
		return http.StatusInternalServerError
	default:
		return http.StatusConflict
	}
}

package mcp

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/mcp/wire"
)

// callKey names a call to its caller. Every client counts its ids from the start,
// and a seat may have several clients, so the token says whose id it is.
type callKey struct{ token, id string }

// runningCalls are the calls that this process is answering.
type runningCalls struct {
	mu    sync.Mutex
	byKey map[callKey][]*runningCall
}

type runningCall struct{ cancel context.CancelFunc }

func (r *runningCalls) add(key callKey, call *runningCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byKey == nil {
		r.byKey = map[callKey][]*runningCall{}
	}
	r.byKey[key] = append(r.byKey[key], call)
}

func (r *runningCalls) remove(key callKey, call *runningCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byKey[key] = slices.DeleteFunc(r.byKey[key], func(other *runningCall) bool { return other == call })
	if len(r.byKey[key]) == 0 {
		delete(r.byKey, key)
	}
}

// cancel reports whether any call has the key. If several have, they are of
// clients that share a token, and none is cancelled: it may be another's.
func (r *runningCalls) cancel(key callKey) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.byKey[key]
	if len(calls) == 1 {
		calls[0].cancel()
	}
	return len(calls) > 0
}

// digest names the call to other replicas, without its token.
func (k callKey) digest() string { return canon.Hash([]byte(k.token), []byte{0}, []byte(k.id)) }

func (r *runningCalls) keys() []callKey {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.byKey))
}

// track lets a call's caller cancel it, until done is called.
func (s *Server) track(ctx context.Context, key callKey) (_ context.Context, done func()) {
	ctx, cancel := govern.WithCancellation(ctx)
	call := &runningCall{cancel}
	s.running.add(key, call)
	return ctx, func() {
		s.running.remove(key, call)
		cancel()
	}
}

// cancellationPrefix begins the broadcast of a cancellation. The replica that took it, and the call's digest, follow.
const cancellationPrefix = "cancel "

// cancel ends the call that this token's holder made with the id, at whichever replica.
func (s *Server) cancel(ctx context.Context, token string, id wire.Field) {
	key := callKey{token: token, id: id.Canonical()}
	if token == "" || id.Count == 0 {
		return
	}
	if runsHere := s.running.cancel(key); runsHere {
		return
	}
	if caller, err := s.engine.Identify(ctx, token); err == nil {
		s.engine.Do(ctx, caller, "call_cancelled", func(c *govern.Call) error {
			c.Broadcast(cancellationPrefix + s.replica + " " + key.digest())
			return c.CheckMessageRate()
		})
	}
}

// hearCancellation ends a call whose cancellation another replica took.
func (s *Server) hearCancellation(message string) {
	rest, isCancellation := strings.CutPrefix(message, cancellationPrefix)
	from, digest, _ := strings.Cut(rest, " ")
	if !isCancellation || from == s.replica {
		return
	}
	for _, key := range s.running.keys() {
		if key.digest() == digest {
			s.running.cancel(key)
		}
	}
}

package mcp

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/mcp/wire"
)

const (
	// cancellationPoll is how soon a slow call notices a cancellation that another replica took.
	cancellationPoll = 500 * time.Millisecond
	cancellationTTL  = time.Minute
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

// cancellation is left for the replica that runs the call.
type cancellation struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// From is the replica that took it, and had no such call.
	From string `json:"from"`
}

var cancellations = store.Table[cancellation]{
	Kind: "cancellation", Unlisted: true,
	Index: func(c *cancellation) store.Meta { return store.Meta{ID: c.ID, PurgeAt: c.At.Add(cancellationTTL)} },
}

func (k callKey) itemID() string { return cancellations.NamedID(k.token, k.id) }

// track lets a call's caller cancel it, until done is called.
func (s *Server) track(ctx context.Context, key callKey) (_ context.Context, done func()) {
	ctx, cancel := govern.WithCancellation(ctx)
	call, began := &runningCall{cancel}, time.Now()
	s.running.add(key, call)
	watch := time.AfterFunc(cancellationPoll, func() { s.awaitCancellation(ctx, key, began) })
	return ctx, func() {
		watch.Stop()
		s.running.remove(key, call)
		cancel()
	}
}

func (s *Server) awaitCancellation(ctx context.Context, key callKey, began time.Time) {
	ctx, stop := govern.WithoutHangUp(ctx)
	defer stop()
	for polls := time.Tick(cancellationPoll); ctx.Err() == nil; <-polls {
		found, _ := cancellations.Find(s.engine.Store().Begin(ctx), key.itemID()) // a failed read is made again
		if found == nil || found.From == s.replica {
			continue
		}
		// An older one was for an earlier call with this id.
		if now, err := s.databaseTime(ctx); err == nil && now.Sub(found.At) < time.Since(began) {
			s.running.cancel(key)
			return
		}
	}
}

// databaseTime asks Postgres, as replicas' estimates of its clock differ by more than a quick cancellation takes.
func (s *Server) databaseTime(ctx context.Context) (now time.Time, err error) {
	head, err := ledger.ReadHead(ctx, s.engine.Writer().Pool())
	return head.Now, err
}

// cancel ends the call that this token's holder made with the id, at whichever replica.
func (s *Server) cancel(ctx context.Context, token string, id wire.Field) {
	key := callKey{token: token, id: id.Canonical()}
	if token == "" || id.Count == 0 {
		return
	}
	if runsHere := s.running.cancel(key); runsHere {
		return
	}
	caller, err := s.engine.Identify(ctx, token)
	if err != nil {
		return
	}
	if now, err := s.databaseTime(ctx); err == nil {
		s.engine.Do(ctx, caller, "call_cancelled", func(c *govern.Call) error {
			return cancellations.Put(c.Tx, &cancellation{ID: key.itemID(), At: now, From: s.replica})
		})
	}
}

package gateway

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
)

const lockTimeout = 5 * time.Second

// sessionLocks shows other replicas which sessions are alive here, by an advisory
// lock for each. Postgres lets go of them however this process ends.
type sessionLocks struct {
	gateway *Gateway

	mu     sync.Mutex // guards the rest
	locks  ledger.AdvisoryLocks
	held   map[string]candidate
	closed bool
}

// sync locks the sessions that have been used, and no others, and returns how many
// there are. After a fault, the next sync takes all locks again.
func (l *sessionLocks) sync(ctx context.Context) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted := l.gateway.usedSessions()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockTimeout)
	defer cancel()
	if l.closed || len(wanted) == 0 || l.hold(ctx, wanted) != nil {
		l.releaseAll(ctx)
	}
	return len(wanted)
}

func (l *sessionLocks) hold(ctx context.Context, wanted map[string]candidate) error {
	take, release := missingFrom(l.held, wanted), missingFrom(wanted, l.held)
	l.held = wanted
	return l.locks.Change(ctx, l.gateway.engine.Writer().Pool(), take, release)
}

func missingFrom(these, of map[string]candidate) (ids []string) {
	for id := range of {
		if _, ok := these[id]; !ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func (l *sessionLocks) releaseAll(ctx context.Context) {
	l.locks.ReleaseAll(ctx)
	l.held = nil
}

func (l *sessionLocks) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.sync(context.Background())
}

// isHeldElsewhere reports whether another process has a session that this one lacks.
func (l *sessionLocks) isHeldElsewhere(ctx context.Context, session string) (locked bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, wasHere := l.held[session]; wasHere {
		return false, nil
	}
	return ledger.IsLocked(ctx, l.gateway.engine.Writer().Pool(), session)
}

func (g *Gateway) usedSessions() map[string]candidate {
	used := map[string]candidate{}
	for _, s := range g.all() {
		maps.Copy(used, s.usedSessions())
	}
	return used
}

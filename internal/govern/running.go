package govern

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
)

const (
	// effectLockEvery is how often locks are brought up to date. An effect that is over sooner costs no query.
	effectLockEvery   = time.Second
	effectLockTimeout = 5 * time.Second
)

// effectLocks shows other processes which approved outside effects are under way in this
// one, by an advisory lock for each. Postgres lets go of them however this process ends.
type effectLocks struct {
	mu sync.Mutex // guards the rest
	// running counts the calls under way, by their proposal's lock.
	running map[string]int
	locking bool
}

func effectLock(proposalID string) string { return "effect " + proposalID }

// hold counts an effect as running until release is called.
func (l *effectLocks) hold(db *ledger.DB, proposalID string) (release func()) {
	lock := effectLock(proposalID)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.locking {
		l.running, l.locking = map[string]int{}, true
		go l.keepLocked(db)
	}
	l.running[lock]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running[lock]--
		if l.running[lock] == 0 {
			delete(l.running, lock)
		}
	}
}

// keepLocked returns once nothing is running. After a fault it takes all locks again.
func (l *effectLocks) keepLocked(db *ledger.DB) {
	var locks ledger.AdvisoryLocks
	var held []string
	for range time.Tick(effectLockEvery) {
		l.mu.Lock()
		wanted := slices.Collect(maps.Keys(l.running))
		l.locking = len(wanted) > 0
		l.mu.Unlock()

		ctx, cancel := context.WithTimeout(context.Background(), effectLockTimeout)
		take, release := without(wanted, held), without(held, wanted)
		held = wanted
		if len(wanted) == 0 || locks.Change(ctx, db, take, release) != nil {
			locks.ReleaseAll(ctx)
			held = nil
		}
		cancel()
		if len(wanted) == 0 {
			return
		}
	}
}

func without(all, these []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(these, one) })
}

// IsEffectRunning reports whether any process is still at a proposal's outside effect. Before it
// says no it looks a second time, so that one which has just lost its connection can lock again.
func (e *Engine) IsEffectRunning(ctx context.Context, proposalID string) (bool, error) {
	lock := effectLock(proposalID)
	e.effects.mu.Lock()
	here := e.effects.running[lock] > 0
	e.effects.mu.Unlock()
	if here {
		return true, nil
	}
	if locked, err := ledger.IsLocked(ctx, e.writer.Pool(), lock); locked || err != nil {
		return locked, err
	}
	select {
	case <-ctx.Done():
		return false, context.Cause(ctx)
	case <-time.After(3 * effectLockEvery):
	}
	return ledger.IsLocked(ctx, e.writer.Pool(), lock)
}

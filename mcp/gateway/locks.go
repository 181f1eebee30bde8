package gateway

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const lockTimeout = 5 * time.Second

// sessionLocks shows other replicas which sessions are alive here, by an advisory
// lock for each. Postgres lets go of them however this process ends.
type sessionLocks struct {
	gateway *Gateway

	mu sync.Mutex // guards the rest
	// conn is open only while a lock is held. It is not the pool's, which a small pool could not spare.
	conn   *pgx.Conn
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

func (l *sessionLocks) hold(ctx context.Context, wanted map[string]candidate) (err error) {
	if l.conn == nil {
		if l.conn, err = pgx.ConnectConfig(ctx, l.gateway.engine.Writer().Pool().Config().ConnConfig); err != nil {
			return err
		}
	}
	// With nothing to change, this still finds out whether the connection is alive.
	batch := &pgx.Batch{}
	batch.Queue(`select pg_advisory_lock(hashtextextended(id, 0)) from unnest($1::text[]) as id`, missingFrom(l.held, wanted))
	batch.Queue(`select pg_advisory_unlock(hashtextextended(id, 0)) from unnest($1::text[]) as id`, missingFrom(wanted, l.held))
	l.held = wanted
	return l.conn.SendBatch(ctx, batch).Close()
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
	if l.conn != nil {
		// Closing alone would free them a moment later.
		_, _ = l.conn.Exec(ctx, `select pg_advisory_unlock_all()`)
		_ = l.conn.Close(ctx)
	}
	l.conn, l.held = nil, nil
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
	err = l.gateway.engine.Writer().Pool().
		QueryRow(ctx, `select not pg_try_advisory_xact_lock_shared(hashtextextended($1, 0))`, session).Scan(&locked)
	return locked, err
}

func (g *Gateway) usedSessions() map[string]candidate {
	used := map[string]candidate{}
	for _, s := range g.servers {
		maps.Copy(used, s.usedSessions())
	}
	return used
}

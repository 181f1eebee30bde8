package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// NotePresence notes that bylaw is serving. Its time up starts afresh after a gap, or if interrupted.
func NotePresence(ctx context.Context, db *DB, gap time.Duration, interrupted bool) error {
	_, err := db.Exec(ctx, `
		insert into presence (up_since, seen_at) select ledger_now(), ledger_now()
		on conflict (singleton) do update set seen_at = excluded.seen_at,
			up_since = case when $2 or excluded.seen_at - presence.seen_at >= $1 then excluded.seen_at else presence.up_since end`,
		gap, interrupted)
	return err
}

// ReadPresence returns, as of one moment, when a tool last gave a portal a receipt, since when
// bylaw has been up, and when that was last noted. The last two are now if it never was.
func ReadPresence(ctx context.Context, db *DB, portal, tool string, now time.Time) (receipt, upSince, seen time.Time, err error) {
	err = db.QueryRow(ctx, `select
		coalesce((select at from ledger where item = $1 and tool = $2 and kind = 'receipt' order by seq desc limit 1), 'epoch'),
		coalesce((select up_since from presence), $3), coalesce((select seen_at from presence), $3)`,
		portal, tool, now).Scan(&receipt, &upSince, &seen)
	return receipt, upSince, seen, err
}

// AdvisoryLocks shows other processes what is alive in this one. Postgres releases
// them however the process ends. It is not safe for concurrent use.
type AdvisoryLocks struct {
	// conn is open only while a lock is held. It is not the pool's, which a small pool could not spare.
	conn *pgx.Conn
}

// Change takes and releases locks. With nothing to change, it still finds out whether the connection is alive.
func (l *AdvisoryLocks) Change(ctx context.Context, db *DB, take, release []string) (err error) {
	if l.conn == nil {
		if l.conn, err = pgx.ConnectConfig(ctx, db.Config().ConnConfig); err != nil {
			return err
		}
	}
	batch := &pgx.Batch{}
	batch.Queue(`select pg_advisory_lock(hashtextextended(id, 0)) from unnest($1::text[]) as id`, take)
	batch.Queue(`select pg_advisory_unlock(hashtextextended(id, 0)) from unnest($1::text[]) as id`, release)
	return l.conn.SendBatch(ctx, batch).Close()
}

// ReleaseAll releases every lock, and the connection.
func (l *AdvisoryLocks) ReleaseAll(ctx context.Context) {
	if l.conn != nil {
		// Closing alone would free them a moment later.
		_, _ = l.conn.Exec(ctx, `select pg_advisory_unlock_all()`)
		_ = l.conn.Close(ctx)
	}
	l.conn = nil
}

// IsLocked reports whether any AdvisoryLocks has the id.
func IsLocked(ctx context.Context, db *DB, id string) (bool, error) {
	return queryOne[bool](ctx, db, `select not pg_try_advisory_xact_lock_shared(hashtextextended($1, 0))`, id)
}

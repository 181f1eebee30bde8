package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

const (
	// Claims and deletions need not reach the disk: losing one only repeats a wake-up.
	withoutFlush = `select set_config('synchronous_commit', 'off', true)`
	claimUrgent  = claimBegin + `
		select id from outbox where lane = '` + Urgent + `' and due_at <= now() order by due_at limit $1 for update skip locked` + claimEnd
	// The other lanes take turns. They are found by skipping through the index, so a long one costs no more than a short one.
	claimInTurns = claimBegin + `
		with recursive lanes (lane) as (
			select min(lane) from outbox
			union all
			select (select min(lane) from outbox where lane > lanes.lane) from lanes where lane is not null)
		select id from lanes, lateral (
			select id, due_at from outbox where lane = lanes.lane and due_at <= now() order by due_at
			limit case when lanes.lane = any($2) then $3::int else $1::int end for update skip locked) due
		where lane <> '` + Urgent + `'
		order by row_number() over (partition by lane order by due_at, id), due_at limit $1` + claimEnd

	claimBegin = `with claimed as (update outbox set due_at = now() + interval '5 seconds' where id = any(array(`
	claimEnd   = `)) returning id, workflow, item, signal, payload, trace, lane)
		select claimed.id, claimed.workflow, item, signal, payload,
			coalesce(summary, ''), coalesce(owner, ''), coalesce(state, ''), class, coalesce(trace, ''), lane
		from claimed left join lateral (select summary, owner, state, class from items where id = item limit 1) items on true
		order by row_number() over (partition by lane order by claimed.id), claimed.id`
)

// ClaimedWake is a wake-up on its way to Temporal, with what its item says of itself.
type ClaimedWake struct {
	ID                     int64
	Workflow, Item, Signal string
	Payload                []byte
	Summary, Owner, State  string
	Class                  *int64
	Trace, Lane            string
}

// WakeClaim picks wake-ups: urgent ones, or the others.
type WakeClaim struct {
	Urgent bool
	Limit  int
	// Each of the Slowed lanes gives no more than SlowedLimit.
	Slowed      []string
	SlowedLimit int
}

// ClaimWakes takes wake-ups. A claim lapses in five seconds.
func ClaimWakes(ctx context.Context, db *DB, wanted WakeClaim) (wakes []ClaimedWake, err error) {
	sql, arguments := claimInTurns, []any{wanted.Limit, wanted.Slowed, wanted.SlowedLimit}
	if wanted.Urgent {
		sql, arguments = claimUrgent, arguments[:1]
	}
	claim := &pgx.Batch{}
	claim.Queue(withoutFlush)
	claim.Queue(sql, arguments...).Query(func(rows pgx.Rows) (err error) {
		wakes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[ClaimedWake])
		return err
	})
	err = db.SendBatch(ctx, claim).Close()
	return wakes, err
}

// DeleteWakes removes wake-ups that were delivered.
func DeleteWakes(ctx context.Context, db *DB, ids []int64) error {
	done := &pgx.Batch{}
	done.Queue(withoutFlush)
	done.Queue(`delete from outbox where id = any($1)`, ids)
	return db.SendBatch(ctx, done).Close()
}

// CountWakes counts the wake-ups that wait for delivery, and not for a release.
func CountWakes(ctx context.Context, db *DB) (int, error) {
	return queryOne[int](ctx, db, `select count(*) from outbox where due_at < 'infinity'`)
}

// ItemsWithoutWake returns the open items that have no wake-up on its way, without their kinds.
func ItemsWithoutWake(ctx context.Context, db *DB) ([]OpenItem, error) {
	return queryAll(ctx, db, pgx.RowToStructByNameLax[OpenItem], `select workflow, id from items where workflow is not null
		except select workflow, item from outbox where due_at < 'infinity'`)
}

// StartWorkflows queues a start for those of the items that are still open.
func StartWorkflows(ctx context.Context, db *DB, ids []string) error {
	_, err := db.Exec(ctx, `insert into outbox (workflow, item, signal, due_at)
		select workflow, id, '', now() from items where id = any($1) and workflow is not null`, ids)
	return err
}

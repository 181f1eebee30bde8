package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Usage is how much of a quota a party has used. It falls by PerSecond, and never counts as more than Most.
type Usage struct {
	Party, Quota          string
	Used, Most, PerSecond float64
}

const (
	// In one order, so that two replicas cannot deadlock.
	addUsage = `
		insert into quota_usage as old (party, quota, used, most, per_second, at)
		select *, (select ledger_now()) from unnest($1::text[], $2::text[], $3::float8[], $4::float8[], $5::float8[]) order by 1, 2
		on conflict (party, quota) do update set most = excluded.most, per_second = excluded.per_second, at = excluded.at,
			used = least(excluded.most, excluded.used +
				greatest(0, old.used - excluded.per_second * greatest(0, extract(epoch from excluded.at - old.at))))`
	readUsage = `
		select party, quota, greatest(0, used - per_second * greatest(0, extract(epoch from (select ledger_now()) - at))), most, per_second
		from quota_usage`
)

// ShareUsage adds what one process has used since it last shared, and returns what all have used together.
func ShareUsage(ctx context.Context, db *DB, added []Usage) (total []Usage, err error) {
	batch := &pgx.Batch{}
	if len(added) > 0 {
		batch.Queue(addUsage,
			column(added, func(u Usage) string { return u.Party }),
			column(added, func(u Usage) string { return u.Quota }),
			column(added, func(u Usage) float64 { return u.Used }),
			column(added, func(u Usage) float64 { return u.Most }),
			column(added, func(u Usage) float64 { return u.PerSecond }),
		)
	}
	batch.Queue(readUsage).Query(func(rows pgx.Rows) (err error) {
		total, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Usage])
		return err
	})
	err = db.SendBatch(ctx, batch).Close()
	return total, err
}

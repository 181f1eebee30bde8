package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/rules/money"
)

// view is the state that a batch's guards are settled against.
type view struct {
	head     Head
	versions map[string]int64
	counters map[string]money.Amount
	// assumed is set when versions and counters were not read, so the commit has to check them.
	assumed bool
	// locked is set when the head was read, in a transaction that holds its lock.
	locked bool
}

// assumedView takes each decision's word for what it read.
func assumedView(head Head) *view {
	return &view{head: head, versions: map[string]int64{}, assumed: true}
}

const takeOffLapsedEntries = `
	with lapsed as (
		delete from counter_entries where key = any($1) and lapses_at <= (select ledger_now()) returning key, amount
	)
	update counters set value = value - sums.amount
	from (select key, sum(amount) as amount from lapsed group by key) sums where counters.key = sums.key`

// readView locks the head, in a new transaction unless one is open, and reads
// what the batch's guards name.
func (w *Writer) readView(ctx context.Context, batch []*request) (*view, error) {
	v := &view{versions: map[string]int64{}, counters: map[string]money.Amount{}, locked: true}
	var ids, keys []string
	for _, req := range batch {
		for id := range req.change.Versions {
			ids = append(ids, id)
		}
		for _, add := range req.change.Adds {
			if _, seen := v.counters[add.Key]; !seen {
				v.counters[add.Key] = money.Amount{}
				keys = append(keys, add.Key)
			}
		}
	}

	reads := &pgx.Batch{}
	if !w.inTransaction() {
		reads.Queue(`begin`)
	}
	// The outer query reads the clock once the lock is held.
	reads.Queue(`select ` + headColumns + ` from (select * from head where singleton for update) head`).
		QueryRow(v.head.scan)
	if len(ids) > 0 {
		reads.Queue(`select id, version from items where id = any($1)`, ids).Query(func(rows pgx.Rows) error {
			var id string
			var version int64
			_, err := pgx.ForEachRow(rows, []any{&id, &version}, func() error {
				v.versions[id] = version
				return nil
			})
			return err
		})
	}
	if len(keys) > 0 {
		reads.Queue(takeOffLapsedEntries, keys)
		reads.Queue(`select key, value::text from counters where key = any($1)`, keys).
			Query(func(rows pgx.Rows) error { return ScanCounters(rows, v.counters) })
	}
	if err := w.conn.SendBatch(ctx, reads).Close(); err != nil {
		return nil, err
	}
	w.observe(v.head.Epoch, v.head.Now)
	return v, nil
}

// ScanCounters reads rows of a key and a decimal text into values.
func ScanCounters(rows pgx.Rows, values map[string]money.Amount) error {
	var key, text string
	_, err := pgx.ForEachRow(rows, []any{&key, &text}, func() (err error) {
		values[key], err = money.Parse(text)
		return err
	})
	return err
}

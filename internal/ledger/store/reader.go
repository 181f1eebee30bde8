package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/server/memory"
)

const (
	readTimeout = 20 * time.Second

	// maxSharedRow is the largest item that is read on a trip which others wait for.
	maxSharedRow = 128 << 10

	readItems = `
		select id, kind, coalesce(state, ''), coalesce(workflow, ''), coalesce(counter, ''), version,
			coalesce(size, 0), case when coalesce(size, 0) <= $2 then data::text end
		from items where id = any($1)`
	readCounters = `
		select key, (value - coalesce(
			(select sum(amount) from counter_entries where key = counters.key and lapses_at <= $2), 0))::text
		from counters where key = any($1)`
)

// reader is to reads by key what group commit is to writes: all that are asked for
// while one round trip is under way share the next. That trip starts after they
// were asked for, so each sees all that had committed by then.
type reader struct {
	writer *ledger.Writer

	mu sync.Mutex
	// next is the trip that can still be joined, and last the one before it.
	next, last *trip
}

// trip is one round trip. Its maps are complete, and shared, once done is closed.
type trip struct {
	rows     map[string]*storedRow
	counters map[string]money.Amount
	err      error
	done     chan struct{}
}

var absent = &storedRow{}

func (r *reader) read(ctx context.Context, ids, counters []string) (*trip, error) {
	r.mu.Lock()
	t, leads, before := r.next, r.next == nil, r.last
	if leads {
		t = &trip{rows: map[string]*storedRow{}, counters: map[string]money.Amount{}, done: make(chan struct{})}
		r.next = t
	}
	for _, id := range ids {
		t.rows[id] = absent
	}
	for _, key := range counters {
		t.counters[key] = money.Amount{}
	}
	r.mu.Unlock()

	if leads {
		if before != nil {
			<-before.done
		}
		r.mu.Lock()
		r.next, r.last = nil, t
		r.mu.Unlock()
		t.err = r.fetch(ctx, t)
		close(t.done)
	}
	<-t.done
	return t, t.err
}

func (r *reader) fetch(ctx context.Context, t *trip) error {
	// Others depend on this trip, whatever becomes of the caller who leads it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	batch := &pgx.Batch{}
	if len(t.rows) > 0 {
		batch.Queue(readItems, keysOf(t.rows), maxSharedRow).Query(func(rows pgx.Rows) error { return scanRows(rows, t.rows) })
	}
	if len(t.counters) > 0 {
		batch.Queue(readCounters, keysOf(t.counters), r.writer.Now()).
			Query(func(rows pgx.Rows) error { return ledger.ScanCounters(rows, t.counters) })
	}
	return r.writer.Pool().SendBatch(ctx, batch).Close()
}

func keysOf[Value any](values map[string]Value) []string {
	return slices.AppendSeq(make([]string, 0, len(values)), maps.Keys(values))
}

func scanRows(rows pgx.Rows, into map[string]*storedRow) error {
	var id string
	var row storedRow
	_, err := pgx.ForEachRow(rows, []any{&id, &row.kind, &row.state, &row.workflow, &row.counter, &row.version, &row.size, &row.data}, func() error {
		into[id] = new(row)
		return nil
	})
	return err
}

// readWhole takes the decision's rows from a trip. It reserves room for them, and then reads those that the trip left out.
func (tx *Tx) readWhole(ids []string, found *trip) error {
	bytes, large := 0, map[string]*storedRow{}
	for _, row := range tx.read {
		bytes += row.size
	}
	for _, id := range ids {
		bytes += found.rows[id].size
		if found.rows[id].size > maxSharedRow {
			large[id] = absent
		}
	}
	if err := memory.Reserve(tx.ctx, bytes); err != nil {
		return err
	}
	if len(large) > 0 {
		rows, _ := tx.DB().Query(tx.ctx, readItems, keysOf(large), math.MaxInt32)
		if err := scanRows(rows, large); err != nil {
			return err
		}
	}
	for _, id := range ids {
		tx.remember(id, cmp.Or(large[id], found.rows[id]))
	}
	return nil
}

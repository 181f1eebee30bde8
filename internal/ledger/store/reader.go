package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/money"
)

const (
	readTimeout = 20 * time.Second

	readItems    = `select id, kind, coalesce(state, ''), coalesce(workflow, ''), coalesce(counter, ''), data::text, version from items where id = any($1)`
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
		batch.Queue(readItems, keysOf(t.rows)).Query(func(rows pgx.Rows) error {
			var id string
			var row storedRow
			_, err := pgx.ForEachRow(rows, []any{&id, &row.kind, &row.state, &row.workflow, &row.counter, &row.data, &row.version}, func() error {
				t.rows[id] = new(row)
				return nil
			})
			return err
		})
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

package bench

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// quietFor is longer than the gap between two writes of a workflow that is at work.
const quietFor = 8 * time.Millisecond

// gauge watches a company's Postgres, which Temporal also writes to, for work in the background.
type gauge struct {
	db *pgx.Conn
	// wakes is how many wake-ups there had been when all was last quiet.
	wakes int64
}

func (c *company) newGauge(ctx context.Context) (*gauge, error) {
	db, err := pgx.Connect(ctx, c.DatabaseURL)
	if err == nil {
		c.bench.onClose(func() error { _ = db.Close(context.WithoutCancel(ctx)); return nil }) // its server may have gone
	}
	return &gauge{db: db}, err
}

// settle returns once the workflows that were woken since the last time are asleep again.
func (g *gauge) settle(ctx context.Context) error {
	const countWakes = `select coalesce(pg_sequence_last_value(pg_get_serial_sequence('outbox', 'id')), 0)`
	var wakes int64
	if err := g.db.QueryRow(ctx, countWakes).Scan(&wakes); err != nil || wakes == g.wakes {
		return err
	}
	var before string
	for start := time.Now(); time.Since(start) < 5*time.Minute; time.Sleep(quietFor) {
		var position string
		var waiting bool
		err := g.db.QueryRow(ctx, `select pg_current_wal_insert_lsn()::text, exists (select from outbox where due_at < 'infinity'), (`+countWakes+`)`).
			Scan(&position, &waiting, &g.wakes)
		if err != nil || position == before && !waiting {
			return err
		}
		before = position
	}
	return errors.New("the company did not come to rest")
}

// catchUp does now the vacuuming and the checkpoint that Postgres owes after a
// burst of writes. A company that took months to grow owes neither.
func (g *gauge) catchUp(ctx context.Context) error {
	if err := g.settle(ctx); err != nil {
		return err
	}
	rows, _ := g.db.Query(ctx, `select datname from pg_database where not datistemplate`)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	for _, name := range names {
		config := g.db.Config()
		config.Database = name
		db, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		_, err = db.Exec(ctx, `vacuum (analyze)`)
		if err := errors.Join(err, db.Close(ctx)); err != nil {
			return err
		}
	}
	_, err = g.db.Exec(ctx, `checkpoint`)
	return err
}

package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/bylaw/bylaw/internal/ledger"
)

// otherProcessPoll is how soon a waiter notices a write by another replica, unless the table Notifies.
const otherProcessPoll = 200 * time.Millisecond

// Await returns once done holds for the item, the item does not exist, or the
// wait or ctx is over. It leaves no guard, so read the item afterwards.
func (t *Table[T]) Await(ctx context.Context, tx *Tx, id string, wait time.Duration, done func(*T) bool) error {
	id, ok := ParseID(id)
	if !ok || wait <= 0 {
		return nil
	}
	var polls <-chan time.Time
	if t.Notifies {
		tx.writer.Listen()
	} else {
		polls = time.Tick(otherProcessPoll)
	}
	written, stop := tx.writer.Watch(id)
	defer stop()
	over := time.After(wait)
	for {
		var item *T
		err := tx.Unguarded(func() (err error) { item, err = t.Find(tx, id); return err })
		if err != nil || item == nil || done(item) {
			return err
		}
		select {
		case <-written:
		case <-polls:
		case <-over:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// Described is what is known of an item without its type.
type Described struct {
	Kind, State, Workflow string
}

// Describe returns the kind and state of any listed item.
func (tx *Tx) Describe(id string) (Described, error) {
	var item Described
	stored, _ := ParseID(id)
	err := tx.DB().QueryRow(tx.ctx, `select kind, state, coalesce(workflow, '') from items where id = $1 and state is not null`, stored).
		Scan(&item.Kind, &item.State, &item.Workflow)
	if errors.Is(err, pgx.ErrNoRows) {
		return item, &NotFoundError{"item", id}
	}
	return item, err
}

// Overdue returns the ids of the items that their workflows should have moved on this long ago, and that nothing holds, oldest first.
func (tx *Tx) Overdue(by time.Duration) ([]string, error) {
	rows, _ := tx.DB().Query(tx.ctx, `select id from items where due_at < $1 and not exists (
		select from outbox where outbox.workflow = items.workflow and item = items.id and outbox.due_at = 'infinity') order by due_at`, tx.Now.Add(-by))
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// KeyKind is the kind of idempotency keys. They are never deleted, so that an old one still prevents a second effect.
const KeyKind = "idempotency_key"

// A key is cut as text, since Postgres's JSON operators refuse a string with NUL.
const purgeItems = `
	with due as (select array(select id from items where purge_at <= (select ledger_now()) limit 1000) as ids),
	deleted as (delete from items where id = any((select ids from due)::text[]) and kind <> $1),
	cut as (
		update items set purge_at = null, size = null, data = (split_part(left(data::text, -1), ',"result":', 1) || '}')::json
		where id = any((select ids from due)::text[]) and kind = $1)
	select cardinality(ids) from due`

// Purge deals with a bounded number of items whose time is up, and returns how many.
func (s *Store) Purge(ctx context.Context) (int64, error) { return Purge(ctx, s.writer.Pool()) }

// Purge is Store.Purge. It holds the head's lock, as every write to items must.
func Purge(ctx context.Context, db *ledger.DB) (purged int64, err error) {
	batch := &pgx.Batch{}
	batch.Queue(`select from head where singleton for update`)
	batch.Queue(purgeItems, KeyKind).QueryRow(func(row pgx.Row) error { return row.Scan(&purged) })
	err = db.SendBatch(ctx, batch).Close()
	return purged, err
}

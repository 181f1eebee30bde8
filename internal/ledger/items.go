package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ItemIDs returns the ids of all items of a kind in one state, oldest first.
func ItemIDs(ctx context.Context, db *DB, kind, state string) ([]string, error) {
	return queryAll(ctx, db, pgx.RowTo[string], `select id from items where kind = $1 and state = $2 order by position`, kind, state)
}

// CountItems counts the items of these kinds in one state.
func CountItems(ctx context.Context, db *DB, kinds []string, state string) (int, error) {
	return queryOne[int](ctx, db, `select count(*) from items where kind = any($1) and state = $2`, kinds, state)
}

// VisitItems visits the JSON of those of the items that exist.
func VisitItems(ctx context.Context, db *DB, ids []string, visit func(id string, data []byte) error) error {
	var id string
	var data []byte
	rows, _ := db.Query(ctx, `select id, data::text from items where id = any($1)`, ids)
	_, err := pgx.ForEachRow(rows, []any{&id, &data}, func() error { return visit(id, data) })
	return err
}

// OpenItem is an item that has a workflow.
type OpenItem struct{ ID, Kind, Workflow string }

// OpenItems returns those of these kinds.
func OpenItems(ctx context.Context, db *DB, kinds []string) ([]OpenItem, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[OpenItem], `select id, kind, workflow from items where workflow is not null and kind = any($1)`, kinds)
}

// Execer is the database, or a restore's transaction on it.
type Execer interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
}

// PutUnrecorded writes an item with no record. It is for a restore, which has no key to sign with.
func PutUnrecorded(ctx context.Context, db Execer, id, kind string, data []byte) error {
	_, err := db.Exec(ctx, `insert into items (id, kind, version, data) select $1, $2, size, $3::text::json from head where singleton
		on conflict (id) do update set version = excluded.version, data = excluded.data`, id, kind, data)
	return err
}

// ItemRef is an item without its content.
type ItemRef struct {
	ID, Kind string
	Size     int
}

// OwnedItems returns an owner's oldest items of a kind in these states.
func OwnedItems(ctx context.Context, db *DB, kind, owner string, states []string, limit int) ([]ItemRef, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[ItemRef], `select id, kind, coalesce(size, 0) from items
		where kind = $1 and owner = $2 and state = any($3) order by position limit $4`, kind, owner, states, limit)
}

// CountedItems returns the oldest items in a counter that were made at since or later. Each of stages is "kind:state".
func CountedItems(ctx context.Context, db *DB, counter string, stages []string, since time.Time, limit int) ([]ItemRef, error) {
	// An id of version 7 begins with its time.
	millis := max(0, since.UnixMilli())
	return queryAll(ctx, db, pgx.RowToStructByPos[ItemRef], `select id, kind, coalesce(size, 0) from items
		where counter = $1 and id >= $2 and kind || ':' || state = any($3) order by id limit $4`,
		counter, fmt.Sprintf("%08x-%04x", millis>>16, millis&0xffff), stages, limit)
}

// InTurns returns the ids of the oldest items of a kind in one state, taking one from each owner in turn, and whether there are more.
func InTurns(ctx context.Context, db *DB, kind, state string, exceptOwners []string, limit int) (ids []string, more bool, err error) {
	ids, err = queryAll(ctx, db, pgx.RowTo[string], `select id from items where kind = $1 and state = $2 and (owner = any($3)) is not true
		order by row_number() over (partition by owner order by position), position limit $4`, kind, state, exceptOwners, limit+1)
	return ids[:min(len(ids), limit)], len(ids) > limit, err
}

// ItemState is where an item of any kind stands.
type ItemState struct{ ID, Kind, State string }

// ItemStates returns those of the listed items that exist.
func ItemStates(ctx context.Context, db *DB, ids []string) ([]ItemState, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[ItemState], `select id, kind, state from items where id = any($1) and state is not null`, ids)
}

// LastWriteOf returns the record that last wrote an item, if the item exists.
func LastWriteOf(ctx context.Context, db *DB, id string) ([]Stored, error) {
	return queryRecords(ctx, db, `seq = (select version - 1 from items where id = $1)`, id)
}

// FirstOnItemFrom returns the first record about an item that is not older than a time, if there is one.
func FirstOnItemFrom(ctx context.Context, db *DB, id string, from time.Time) ([]Stored, error) {
	return queryRecords(ctx, db, `item = $1 and at >= $2 order by item, seq limit 1`, id, from)
}

package ledger

import (
	"context"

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

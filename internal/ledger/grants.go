package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// rights are what the service may do to a table, where that is less than all it may do to rows.
var rights = map[string]string{
	"ledger":           "select, insert",
	"policies":         "select, insert",
	"tree_tiles":       "select, insert",
	"head":             "select, update",
	"goose_db_version": "select",
}

var createTable = regexp.MustCompile(`(?im)^create (?:unlogged )?table (\w+)`)

// Tables returns those of bylaw's tables that the database has. It may hold other people's too.
func Tables(ctx context.Context, tx pgx.Tx) ([]string, error) {
	var names []string
	files, err := fs.Glob(migrations, "migrations/*.sql")
	for i := 0; err == nil && i < len(files); i++ {
		var text []byte
		text, err = migrations.ReadFile(files[i])
		for _, match := range createTable.FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
	}
	if err != nil {
		return nil, err
	}
	rows, _ := tx.Query(ctx, `select name from unnest($1::text[]) name where to_regclass(name) is not null`, names)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Grant gives an existing role all that `serve` and `worker` need, and no way to
// change or delete a record or a policy, or to switch off the triggers that guard them.
func Grant(ctx context.Context, pool *pgxpool.Pool, role string) error {
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		var schema string
		var mighty bool
		err := tx.QueryRow(ctx, `
			select nspname, rolcreaterole or pg_has_role(r.oid, relowner, 'member') or pg_has_role(r.oid, nspowner, 'member')
				or pg_has_role(r.oid, 'pg_write_all_data', 'member')
			from pg_roles r, pg_class c join pg_namespace n on n.oid = relnamespace
			where rolname = $1 and c.oid = 'ledger'::regclass`, role).Scan(&schema, &mighty)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return fmt.Errorf("the database has no role %q: create it first, with LOGIN and a password", role)
		case err != nil:
			return err
		case mighty:
			return fmt.Errorf("role %q could still change the ledger: it must not own the database or its tables, create roles, or be a superuser", role)
		}
		tables, err := Tables(ctx, tx)
		if err != nil {
			return err
		}
		grantee := pgx.Identifier{role}.Sanitize()
		sql := fmt.Sprintf("grant usage on schema %s to %s;", pgx.Identifier{schema}.Sanitize(), grantee)
		for _, table := range slices.Concat(tables, []string{"goose_db_version"}) {
			sql += fmt.Sprintf("revoke all on %[1]s from %[2]s; grant %[3]s on %[1]s to %[2]s;",
				table, grantee, cmp.Or(rights[table], "select, insert, update, delete"))
		}
		_, err = tx.Exec(ctx, sql)
		return err
	})
}

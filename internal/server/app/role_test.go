package app_test

import (
	"errors"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestTheServiceRoleRunsTheCompanyButCannotChangeItsLedger(t *testing.T) {
	t.Parallel()
	owner := apptest.New(t, apptest.Options{})
	require.ErrorContains(t, ledger.Grant(t.Context(), owner.Pool, "service"), "no role")
	require.ErrorContains(t, ledger.Grant(t.Context(), owner.Pool, owner.Pool.Config().ConnConfig.User), "could still change the ledger")
	_, err := owner.Pool.Exec(t.Context(), `create role service login password 'of a test'; grant all on ledger to service`)
	require.NoError(t, err)
	require.NoError(t, ledger.Grant(t.Context(), owner.Pool, "service"))

	config := owner.Config
	address, err := url.Parse(config.DatabaseURL)
	require.NoError(t, err)
	address.User = url.UserPassword("service", "of a test")
	config.DatabaseURL, config.Founding = address.String(), nil
	c := apptest.Open(t, config, owner.Wallets)
	apptest.Pass[any](c, "integrator", "policy_update", apptest.Args{"policy": apptest.Args{"proposals": apptest.Args{"ttl": "48h"}}})
	rotate(t, c)
	c.Verify()

	for _, sql := range []string{
		`update ledger set record = ''`, `delete from ledger`, `truncate ledger`, `drop table ledger`,
		`alter table ledger disable trigger append_only`, `set session_replication_role = replica`,
		`update policies set document = ''`, `delete from policies`, `delete from head`, `delete from tree_tiles`,
		`create or replace function ledger_now() returns timestamptz language sql as 'select now()'`,
	} {
		_, err := c.Pool.Exec(t.Context(), sql)
		var refused *pgconn.PgError
		require.ErrorAs(t, err, &refused, sql)
		require.Regexp(t, "permission denied|must be owner", refused.Message, sql)
	}
}

func TestGrantsAndBackupsKnowEveryTable(t *testing.T) {
	t.Parallel()
	tx, err := apptest.New(t, apptest.Options{}).Pool.Begin(t.Context())
	require.NoError(t, err)
	known, unlisted := ledger.Tables(t.Context(), tx)
	rows, _ := tx.Query(t.Context(), `select tablename::text from pg_tables where schemaname = current_schema() and tablename <> 'goose_db_version'`)
	all, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, errors.Join(unlisted, err, tx.Rollback(t.Context())))
	require.ElementsMatch(t, all, known)
}

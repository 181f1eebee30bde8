// Package ledger commits changes to Postgres together with their signed,
// hash-chained records. It is the only code that writes business state.
package ledger

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Every query here is by key, so a plan made while a table was small must not
// outlive that. A commit is on disk before it is acknowledged, whatever the
// server's default.
const sessionSetup = `
	set enable_seqscan = off; set enable_bitmapscan = off; set jit = off;
	set plan_cache_mode = force_generic_plan;
	set default_transaction_isolation = 'read committed';
	select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'`

const defaultPoolSize = 12

// DB is the database. Other packages only hand it to this one's queries: a linter forbids them its SQL methods.
type DB = pgxpool.Pool

// ErrNotFound is what a query for one row returns if there is none.
var ErrNotFound = pgx.ErrNoRows

func queryOne[T any](ctx context.Context, db *DB, sql string, args ...any) (value T, err error) {
	err = db.QueryRow(ctx, sql, args...).Scan(&value)
	return value, err
}

func queryAll[T any](ctx context.Context, db *DB, read pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, read)
}

// Connect opens a pool on the database and checks that it answers.
func Connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own message can quote the password.
		return nil, errors.New("DATABASE_URL is not a Postgres URL such as postgres://user:password@host:5432/bylaw")
	}
	// The pool's parser drops the setting, and leaves no sign of whether it was there.
	if plain, err := pgconn.ParseConfig(url); err == nil && plain.RuntimeParams["pool_max_conns"] == "" {
		config.MaxConns = defaultPoolSize
	}
	if conn := config.ConnConfig; conn.ValidateConnect == nil && slices.ContainsFunc(conn.Fallbacks, func(other *pgconn.FallbackConfig) bool {
		return other.Host != conn.Host || other.Port != conn.Port
	}) {
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite // of several servers, the primary
	}
	config.PrepareConn = dropReadOnly
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
			return fmt.Errorf("the database's encoding is %s, and bylaw needs UTF8", encoding)
		}
		conn.PgConn().CustomData()[connectedAt] = time.Now()
		_, err := conn.Exec(ctx, sessionSetup)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	return pool, nil
}

// Migrate brings the schema up to date. Several processes may call it at once.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	return withMigrations(pool, func(provider *goose.Provider) error {
		if _, err := provider.Up(ctx); err != nil {
			return fmt.Errorf("migrate the database: %w", err)
		}
		return checkVersion(ctx, pool, provider)
	})
}

// MigrateTo brings the schema to an earlier version, to take in a backup of that time.
func MigrateTo(ctx context.Context, pool *pgxpool.Pool, version int64) error {
	return withMigrations(pool, func(provider *goose.Provider) error {
		if sources := provider.ListSources(); version > sources[len(sources)-1].Version {
			return errors.New("that is newer than this bylaw knows: upgrade bylaw")
		}
		if _, err := provider.UpTo(ctx, version); err != nil {
			return err
		}
		reached, err := provider.GetDBVersion(ctx)
		if err == nil && reached != version {
			return fmt.Errorf("the database is at schema %d already: use one that has never been migrated", reached)
		}
		return err
	})
}

// ErrOldSchema means that Migrate would bring the schema up to date.
var ErrOldSchema = errors.New("run `bylaw migrate`")

// CheckSchema fails unless the schema is exactly the one that this binary knows.
func CheckSchema(ctx context.Context, pool *pgxpool.Pool) error {
	return withMigrations(pool, func(provider *goose.Provider) error {
		return checkVersion(ctx, pool, provider)
	})
}

func checkVersion(ctx context.Context, pool *pgxpool.Pool, provider *goose.Provider) error {
	var stored int64
	err := pool.QueryRow(ctx, `select max(version_id) from goose_db_version`).Scan(&stored)
	if sqlState(err) == undefinedTable {
		return errors.New("this database holds no company yet: run `bylaw up` or `bylaw init`")
	} else if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	sources := provider.ListSources()
	switch known := sources[len(sources)-1].Version; {
	case stored > known:
		return fmt.Errorf("the database has schema %d, and this bylaw knows only up to %d: upgrade bylaw", stored, known)
	case stored < known:
		return fmt.Errorf("the database has schema %d, and this bylaw needs %d: %w", stored, known, ErrOldSchema)
	}
	return nil
}

func withMigrations(pool *pgxpool.Pool, use func(*goose.Provider) error) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	return use(provider)
}

const (
	undefinedTable   = "42P01"
	lockNotAvailable = "55P03"
	readOnlySession  = "25006"
)

// sqlState returns the code of an error that Postgres answered on a connection
// that it kept open, and so rolled back. For any other error it is empty.
func sqlState(err error) string {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.SeverityUnlocalized == "ERROR" {
		return refused.Code
	}
	return ""
}

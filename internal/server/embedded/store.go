package embedded

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/iancoleman/strcase"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/tools/common/schema"
	sqltool "go.temporal.io/server/tools/sql"
)

// tables is one of Temporal's two sets of tables.
type tables struct {
	schema     string // the Postgres schema that holds them
	migrations string // their folder among the server's embedded schemas
	// maxConns applies to each of the four services. Together they fit in
	// Postgres's default of 100 connections, with room for bylaw.
	maxConns int
}

var (
	executions = tables{schema: "temporal", migrations: "postgresql/v12/temporal", maxConns: 10}
	visibility = tables{schema: "temporal_visibility", migrations: "postgresql/v12/visibility", maxConns: 3}
)

const lockNotAvailable = "55P03"

// store is the database behind one Temporal server.
type store struct {
	config *pgx.ConnConfig
	// owner holds an advisory lock. Two servers that do not know of each other
	// would take the shards from one another without end.
	owner *pgx.Conn
}

func openStore(ctx context.Context, databaseURL string, logger log.Logger) (*store, error) {
	// The pool's parser also takes the pool_* settings that the URL may carry for bylaw's own use.
	parsed, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	s := &store{config: parsed.ConnConfig}
	if s.owner, err = pgx.ConnectConfig(ctx, s.config); err != nil {
		return nil, err
	}
	err = s.lock(ctx)
	for _, t := range []tables{executions, visibility} {
		if err == nil {
			err = s.migrate(ctx, t, logger)
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// lock waits a moment, for Postgres to notice that a killed owner is gone.
func (s *store) lock(ctx context.Context) error {
	_, err := s.owner.Exec(ctx, `SET idle_session_timeout = 0; SET LOCAL lock_timeout = '2s';
		SELECT pg_advisory_lock(hashtextextended('bylaw embedded Temporal', 0))`)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == lockNotAvailable {
		return errors.New("another bylaw is running its Temporal server on this database: stop it, or set TEMPORAL_ADDRESS to share that server")
	}
	return err
}

func (s *store) close() error { return s.owner.Close(context.Background()) }

// sqlConfig connects through pgx's own settings, which keeps every option of the
// URL and keeps the password out of the configuration that Temporal logs.
func (s *store) sqlConfig(t tables) *config.SQL {
	return &config.SQL{
		PluginName: postgresql.PluginNamePGX,
		// Only a label: the version rows are keyed by it, so a restored database may have any name.
		DatabaseName: t.schema,
		Connect: func(*config.SQL) (*sqlx.DB, error) {
			connConfig := s.config.Copy()
			connConfig.RuntimeParams["search_path"] = t.schema
			db := sqlx.NewDb(stdlib.OpenDB(*connConfig, stdlib.OptionAfterConnect(durationsAsIntegers)), "pgx")
			db.MapperFunc(strcase.ToSnake)
			db.SetMaxOpenConns(t.maxConns)
			db.SetMaxIdleConns(t.maxConns)
			db.SetConnMaxIdleTime(time.Minute)
			return db, nil
		},
	}
}

// durationsAsIntegers matches Temporal's columns, as its own driver does.
func durationsAsIntegers(_ context.Context, conn *pgx.Conn) error {
	conn.TypeMap().RegisterDefaultPgType(time.Duration(0), "int8")
	conn.TypeMap().RegisterDefaultPgType((*time.Duration)(nil), "int8")
	return nil
}

// migrate runs Temporal's schema tool.
func (s *store) migrate(ctx context.Context, t tables, logger log.Logger) error {
	if _, err := s.owner.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+t.schema); err != nil {
		return err
	}
	tool, err := sqltool.NewConnection(s.sqlConfig(t), logger)
	if err != nil {
		return err
	}
	defer tool.Close()
	if err := tool.CreateSchemaVersionTables(); err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, s.owner, func(tx pgx.Tx) error {
		db := atomicUpdate{Connection: tool, label: t.schema, exec: func(sql string, args ...any) error {
			_, err := tx.Exec(ctx, sql, args...)
			return err
		}}
		if err := db.exec("SET LOCAL search_path = " + t.schema); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, `SELECT coalesce(max(curr_version), '0.0') FROM schema_version`).Scan(&db.version); err != nil {
			return err
		}
		if err := schema.NewUpdateSchemaTask(db, &schema.UpdateConfig{SchemaName: t.migrations}, logger).Run(); err != nil {
			return fmt.Errorf("schema %s: %w", t.schema, err)
		}
		return nil
	})
}

// atomicUpdate sends the schema tool's statements and its version number through
// one transaction, so that a crash cannot leave a version half applied.
type atomicUpdate struct {
	*sqltool.Connection
	label, version string
	exec           func(sql string, args ...any) error
}

func (u atomicUpdate) ReadSchemaVersion() (string, error) { return u.version, nil }

// Exec builds indexes the plain way, which a transaction allows. The server is not running yet, so nothing waits.
func (u atomicUpdate) Exec(statement string, args ...any) error {
	return u.exec(strings.Replace(statement, "INDEX CONCURRENTLY", "INDEX", 1), args...)
}

func (u atomicUpdate) UpdateSchemaVersion(version, oldestCompatible string) error {
	return u.exec(`INSERT INTO schema_version VALUES (0, $1, now(), $2, $3)
		ON CONFLICT (version_partition, db_name) DO UPDATE SET curr_version = $2, min_compatible_version = $3`,
		u.label, version, oldestCompatible)
}

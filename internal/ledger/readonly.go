package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrReadOnly means that Postgres takes no writes, as during a failover, and nothing was written.
var ErrReadOnly = errors.New("the database is read-only")

const (
	connectedAt = "bylaw.connected_at"
	// readOnlyLife is how long a read-only connection serves reads. It may never
	// become writable, while a new one may reach the primary.
	readOnlyLife = time.Second
)

// dropReadOnly makes no query: Postgres reports both settings whenever they change.
func dropReadOnly(_ context.Context, conn *pgx.Conn) (keep bool, _ error) {
	session := conn.PgConn()
	if session.ParameterStatus("in_hot_standby") != "on" && session.ParameterStatus("default_transaction_read_only") != "on" {
		return true, nil
	}
	since, _ := session.CustomData()[connectedAt].(time.Time)
	return time.Since(since) < readOnlyLife, nil
}

// CheckWritable returns ErrReadOnly if Postgres would refuse a commit.
func CheckWritable(ctx context.Context, pool *pgxpool.Pool) error {
	var readOnly bool
	err := pool.QueryRow(ctx, `select current_setting('transaction_read_only')::boolean`).Scan(&readOnly)
	if readOnly {
		return ErrReadOnly
	}
	return err
}

package ledger

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/bylaw/bylaw/internal/server/memory"
)

const (
	// recoveryTimeout is how long an uncertain commit waits for Postgres to return.
	recoveryTimeout = 10 * time.Second
	lockTries       = 8

	writerName  = "bylaw-writer"
	writerSetup = `set application_name = '` + writerName + `';
		set lock_timeout = '2s'; set idle_in_transaction_session_timeout = '6s'`
	// The idle timeout misses a writer that stalled halfway through sending a batch.
	evictStalledWriters = `select pg_terminate_backend(pid) from pg_stat_activity
		where application_name = '` + writerName + `' and datname = current_database()
		and wait_event = 'ClientRead' and xact_start < now() - interval '6 seconds'`
)

// lock is readView, on a connection that works and past any writer that has stalled.
func (w *Writer) lock(ctx context.Context, batch []*request) (*view, error) {
	var err error
	for range lockTries {
		reused := w.conn != nil
		if err = w.connect(ctx); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		var view *view
		if view, err = w.readView(ctx, batch); err == nil {
			return view, nil
		}
		switch state := sqlState(err); {
		case state == lockNotAvailable:
			w.rollback(ctx)
			w.evictStalled(ctx)
		case state == readOnlySession:
			// This session may stay read-only for good, and a new one may reach the primary.
			if w.disconnect(); !reused {
				return nil, ErrReadOnly
			}
		case state != "":
			return nil, err
		default:
			// A kept connection may just have outlived a restart of Postgres.
			if w.disconnect(); !reused {
				return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
			}
		}
	}
	return nil, fmt.Errorf("%w: %w", ErrBusy, err)
}

// readBack settles a commit whose answer was lost: nil if it is stored, errStale
// if it is not and never will be, ErrUncertain if Postgres stays away.
func (w *Writer) readBack(plan *plan) error {
	if len(plan.sealed) == 0 {
		return errStale // at most wakes, which may be repeated
	}
	ctx, cancel := context.WithTimeout(context.Background(), recoveryTimeout)
	defer cancel()
	for {
		var stored bool
		var epoch int64
		var now time.Time
		// Raising the epoch waits for the lost transaction if it runs, and dooms it if it is still on its way.
		batch := &pgx.Batch{}
		batch.Queue(`update head set epoch = epoch + 1 where singleton returning epoch, ledger_now()`).
			QueryRow(func(row pgx.Row) error { return row.Scan(&epoch, &now) })
		batch.Queue(`select exists (select from ledger where seq = $1 and record = $2)`,
			plan.head.Size-1, plan.sealed[len(plan.sealed)-1].bytes).
			QueryRow(func(row pgx.Row) error { return row.Scan(&stored) })
		err := w.connect(ctx)
		if err == nil {
			err = w.conn.SendBatch(ctx, batch).Close()
		}
		if err == nil {
			if w.observe(epoch, now); stored {
				return nil
			}
			return errStale
		}
		if sqlState(err) == lockNotAvailable {
			w.evictStalled(ctx)
		} else {
			w.disconnect()
		}
		select {
		case <-ctx.Done():
			return errors.Join(ErrUncertain, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// connect gives the writer a connection of its own, so that a decision made
// under the lock can always get one from the pool.
func (w *Writer) connect(ctx context.Context) error {
	if w.conn != nil {
		return nil
	}
	conn, err := pgx.ConnectConfig(ctx, w.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	w.conn = conn
	if _, err = conn.Exec(ctx, sessionSetup+";"+writerSetup); err != nil {
		w.disconnect()
	}
	return err
}

func (w *Writer) disconnect() {
	if w.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = w.conn.Close(ctx) // the connection is given up either way
		w.conn = nil
	}
}

func (w *Writer) rollback(ctx context.Context) {
	if w.conn == nil || !w.conn.IsClosed() && !w.inTransaction() {
		return
	}
	if _, err := w.conn.Exec(ctx, "rollback"); err != nil {
		w.disconnect()
	}
}

func (w *Writer) inTransaction() bool { return w.conn.PgConn().TxStatus() != 'I' }

func (w *Writer) evictStalled(ctx context.Context) {
	if _, err := w.pool.Exec(ctx, evictStalledWriters); err != nil {
		w.log.Warn("could not end a stalled writer's session", "error", err)
	}
}

// IsOutage reports whether a fault is Postgres being lost, out of reach or too slow, or no room to read from it.
// It must not become a refusal: a step that is refused gives its payment or hire up.
func IsOutage(err error) bool {
	if errors.Is(err, memory.ErrBusy) {
		return true
	}
	if _, failed := errors.AsType[*pgconn.ConnectError](err); failed {
		return true
	}
	if answered, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Anything worse than an error ends the session. Class 57 is an intervention, such as a timeout.
		return answered.SeverityUnlocalized != "ERROR" || strings.HasPrefix(answered.Code, "57") || answered.Code == diskFull
	}
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed {
		return false // JSON that ends early is an unexpected EOF too
	}
	_, cut := errors.AsType[*net.OpError](err)
	return cut || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, context.DeadlineExceeded)
}

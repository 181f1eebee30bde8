package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// commitTimeout bounds one try at a batch, from taking the lock to the commit.
	commitTimeout = 30 * time.Second
	// lockedDecisionTimeout is how long every other writer may wait on one decision.
	lockedDecisionTimeout = 4 * time.Second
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

// commit answers every request in the batch.
func (w *Writer) commit(batch []*request) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()

	if w.alone && w.conn != nil && !slices.ContainsFunc(batch, needsLock) {
		// One round trip: assume that nothing has moved, and let Postgres refuse if it has.
		err := w.write(ctx, w.settle(batch, assumedView(w.head, w.Now(), batch)))
		if err == nil {
			return
		}
		w.alone = false
	}

	view, err := w.lockAndRead(ctx, batch)
	if err == nil {
		plan := w.settle(batch, view)
		w.alone = view.head.Size == w.head.Size && len(plan.turnedBack) == 0
		w.head = view.head
		err = w.write(ctx, plan)
	}
	if err == nil {
		return
	}
	w.rollback(ctx)
	if state := sqlState(err); len(batch) > 1 && state != "" && state != lockNotAvailable {
		// One change is at fault, and must not fail its neighbours.
		w.commit(batch[:len(batch)/2])
		w.commit(batch[len(batch)/2:])
		return
	}
	for _, req := range batch {
		req.done <- err
	}
}

func needsLock(req *request) bool {
	return req.decideLocked != nil || len(req.change.Adds) > 0
}

// lockAndRead opens a transaction that holds the head's lock, and reads what the
// batch's guards name.
func (w *Writer) lockAndRead(ctx context.Context, batch []*request) (*view, error) {
	if req := batch[0]; req.decideLocked != nil {
		if _, err := w.lock(ctx, nil); err != nil {
			return nil, err
		}
		decideCtx, cancel := context.WithTimeout(ctx, lockedDecisionTimeout)
		defer cancel()
		var err error
		if req.change, err = req.decideLocked(decideCtx); err != nil {
			return nil, err
		}
		if req.change == nil {
			req.change = &Change{Epoch: w.Epoch(), DecidedAt: w.Now()}
		}
		return w.readView(ctx, batch)
	}
	return w.lock(ctx, batch)
}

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

// write commits the plan and answers its requests. If it returns an error,
// nothing was written and nobody was answered.
func (w *Writer) write(ctx context.Context, plan *plan) error {
	var databaseNow time.Time
	// The commit point: a crash from here on leaves the whole batch or none of it.
	err := w.conn.SendBatch(ctx, plan.statements(&databaseNow)).Close()
	switch {
	case sqlState(err) != "":
		return err
	case err == nil:
		w.head = plan.head
		w.observe(plan.head.Epoch, databaseNow)
	default:
		w.log.Warn("a commit was cut off; reading it back", "error", err)
		w.disconnect()
		w.alone = false
		err = w.readBack(plan)
	}
	if err == nil {
		w.announce(plan)
	}
	for _, req := range plan.accepted {
		req.done <- err
	}
	for _, turned := range plan.turnedBack {
		turned.req.done <- turned.why
	}
	return nil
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

func (w *Writer) announce(plan *plan) {
	w.committed.Add(int64(len(plan.accepted)))
	w.watchers.notify(plan.rows)
	if len(plan.wakes) > 0 || len(plan.extra) > 0 {
		select {
		case w.wakes <- struct{}{}:
		default:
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

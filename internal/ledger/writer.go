package ledger

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

const (
	// After this many stale attempts a decision is made under the head's lock.
	optimisticAttempts = 3
	maxAttempts        = 10
)

var (
	// ErrBusy means that nothing was written, and the caller may try again later.
	ErrBusy = errors.New("the ledger is too busy to take the change")
	// ErrUnavailable means that Postgres could not be reached, and nothing was written.
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrUncertain means that the change may have been committed. Only a retry
	// that is guarded against a second effect is safe.
	ErrUncertain = errors.New("the database was lost during the commit")
	// ErrClockBehind means that nothing commits until a change with StepsClockBack has.
	ErrClockBehind = errors.New("the database's clock is behind the ledger's last record")

	errStale = errors.New("the change was decided on state that has since moved")
)

// Decide reads what it needs and returns the change to commit, or nil for none.
// It is called again whenever its change turns out stale, so it must have no
// effect of its own. Attempts count from 0.
type Decide func(ctx context.Context, attempt int) (*Change, error)

// Writer commits the changes of one process in groups. Any number of processes
// may each run one on the same database.
type Writer struct {
	id     string
	pool   *pgxpool.Pool
	signer *records.Signer
	log    *slog.Logger

	epoch              atomic.Int64
	committed          atomic.Int64
	clockOffset        atomic.Int64 // the database's clock less ours, in nanoseconds
	watchers           watchers
	listener           listener
	wakes, urgentWakes chan struct{}

	queue   *queue
	stopped chan struct{}

	// Owned by the run goroutine.
	conn *pgx.Conn
	head Head
	// optimistic is set while no decision has lately turned out stale.
	optimistic bool
	// shared is how many more commits take the lock first, as another writer was seen.
	shared int
	// needsLock is a request that waits to be decided under the lock.
	needsLock *request
}

type request struct {
	change *Change
	// decideLocked, if set, makes the change once the writer holds the lock.
	decideLocked func(context.Context) (*Change, error)
	seq          int64
	done         chan error
}

// NewWriter starts a writer. Close it before the pool.
func NewWriter(ctx context.Context, pool *pgxpool.Pool, signer *records.Signer, log *slog.Logger) (*Writer, error) {
	w := &Writer{
		pool: pool, signer: signer, log: log,
		wakes: make(chan struct{}, 1), urgentWakes: make(chan struct{}, 1), queue: newQueue(), stopped: make(chan struct{}),
	}
	head, err := w.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	w.id, w.head = head.LedgerID, head
	go w.run()
	return w, nil
}

// ID returns the ledger's id.
func (w *Writer) ID() string { return w.id }

// Pool returns the connections that reads should use.
func (w *Writer) Pool() *pgxpool.Pool { return w.pool }

// Signer returns the key that signs a change which names none.
func (w *Writer) Signer() *records.Signer { return w.signer }

// Epoch returns the newest epoch that this process has seen. Whatever is read
// afterwards is at least that new.
func (w *Writer) Epoch() int64 { return w.epoch.Load() }

// Now estimates the database's clock, to the precision of a record's time.
func (w *Writer) Now() time.Time {
	return time.Now().Add(time.Duration(w.clockOffset.Load())).UTC().Truncate(time.Millisecond)
}

// Committed returns how many changes this process has committed.
func (w *Writer) Committed() int64 { return w.committed.Load() }

// Wakes receives when this process has committed outbox rows: in the urgent lane, or in another.
func (w *Writer) Wakes(urgent bool) <-chan struct{} {
	if urgent {
		return w.urgentWakes
	}
	return w.wakes
}

// Refresh reads the head, and so learns the present epoch and time. Work that
// commits has no need of it.
func (w *Writer) Refresh(ctx context.Context) (Head, error) {
	head, err := ReadHead(ctx, w.pool)
	if err == nil {
		w.observe(head.Epoch, head.Now)
	}
	return head, err
}

func (w *Writer) observe(epoch int64, databaseNow time.Time) {
	w.epoch.Store(epoch)
	w.clockOffset.Store(int64(time.Until(databaseNow)))
}

// Commit decides and commits a change, and returns the sequence number of its
// first record. When it returns nil the change is on disk.
func (w *Writer) Commit(ctx context.Context, decide Decide) (int64, error) {
	var lane string
	for attempt := range maxAttempts {
		req := &request{done: make(chan error, 1)}
		if attempt < optimisticAttempts {
			var err error
			if req.change, err = decide(ctx, attempt); err != nil || req.change == nil {
				return 0, err
			}
			lane = req.change.Lane
		} else {
			req.decideLocked = func(ctx context.Context) (*Change, error) { return decide(ctx, attempt) }
		}
		if err := w.queue.push(lane, req); err != nil {
			return 0, err
		}
		// The writer always answers within a bound; leaving early would lose the outcome.
		if err := <-req.done; !errors.Is(err, errStale) {
			return req.seq, err
		}
	}
	return 0, ErrBusy
}

// Close commits what is queued and stops the writer.
func (w *Writer) Close() {
	w.queue.close()
	<-w.stopped
	w.listener.close()
}

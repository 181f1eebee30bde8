// Package store is how a decision reads and changes state. Reads go to Postgres
// at once and leave guards behind; writes are staged into a ledger.Change, which
// commits only if every guard still holds.
package store

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/server/telemetry/traceparent"
)

// SignalWake tells a workflow to look at its item again.
const SignalWake = "wake"

// Store hands out transactions on one ledger.
type Store struct {
	writer *ledger.Writer
	reader *reader

	mu    sync.Mutex
	cache *epochCache
}

// New returns a store that reads from the writer's database.
func New(writer *ledger.Writer) *Store {
	return &Store{writer: writer, reader: &reader{writer: writer}}
}

// Tx is one attempt at a decision. It holds no connection and no lock, so one
// that is only read from needs no closing. It is not safe for concurrent use.
type Tx struct {
	// Now is the database's time, as the decision sees it.
	Now time.Time

	ctx         context.Context //nolint:containedctx // a Tx lives within one attempt
	writer      *ledger.Writer
	reader      *reader
	cache       *epochCache
	change      ledger.Change
	read        map[string]*storedRow
	counters    map[string]money.Amount
	workflowOf  string
	trustsCache bool
}

// Begin starts a decision.
func (s *Store) Begin(ctx context.Context) *Tx {
	epoch := s.writer.Epoch()
	s.mu.Lock()
	if s.cache == nil || s.cache.epoch != epoch || s.cache.full() {
		s.cache = &epochCache{epoch: epoch}
	}
	cache := s.cache
	s.mu.Unlock()
	return &Tx{Now: s.writer.Now(), ctx: ctx, writer: s.writer, reader: s.reader, cache: cache, change: ledger.Change{Epoch: epoch}}
}

// View is Begin for a reader that will commit nothing, and so has to ask what
// other processes have changed.
func (s *Store) View(ctx context.Context) (*Tx, error) {
	if _, err := s.writer.Refresh(ctx); err != nil {
		return nil, err
	}
	return s.Begin(ctx), nil
}

// Context bounds the decision's reads.
func (tx *Tx) Context() context.Context { return tx.ctx }

// DB is for the ledger's named queries, which leave no guard.
func (tx *Tx) DB() *ledger.DB { return tx.writer.Pool() }

// LedgerID returns the ledger's id.
func (tx *Tx) LedgerID() string { return tx.writer.ID() }

// Before reports whether the deadline is still ahead. If it is, the change
// commits only with a record time before it.
func (tx *Tx) Before(deadline time.Time) bool {
	if !tx.Now.Before(deadline) {
		return false
	}
	if tx.change.Deadline.IsZero() || deadline.Before(tx.change.Deadline) {
		tx.change.Deadline = deadline
	}
	return true
}

// Wake tells an item's workflow to look at it again, starting it if need be.
func (tx *Tx) Wake(workflow, id string) {
	if id != tx.workflowOf {
		tx.Signal(workflow, id, SignalWake, nil)
	}
}

// InWorkflowOf says that this is a step of an item's own workflow, which sees the
// result and so is the one workflow that Wake leaves out.
func (tx *Tx) InWorkflowOf(id string) { tx.workflowOf = id }

// Signal is Wake with a signal of the workflow's own, and a JSON payload.
func (tx *Tx) Signal(workflow, id, signal string, payload []byte) {
	tx.change.Wakes = append(tx.change.Wakes, ledger.Wake{Workflow: workflow, Item: id, Signal: signal, Payload: payload})
}

// WakeOnRelease wakes the workflow at the next ReleaseHeld. Whatever holds the
// item must be Governing, so that a release cannot slip in before this commits.
func (tx *Tx) WakeOnRelease(workflow, id string) {
	tx.change.Wakes = append(tx.change.Wakes, ledger.Wake{Workflow: workflow, Item: id, Signal: SignalWake, Held: true})
}

// ReleaseHeld wakes all held workflows. Those that are still held ask again.
func (tx *Tx) ReleaseHeld() {
	tx.RaiseEpoch()
	tx.WakeHeld()
}

// WakeHeld is ReleaseHeld for a hold that its workflows guard by an item's version.
func (tx *Tx) WakeHeld() {
	tx.exec(`update outbox set due_at = now() where due_at = 'infinity'`)
}

// WakeAll wakes every open item of a workflow.
func (tx *Tx) WakeAll(workflow string) {
	tx.exec(`insert into outbox (workflow, item, signal, due_at)
		select workflow, id, $2, now() from items where workflow = $1`, workflow, SignalWake)
}

// WakeEvery wakes every open item, of any workflow.
func (tx *Tx) WakeEvery() {
	tx.exec(`insert into outbox (workflow, item, signal, due_at) select workflow, id, $1, now() from items where workflow is not null`, SignalWake)
}

// RaiseEpoch makes every decision that was made before this change stale.
func (tx *Tx) RaiseEpoch() { tx.change.RaiseEpoch = true }

// AllowEarlierTime lets the change's records be older than the last one.
func (tx *Tx) AllowEarlierTime() { tx.change.StepsClockBack = true }

// AddPolicy stores a policy's document beside the last record of a policy.
func (tx *Tx) AddPolicy(digest string, document []byte) {
	tx.exec(`insert into policies (seq, digest, document) select max(seq), $1, $2 from ledger where kind = 'policy'`, digest, string(document))
}

// Broadcast sends a short message to each replica's Writer.OnBroadcast.
func (tx *Tx) Broadcast(message string) {
	tx.change.Statements = append(tx.change.Statements, ledger.Broadcast(message))
}

// exec stages SQL for a table that is not made of items.
func (tx *Tx) exec(sql string, args ...any) {
	tx.change.Statements = append(tx.change.Statements, ledger.Statement{SQL: sql, Args: args})
}

// Savepoint marks what has been staged so far.
type Savepoint struct {
	rows, adds, wakes, statements int
	raiseEpoch                    bool
}

// Savepoint returns a mark for Rollback.
func (tx *Tx) Savepoint() Savepoint {
	c := &tx.change
	return Savepoint{len(c.Rows), len(c.Adds), len(c.Wakes), len(c.Statements), c.RaiseEpoch}
}

// Rollback drops what was staged after the mark. Guards stay.
func (tx *Tx) Rollback(to Savepoint) {
	c := &tx.change
	c.Rows, c.Adds, c.Wakes, c.Statements = c.Rows[:to.rows], c.Adds[:to.adds], c.Wakes[:to.wakes], c.Statements[:to.statements]
	c.RaiseEpoch = to.raiseEpoch
}

// Unguarded runs reads whose result need not still hold at the commit.
func (tx *Tx) Unguarded(read func() error) error {
	versions, rows, deadline, trusted := tx.change.Versions, tx.read, tx.change.Deadline, tx.trustsCache
	tx.change.Versions, tx.read, tx.trustsCache = nil, nil, false
	defer func() {
		tx.change.Versions, tx.read, tx.change.Deadline, tx.trustsCache = versions, rows, deadline, trusted
	}()
	return read()
}

// ChangesState reports whether anything but wakes has been staged.
func (tx *Tx) ChangesState() bool {
	return len(tx.change.Rows)+len(tx.change.Adds)+len(tx.change.Statements) > 0 || tx.change.RaiseEpoch
}

// Change ends the decision. It returns nil if there is nothing to commit.
func (tx *Tx) Change(entries []*ledger.Entry) *ledger.Change {
	if len(entries)+len(tx.change.Wakes) == 0 && !tx.ChangesState() {
		return nil
	}
	tx.change.Wakes = withoutNeedlessWakes(tx.change.Wakes)
	for i := range tx.change.Wakes {
		tx.change.Wakes[i].Trace = traceparent.Of(tx.ctx)
	}
	tx.change.Entries, tx.change.DecidedAt = entries, tx.Now
	return &tx.change
}

// Guards ends a decision that stores nothing, but may be told only if what it read still holds.
func (tx *Tx) Guards() *ledger.Change {
	return &ledger.Change{Epoch: tx.change.Epoch, DecidedAt: tx.Now, Deadline: tx.change.Deadline, Versions: tx.change.Versions}
}

// withoutNeedlessWakes drops a plain wake-up beside a signal of the workflow's own, or beside another.
func withoutNeedlessWakes(wakes []ledger.Wake) []ledger.Wake {
	if len(wakes) < 2 {
		return wakes
	}
	woken := map[string]bool{}
	for _, wake := range wakes {
		woken[wake.Item] = woken[wake.Item] || wake.Signal != SignalWake
	}
	return slices.DeleteFunc(wakes, func(wake ledger.Wake) bool {
		if wake.Signal != SignalWake || wake.Held {
			return false
		}
		needless := woken[wake.Item]
		woken[wake.Item] = true
		return needless
	})
}

package store

import (
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// Table is the items of one kind, each stored as the JSON of a T. Stored JSON
// outlives releases: add fields to T freely, but rename or retype none without a
// migration.
type Table[T any] struct {
	// Kind names the table in the database and in messages.
	Kind string
	// States lists every state that Index can return, if items have one.
	States []string
	// Lifecycle takes the place of States for a kind with a workflow. No other transition is staged.
	Lifecycle Lifecycle
	// Unlisted items are only ever read by id, which makes them cheaper to write.
	Unlisted bool
	// Governing items bind every replica at once: a write raises the epoch, and
	// in return Cached costs no query. Keep often-written data out of them.
	Governing bool
	// Routine, in a Governing table, reports whether an item's write leaves the epoch alone. Cached
	// then guards an item by its version, so that only the decisions which read it go stale. An
	// item's absence has no such guard: to make one that may have been looked for, call RaiseEpoch.
	Routine func(*T) bool
	// Notifies has a write wake Await on every replica, which otherwise polls. It costs each write a little.
	Notifies bool
	// NotifiesOwner has a write wake AwaitOwner on every replica.
	NotifiesOwner bool
	// Index returns what the database needs to know about an item.
	Index func(*T) Meta
	// Counter, if set, names the counter that includes an item as it now is, or returns "".
	Counter func(*T) string
}

// Lifecycle is a table of package lifecycle.
type Lifecycle interface {
	States() []string
	Allows(from, to string) bool
}

// AllStates lists the states that an item can have.
func (t *Table[T]) AllStates() []string {
	if t.Lifecycle != nil {
		return t.Lifecycle.States()
	}
	return t.States
}

// checkState refuses a state that the kind lacks, or cannot reach from that of the row before.
func (t *Table[T]) checkState(before *storedRow, state string) error {
	switch {
	case t.Lifecycle != nil && before != nil:
		if before.state != state && !t.Lifecycle.Allows(before.state, state) {
			return fmt.Errorf("a %s cannot go from %q to %q", t.Kind, before.state, state)
		}
	case (len(t.AllStates()) > 0 || state != "") && !slices.Contains(t.AllStates(), state):
		return fmt.Errorf("table %s has no state %q", t.Kind, state)
	}
	return nil
}

// Meta is the part of an item that can be searched or acted on without its type.
type Meta struct {
	// ID comes from NewID or NamedID.
	ID                   string
	State, Owner, Parent string
	// Workflow names the workflow that must be running for the item, for as long
	// as it must. Setting it starts the workflow, and the sweep restarts a lost one.
	Workflow string
	// Summary and Class describe the workflow in Temporal. Keep agents' text out.
	Summary string
	Class   *int
	// DueAt, if set, is when the workflow must have moved the item on by, unless it is held.
	DueAt time.Time
	// PurgeAt, if set, is when the item is deleted, or loses its result if it is of the KeyKind.
	PurgeAt time.Time
}

// NotFoundError reports that a kind has no item with an id.
type NotFoundError struct{ Kind, ID string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("no %s has the id %.64q", strings.ReplaceAll(e.Kind, "_", " "), e.ID)
}

// NewID returns an id for a new item. Ids grow with time, which keeps indexes compact.
func NewID() string { return uuid.NewV7().String() }

// NamedID returns the one id that this table gives these names. It is how an
// item is found by name, and how a name is kept unique.
func (t *Table[T]) NamedID(names ...string) string {
	text := make([]byte, len(uuid.Nil()), 176) // the namespace is the nil UUID
	for _, name := range append([]string{t.Kind}, names...) {
		text = append(append(strconv.AppendInt(text, int64(len(name)), 10), ':'), name...)
	}
	sum := sha256.Sum256(text)
	id := uuid.UUID(sum[:])
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80 // version 8, as RFC 9562 lays it out
	return id.String()
}

// IsNamedID reports whether an id is a NamedID or a fixed one, both of which are UUIDs of version 8.
func IsNamedID(id string) bool { return len(id) == 36 && id[14] == '8' }

type storedRow struct {
	kind, state, workflow, counter string
	data                           []byte // nil if there is no such item
	size                           int
	version                        int64
}

// Get returns an item, or a *NotFoundError. The change commits only if the item
// is still as it was read. Staged writes are seen.
func (t *Table[T]) Get(tx *Tx, id string) (*T, error) {
	item, err := t.Find(tx, id)
	if err == nil && item == nil {
		return nil, &NotFoundError{t.Kind, id}
	}
	return item, err
}

// Find is Get, but returns nil for an item that does not exist.
func (t *Table[T]) Find(tx *Tx, id string) (*T, error) {
	id, ok := ParseID(id)
	if !ok {
		return nil, nil
	}
	row := tx.staged(id)
	if row == nil {
		var err error
		if row, err = tx.load(id); err != nil {
			return nil, err
		}
	}
	if row.data == nil || row.kind != t.Kind {
		return nil, nil
	}
	return t.decode(row.data)
}

// Cached is Find for a Governing table, without a query in the usual case. The
// item is shared: to change it, Get it.
func (t *Table[T]) Cached(tx *Tx, id string) (*T, error) {
	if !t.Governing {
		return nil, fmt.Errorf("table %s is not governing, so it cannot be cached", t.Kind)
	}
	if tx.staged(id) != nil {
		return t.Find(tx, id)
	}
	if t.Routine != nil {
		return t.cachedByVersion(tx, id)
	}
	type key struct{ kind, id string }
	return Cached(tx, key{t.Kind, id}, func() (item *T, err error) {
		err = tx.Unguarded(func() error { item, err = t.Find(tx, id); return err })
		return item, err
	})
}

// AssumeAbsent is a Find that expects nothing and saves the query: if the item
// does exist, the change is stale, and the next attempt should look.
func (t *Table[T]) AssumeAbsent(tx *Tx, id string) { tx.remember(id, absent) }

// Insert stages an item whose id came from NewID in this attempt.
func (t *Table[T]) Insert(tx *Tx, item *T) error { return t.stage(tx, item, true) }

// Put stages an item's new content. Unless the item was read first, the last
// writer wins.
func (t *Table[T]) Put(tx *Tx, item *T) error { return t.stage(tx, item, false) }

func (t *Table[T]) stage(tx *Tx, item *T, isNew bool) error {
	meta := t.Index(item)
	data, err := json.Marshal(item, json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("encode %s: %w", t.Kind, err)
	}
	before := tx.staged(meta.ID)
	if before == nil {
		before = tx.read[meta.ID]
	}
	if before == nil && isNew {
		before = absent
	}
	if err := t.checkState(before, meta.State); err != nil {
		return err
	}
	row := ledger.Row{
		ID: meta.ID, Kind: t.Kind, Owner: meta.Owner, Parent: meta.Parent, PurgeAt: meta.PurgeAt, Data: data,
		New: isNew || before != nil && before.data == nil, Notify: t.Notifies,
	}
	if t.NotifiesOwner {
		row.Topic = t.topic(meta.Owner)
	}
	if t.Counter != nil {
		row.Counter = t.Counter(item)
		if err := tx.recount(before, &row); err != nil {
			return err
		}
	}
	if !t.Unlisted {
		row.State = &meta.State
	}
	if meta.Workflow != "" {
		row.Workflow, row.Summary, row.Class, row.DueAt = meta.Workflow, meta.Summary, meta.Class, meta.DueAt
		if before == nil || before.workflow != meta.Workflow {
			// An item that had the workflow earlier may find that run still ending, and only a signal is sure to be seen.
			wake := ledger.Wake{Workflow: meta.Workflow, Item: meta.ID}
			if !row.New {
				wake.Signal = SignalWake
			}
			tx.change.Wakes = append(tx.change.Wakes, wake)
		}
	}
	tx.change.Rows = append(tx.change.Rows, row)
	if t.Routine != nil && t.Routine(item) {
		t.latest(tx, meta.ID).Store(nil) // which spares this process one failed guard
	} else if t.Governing {
		tx.RaiseEpoch()
	}
	return nil
}

func (t *Table[T]) decode(data []byte) (*T, error) {
	item := new(T)
	if err := json.Unmarshal(data, item); err != nil {
		return nil, fmt.Errorf("decode %s: %w", t.Kind, err)
	}
	return item, nil
}

// ParseID returns the stored spelling of an id, if the text is one.
func ParseID(text string) (string, bool) {
	if _, err := uuid.Parse(text); err != nil || len(text) != 36 {
		return "", false
	}
	return strings.ToLower(text), true
}

func (tx *Tx) staged(id string) *storedRow {
	for i := len(tx.change.Rows) - 1; i >= 0; i-- {
		if row := &tx.change.Rows[i]; row.ID == id {
			staged := &storedRow{kind: row.Kind, workflow: row.Workflow, counter: row.Counter, data: row.Data}
			if row.State != nil {
				staged.state = *row.State
			}
			return staged
		}
	}
	return nil
}

func (tx *Tx) load(id string) (*storedRow, error) {
	if row, ok := tx.read[id]; ok {
		return row, nil
	}
	err := tx.Prefetch(id)
	return tx.read[id], err
}

// Prefetch reads several items, of any kinds, in one query, for the Gets that follow.
func (tx *Tx) Prefetch(ids ...string) error { return tx.PrefetchCounters(nil, ids...) }

// PrefetchCounters is Prefetch, with these counters in the same round trip.
func (tx *Tx) PrefetchCounters(keys []string, ids ...string) error {
	var unreadIDs, unreadKeys []string
	for _, id := range ids {
		if id, ok := ParseID(id); ok && tx.read[id] == nil {
			unreadIDs = append(unreadIDs, id)
		}
	}
	for _, key := range keys {
		if _, read := tx.counters[key]; !read {
			unreadKeys = append(unreadKeys, key)
		}
	}
	if len(unreadIDs)+len(unreadKeys) == 0 {
		return nil
	}
	found, err := tx.reader.read(tx.ctx, unreadIDs, unreadKeys)
	if err != nil {
		return err
	}
	if err := tx.readWhole(unreadIDs, found); err != nil {
		return err
	}
	if tx.counters == nil && len(unreadKeys) > 0 {
		tx.counters = map[string]money.Amount{}
	}
	for _, key := range unreadKeys {
		tx.counters[key] = found.counters[key]
	}
	return nil
}

func (tx *Tx) remember(id string, row *storedRow) {
	if tx.read == nil {
		tx.read, tx.change.Versions = map[string]*storedRow{}, map[string]int64{}
	}
	tx.read[id], tx.change.Versions[id] = row, row.version
}

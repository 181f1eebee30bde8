package ledger

import (
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// Change is what one decision wants committed, with the guards under which the
// decision still holds. It commits whole or not at all.
type Change struct {
	// Epoch is the head's epoch that the decision was made in.
	Epoch int64
	// DecidedAt is the time that the decision took for now.
	DecidedAt time.Time
	// Deadline, if set, must be later than the time of the change's records.
	Deadline time.Time
	// Versions holds the version of each item that was read; 0 means absent.
	Versions map[string]int64

	// Lane is whose turn the change takes, in the writer and the relay. Lanes share both evenly, after Urgent.
	Lane string

	// Entries may be empty only in a change that has nothing but guards and Wakes.
	Entries    []*Entry
	Rows       []Row
	Adds       []Add
	Wakes      []Wake
	Statements []Statement
	// RaiseEpoch makes every decision of the present epoch stale, on all replicas.
	RaiseEpoch bool
	// StepsClockBack lets the ledger's time go back to the clock's.
	StepsClockBack bool
	// TimestampFloor is the latest time that the ledger reached before any such step. The record
	// format lets no timestamp go back, so until then records carry their true time beside it.
	TimestampFloor time.Time
	// Signer, if set, is the ledger's key in that epoch, and takes the place of the writer's.
	Signer *records.Signer
}

// Entry is a record and what is kept beside it. The writer fills in the record's
// place in the chain, its time and its signature.
type Entry struct {
	Record records.Record
	Salt   []byte
	Facts  []byte
	Kept   Kept
}

// Row is the new content of an item.
type Row struct {
	ID       string
	Kind     string
	State    *string // nil keeps the item out of lists
	Owner    string
	Parent   string
	Workflow string
	Summary  string
	Class    *int
	DueAt    time.Time
	PurgeAt  time.Time
	Data     []byte
	// Counter, if set, names the counter that includes the item.
	Counter string
	// New says that no item has this id, which makes the write cheaper.
	New bool
	// Notify has every process hear of a change to the item.
	Notify bool
	// Topic, if set, has every process hear of the write under that name, also of a new item's.
	Topic string
}

// Add moves a counter. Adds to one counter share a batch, where writes to one
// item would make each other stale.
type Add struct {
	Key   string
	Delta money.Amount
	// Max, if set, is the most that the counter may hold after this add.
	Max *money.Amount
	// LapsesAt, if set, is when Delta comes off again: a rolling window.
	LapsesAt time.Time
	// EntryID tells apart a counter's adds that lapse together.
	EntryID string
	// NeverLapses says that no add to this counter has a LapsesAt, which saves a statement.
	NeverLapses bool
}

// Wake asks the relay to start an item's workflow and, with a Signal, to signal it.
type Wake struct {
	Workflow string
	Item     string
	Signal   string
	Payload  []byte
	// Held keeps the wake back until a hold, such as a pause, ends.
	Held bool
	// Trace is the traceparent of the call that asks, if it is traced.
	Trace string

	lane string // the change's
}

// Statement is SQL that runs in the change's transaction, after its other writes.
type Statement struct {
	SQL  string
	Args []any
}

// Size estimates the bytes that the change sends to Postgres.
func (c *Change) Size() int {
	size := len(c.Entries) << 10
	for _, entry := range c.Entries {
		size += entry.Kept.size()
	}
	for i := range c.Rows {
		size += len(c.Rows[i].Data)
	}
	return size
}

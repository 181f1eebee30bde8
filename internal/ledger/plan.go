package ledger

import (
	"cmp"
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/canon"
	"github.com/bylaw/bylaw/internal/money"
)

// A decision is stale when its idea of the time is this far from the record's.
const (
	maxDecisionAge  = 30 * time.Second
	maxDecisionLead = time.Second
)

var errUnrecorded = errors.New("a change of state needs a record")

// plan is a batch with its guards settled, in order, and its records signed.
type plan struct {
	from *view
	head Head // as it stands after the accepted changes

	accepted   []*request
	turnedBack []turnedBack

	sealed   []sealedEntry
	rows     map[string]*versionedRow
	rowOrder []*versionedRow
	counters map[string]money.Amount
	lapsing  []Add
	wakes    []Wake
	extra    []Statement
}

type turnedBack struct {
	req *request
	why error
}

type sealedEntry struct {
	*Entry
	bytes []byte
}

type versionedRow struct {
	Row
	version int64
}

func (w *Writer) settle(batch []*request, from *view) *plan {
	p := &plan{from: from, head: from.head, rows: map[string]*versionedRow{}, counters: map[string]money.Amount{}}
	if now := from.head.Now.Truncate(time.Millisecond); now.After(p.head.At) {
		p.head.At = now
	}
	timestamp := p.head.At.UTC().Format(audit.TimeFormat)
	for _, req := range batch {
		req.seq = p.head.Size
		if err := p.take(req.change, cmp.Or(req.change.Signer, w.signer), timestamp); err != nil {
			p.turnedBack = append(p.turnedBack, turnedBack{req, err})
		} else {
			p.accepted = append(p.accepted, req)
		}
	}
	return p
}

// take adds the change to the plan, or leaves the plan as it was and says why not.
func (p *plan) take(change *Change, signer *audit.Signer, timestamp string) error {
	if len(change.Entries) == 0 && len(change.Rows)+len(change.Adds)+len(change.Statements) > 0 {
		return errUnrecorded
	}
	counters, withinLimits := p.count(change.Adds)
	if !withinLimits || !p.holds(change) {
		return errStale
	}
	version := p.head.Size + 1
	if err := p.seal(change.Entries, signer, timestamp); err != nil {
		return err
	}

	for _, row := range change.Rows {
		if earlier, ok := p.rows[row.ID]; ok {
			row.New = earlier.New
			*earlier = versionedRow{row, version}
			continue
		}
		p.rows[row.ID] = &versionedRow{row, version}
		p.rowOrder = append(p.rowOrder, p.rows[row.ID])
	}
	for _, add := range change.Adds {
		p.counters[add.Key] = counters[add.Key]
		if !add.LapsesAt.IsZero() {
			p.lapsing = append(p.lapsing, add)
		}
	}
	p.wakes = append(p.wakes, change.Wakes...)
	p.extra = append(p.extra, change.Statements...)
	if change.RaiseEpoch {
		p.head.Epoch++
	}
	return nil
}

// holds reports whether all that the change was decided on is still so.
func (p *plan) holds(change *Change) bool {
	age := p.from.head.Now.Sub(change.DecidedAt)
	if change.Epoch != p.head.Epoch || age > maxDecisionAge || age < -maxDecisionLead {
		return false
	}
	if !change.Deadline.IsZero() && !p.head.At.Before(change.Deadline) {
		return false
	}
	for id, version := range change.Versions {
		if p.rows[id] != nil || p.from.versions[id] != version {
			return false
		}
	}
	return true
}

// count returns the counters' values after the adds.
func (p *plan) count(adds []Add) (values map[string]money.Amount, withinLimits bool) {
	if len(adds) == 0 {
		return nil, true
	}
	values = make(map[string]money.Amount, len(adds))
	for _, add := range adds {
		value, ok := values[add.Key]
		if !ok {
			if value, ok = p.counters[add.Key]; !ok {
				value = p.from.counters[add.Key]
			}
		}
		value = value.Add(add.Delta)
		if add.Max != nil && value.Cmp(*add.Max) > 0 {
			return nil, false
		}
		values[add.Key] = value
	}
	return values, true
}

// seal links the entries to the chain and signs them, all or none.
func (p *plan) seal(entries []*Entry, signer *audit.Signer, timestamp string) error {
	head, sealed := p.head, p.sealed
	for _, entry := range entries {
		record := &entry.Record
		record.SessionID, record.SequenceNumber, record.Timestamp = head.LedgerID, head.Size, timestamp
		record.ParentRecordID, record.PrevHash = nil, nil
		if head.Size > 0 {
			record.ParentRecordID, record.PrevHash = new(head.RecordID), new(head.Hash)
		}
		bytes, err := signer.Seal(record)
		if err != nil {
			return err
		}
		sealed = append(sealed, sealedEntry{entry, bytes})
		head.Size, head.RecordID, head.Hash = head.Size+1, record.RecordID, canon.Hash(bytes)
	}
	p.head, p.sealed = head, sealed
	return nil
}

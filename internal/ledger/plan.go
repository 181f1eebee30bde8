package ledger

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// A decision is stale when its idea of the time is this far from the record's.
const (
	maxDecisionAge  = 30 * time.Second
	maxDecisionLead = time.Second
)

var errUnrecorded = errors.New("a change of state needs a record")

// plan is a batch with its guards settled, in order, and its records signed.
type plan struct {
	*batch
	from   *view
	head   Head // as it stands after the accepted changes
	writer *Writer

	accepted []*request
	rejected []rejection

	sealed   []sealedEntry
	rows     map[string]*versionedRow
	rowOrder []*versionedRow
	moves    map[string]move
	lapsing  []Add
	wakes    []Wake
	extra    []Statement
	// claimed holds the versions that an assumed view could not check.
	claimed map[string]int64
}

// move is what a plan does to a counter.
type move struct {
	by money.Amount
	// most, if set, is the highest value that the counter may start from.
	most        *money.Amount
	neverLapses bool
}

type rejection struct {
	req *request
	why error
}

type sealedEntry struct {
	*Entry
	bytes []byte
	at    time.Time
}

type versionedRow struct {
	Row
	version int64
}

func (w *Writer) newPlan(b *batch, from *view) *plan {
	return &plan{
		batch: b, from: from, head: from.head, writer: w,
		rows: map[string]*versionedRow{}, moves: map[string]move{}, claimed: map[string]int64{},
	}
}

// settle accepts or rejects each request that has joined the batch since it last ran.
func (p *plan) settle() {
	for _, req := range p.requests[len(p.accepted)+len(p.rejected):] {
		req.seq = p.head.Size
		if err := p.take(req.change); err != nil {
			p.rejected = append(p.rejected, rejection{req, err})
		} else {
			p.accepted = append(p.accepted, req)
		}
	}
}

// outcome returns the view that follows if the plan commits.
func (p *plan) outcome() *view {
	after := assumedView(p.head)
	for id, row := range p.rows {
		after.versions[id] = row.version
	}
	return after
}

// take adds the change to the plan, or leaves the plan as it was and says why not.
func (p *plan) take(change *Change) error {
	if len(change.Entries) == 0 && len(change.Rows)+len(change.Adds)+len(change.Statements) > 0 {
		return errUnrecorded
	}
	now := p.writer.Now()
	if p.from.locked {
		now = latest(now, p.from.head.Now.Truncate(time.Millisecond))
	}
	at, err := p.recordTime(change, now)
	if err != nil {
		return err
	}
	moves, withinLimits := p.count(change.Adds)
	if !withinLimits || !meetsDeadline(change, now, at) || !p.guardsPass(change) {
		return errStale
	}
	version := p.head.Size + 1
	if err := p.seal(change, at); err != nil {
		return err
	}

	for id, version := range change.Versions {
		if _, known := p.from.versions[id]; !known && p.from.assumed {
			p.from.versions[id], p.claimed[id] = version, version
		}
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
	maps.Copy(p.moves, moves)
	for _, add := range change.Adds {
		if !add.LapsesAt.IsZero() {
			p.lapsing = append(p.lapsing, add)
		}
	}
	for _, wake := range change.Wakes {
		wake.lane = change.Lane
		p.wakes = append(p.wakes, wake)
	}
	p.extra = append(p.extra, change.Statements...)
	if change.RaiseEpoch {
		p.head.Epoch++
	}
	return nil
}

// recordTime returns the time that the change's records get.
func (p *plan) recordTime(change *Change, now time.Time) (time.Time, error) {
	switch {
	case change.StepsClockBack && change.TimestampFloor.Before(p.head.At):
		return time.Time{}, errStale
	case change.StepsClockBack:
		return latest(now, change.DecidedAt), nil
	case Head{At: p.head.At, Now: now}.ClockBehind():
		return time.Time{}, ErrClockBehind
	}
	return latest(p.head.At, now, change.DecidedAt), nil
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// meetsDeadline reports whether the change may get a record with the time at.
func meetsDeadline(change *Change, now, at time.Time) bool {
	age := now.Sub(change.DecidedAt)
	return age <= maxDecisionAge && age >= -maxDecisionLead && (change.Deadline.IsZero() || at.Before(change.Deadline))
}

// guardsPass reports whether all that the change read is still so, as far as the view knows.
func (p *plan) guardsPass(change *Change) bool {
	for id, version := range change.Versions {
		found, known := p.from.versions[id]
		if p.rows[id] != nil || found != version && (known || !p.from.assumed) {
			return false
		}
	}
	return change.Epoch == p.head.Epoch
}

// count returns the moves of the adds' counters, with those of the plan so far.
func (p *plan) count(adds []Add) (moves map[string]move, withinLimits bool) {
	if len(adds) == 0 {
		return nil, true
	}
	moves = make(map[string]move, len(adds))
	for _, add := range adds {
		m, ok := moves[add.Key]
		if !ok {
			m = p.moves[add.Key]
		}
		m.by, m.neverLapses = m.by.Add(add.Delta), add.NeverLapses
		if add.Max != nil {
			most := add.Max.Sub(m.by)
			if !p.from.assumed && p.from.counters[add.Key].Cmp(most) > 0 {
				return nil, false
			} else if m.most == nil || most.Cmp(*m.most) < 0 {
				m.most = &most
			}
		}
		moves[add.Key] = m
	}
	return moves, true
}

// seal links the entries to the chain and signs them, all or none.
func (p *plan) seal(change *Change, at time.Time) error {
	head, sealed, signer := p.head, p.sealed, cmp.Or(change.Signer, p.writer.signer)
	head.At = at
	timestamp, clockTime := at.UTC().Format(records.TimeFormat), ""
	if at.Before(change.TimestampFloor) {
		timestamp, clockTime = change.TimestampFloor.UTC().Format(records.TimeFormat), timestamp
	}
	for _, entry := range change.Entries {
		record := &entry.Record
		record.ActionDetail.ClockTime = clockTime
		record.SessionID, record.SequenceNumber, record.Timestamp = head.LedgerID, head.Size, timestamp
		record.ParentRecordID, record.PrevHash = nil, nil
		if head.Size > 0 {
			record.ParentRecordID, record.PrevHash = new(head.RecordID), new(head.Hash)
		}
		bytes, err := signer.Seal(record)
		if err != nil {
			return err
		}
		sealed = append(sealed, sealedEntry{entry, bytes, at})
		head.Size, head.RecordID, head.Hash = head.Size+1, record.RecordID, canon.Hash(bytes)
	}
	p.head, p.sealed = head, sealed
	return nil
}

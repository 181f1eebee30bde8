package records

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

// Fault is the first thing wrong with a ledger, and where it is.
type Fault struct {
	// Record is the sequence number that belongs at the faulty place.
	Record int64 `json:"record"`
	// Line is that place in the file, from 1, or 0 if that is not known.
	Line   int64  `json:"line,omitzero"`
	Reason string `json:"reason"`
}

func (f *Fault) Error() string {
	if f.Line == 0 {
		return fmt.Sprintf("record %d: %s", f.Record, f.Reason)
	}
	return fmt.Sprintf("record %d (line %d): %s", f.Record, f.Line, f.Reason)
}

// Chain checks that an export is the pinned ledger, unaltered from its first
// record on. After a Walk that succeeds, another may go on with later records.
type Chain struct {
	pins  *Pins
	quick bool
	keys  sync.Map // kid to *ecdsa.PublicKey; workers read it while Rotate adds to it

	// The rest belongs to the goroutine that calls Walk.
	signer string // the one kid that may sign the next record
	last   *scanned
	// stamp is the last record's timestamp, and when its Time.
	stamp, when time.Time
	tree        Frontier
}

// NewChain returns a checker for the pinned ledger. A quick one verifies only
// the last signature of each key, which covers all before it through the hashes.
func NewChain(pins *Pins, quick bool) (*Chain, error) {
	chain := &Chain{pins: pins, quick: quick}
	for _, key := range pins.LedgerKeys() {
		if _, err := chain.learn(key); err != nil {
			return nil, err
		}
	}
	return chain, nil
}

// Walk checks each record and then hands it to visit, in order. It stops at the
// first that is wrong, or that visit rejects, with a *Fault; visit may return its
// own to blame an earlier record. Any other error means that the export could not be read.
func (c *Chain) Walk(ctx context.Context, export io.Reader, visit func(*Entry) error) error {
	for next, err := range scan(ctx, export, c.examine) {
		if err != nil {
			return err
		}
		if err := c.extend(next); err != nil {
			return c.blame(next, err)
		}
		if err := visit(&next.Entry); err != nil {
			if earlier, placed := errors.AsType[*Fault](err); placed {
				return earlier
			}
			return next.fault(next.SequenceNumber, err)
		}
	}
	switch {
	case c.last == nil:
		return &Fault{Reason: "the export is empty"}
	case c.Size() < c.pins.FoundingRecords:
		return &Fault{Record: c.Size(), Reason: fmt.Sprintf("the export ends here, within the %d founding records", c.pins.FoundingRecords)}
	}
	if err := c.verify(c.last); err != nil {
		return c.last.fault(c.last.SequenceNumber, err)
	}
	return nil
}

// Size returns how many records have been accepted, the one being visited included.
func (c *Chain) Size() int64 { return c.tree.size }

// Tree returns the Merkle tree of the accepted records.
func (c *Chain) Tree() tlog.Tree { return c.tree.Tree() }

// Time returns when the last accepted record was written.
func (c *Chain) Time() time.Time { return c.when }

// Signer returns the key that signed the record being visited.
func (c *Chain) Signer() *ecdsa.PublicKey { return c.key(c.last.SignerKID) }

// Rotate makes key the only signer of the records after the one being visited.
func (c *Chain) Rotate(key *ecdsa.PublicKey) (err error) {
	if err := c.verify(c.last); err != nil {
		return err
	}
	c.signer, err = c.learn(key)
	return err
}

func (c *Chain) learn(key *ecdsa.PublicKey) (string, error) {
	kid, err := Thumbprint(key)
	if err == nil {
		c.keys.Store(kid, key)
	}
	return kid, err
}

func (c *Chain) key(kid string) *ecdsa.PublicKey {
	found, _ := c.keys.Load(kid)
	key, _ := found.(*ecdsa.PublicKey)
	return key
}

// examine does the work on a line that needs no other line.
func (c *Chain) examine(s *scanned) {
	if s.err = s.decode(s.Sealed); s.err != nil {
		return
	}
	s.leaf = tlog.RecordHash(s.Sealed)
	if !c.quick {
		// A failure is found again, in order, once every key up to here is known.
		_ = c.verify(s)
	}
}

func (c *Chain) verify(s *scanned) error {
	if s.verified {
		return nil
	}
	key := c.key(s.SignerKID)
	if key == nil && s.Signature != "" {
		return fmt.Errorf("it is signed by key %q, which is not pinned", s.SignerKID)
	}
	err := checkSeal(key, &s.Record, s.Sealed)
	s.verified = err == nil
	return err
}

// extend accepts next as the following record.
func (c *Chain) extend(next *scanned) error {
	if next.err != nil {
		return next.err
	}
	if !c.quick || c.last == nil || next.Signature == "" {
		if err := c.verify(next); err != nil {
			return err
		}
	}
	if err := c.checkPlace(next); err != nil {
		return err
	}
	stamp, when, err := c.timesOf(next)
	if err != nil {
		return err
	}
	if c.Size()+1 == c.pins.FoundingRecords && next.Hash != c.pins.FoundingHash {
		return errors.New("the founding records, which end here, are not the pinned ones: the first policy or board is another")
	}
	if c.last == nil {
		c.signer = next.SignerKID
	}
	c.last, c.stamp, c.when = next, stamp, when
	c.tree.Append(next.leaf)
	return nil
}

func (c *Chain) timesOf(next *scanned) (stamp, when time.Time, err error) {
	if stamp, err = time.Parse(time.RFC3339, next.Timestamp); err != nil {
		return stamp, when, fmt.Errorf("its timestamp %q is not a time", next.Timestamp)
	} else if stamp.Before(c.stamp) {
		return stamp, when, fmt.Errorf("its time, %s, is before that of the record before it", next.Timestamp)
	}
	clockTime := next.ActionDetail.ClockTime
	if clockTime == "" {
		return stamp, stamp, nil
	}
	if when, err = time.Parse(time.RFC3339, clockTime); err != nil || when.After(stamp) {
		return stamp, when, fmt.Errorf("its clock_time %.40q is not a time before its timestamp", clockTime)
	}
	return stamp, when, nil
}

func (c *Chain) checkPlace(next *scanned) error {
	switch want := c.Size(); {
	case next.SessionID != c.pins.LedgerID:
		return fmt.Errorf("it belongs to ledger %q, not to the pinned %s", next.SessionID, c.pins.LedgerID)
	case next.SequenceNumber > want:
		return fmt.Errorf("it is missing or out of order: record %d is in its place", next.SequenceNumber)
	case next.SequenceNumber < want:
		return fmt.Errorf("record %d is repeated in its place", next.SequenceNumber)
	case c.last == nil:
		if next.PrevHash != nil || next.ParentRecordID != nil || next.ActionDetail.Event != "session_start" {
			return errors.New("it does not start a ledger")
		}
	case next.PrevHash == nil || *next.PrevHash != c.last.Hash,
		next.ParentRecordID == nil || *next.ParentRecordID != c.last.RecordID:
		return errors.New("it does not follow from the record before it")
	case next.SignerKID != c.signer:
		return fmt.Errorf("it is signed by key %q, but the ledger's key at this point is %s", next.SignerKID, c.signer)
	}
	return nil
}

// blame names the first bad record. In a quick walk an edit only shows at the
// record after it, so the signatures on both sides of the break decide.
func (c *Chain) blame(next *scanned, err error) *Fault {
	if c.last != nil {
		if earlier := c.verify(c.last); earlier != nil {
			return c.last.fault(c.last.SequenceNumber, earlier)
		}
	}
	if next.err == nil {
		if own := c.verify(next); own != nil {
			err = own
		}
	}
	return next.fault(c.Size(), err)
}

func (s *scanned) fault(sequence int64, err error) *Fault {
	return &Fault{Record: sequence, Line: s.line, Reason: err.Error()}
}

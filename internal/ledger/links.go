package ledger

import (
	"bytes"
	"context"
	"crypto/ecdsa"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// KeyOf returns the key that must have signed a record.
type KeyOf func(ctx context.Context, seq int64) (*ecdsa.PublicKey, error)

// CheckLinks checks the records with first <= seq < end: that each follows from the one before, and
// the last signature of each key, which covers the rest through the hashes. It returns the
// first that is wrong as a *records.Fault.
func CheckLinks(ctx context.Context, db *DB, head Head, keyOf KeyOf, first, end int64) error {
	var last Stored
	var seals []Stored // checked once the connection is free, as keyOf needs one
	next := first
	broken := Scan(ctx, db, first, end, func(stored Stored) error {
		switch {
		case stored.Seq != next:
			return &records.Fault{Record: next, Reason: "it is missing"}
		case next > first && !bytes.Contains(stored.Record, []byte(`"prev_hash":"`+canon.Hash(last.Record)+`"`)):
			seals = append(seals, last, Stored{Seq: next, Record: bytes.Clone(stored.Record)}) // either may be the one that was changed
			return &records.Fault{Record: next, Reason: "it does not follow from the record before it"}
		case next > first && !bytes.Equal(signerOf(stored.Record), signerOf(last.Record)):
			seals, last.Record = append(seals, last), nil
		}
		last.Seq, last.Record = next, append(last.Record[:0], stored.Record...)
		next++
		return nil
	})
	if broken == nil && next > first {
		seals = append(seals, last)
	}
	for _, stored := range seals {
		key, err := keyOf(ctx, stored.Seq)
		if err != nil {
			return err
		}
		if record, err := records.VerifyRecord(key, stored.Record); err != nil {
			return &records.Fault{Record: stored.Seq, Reason: err.Error()}
		} else if record.SequenceNumber != stored.Seq || record.SessionID != head.LedgerID {
			return &records.Fault{Record: stored.Seq, Reason: "it was signed for another place"}
		}
	}
	if broken == nil && next < end {
		return &records.Fault{Record: next, Reason: "it is missing"}
	}
	return broken
}

// signerOf returns the id of the key that a record names.
func signerOf(sealed []byte) []byte {
	const member = `"signer_kid":"`
	at := bytes.LastIndex(sealed, []byte(member))
	if at < 0 {
		return nil
	}
	id, _, _ := bytes.Cut(sealed[at+len(member):], []byte(`"`))
	return id
}

package verify

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

// maxClockError is how far behind a timestamp authority's clock the recorder's may be.
const maxClockError = 24 * time.Hour

// maxLostAnchors bounds the memory that one acknowledgement can ask for.
const maxLostAnchors = 1 << 20

// anchors checks that every checkpoint, in the ledger or from outside it, matches
// the records of this export.
type anchors struct {
	*ledger
	outside map[int64][]Outside
	roots   map[int64]tlog.Hash // by size, at each mark
	trust   *x509.CertPool

	// The pinned account, its count of mined transactions if a node was asked,
	// and what the ledger has recorded for each of its nonces.
	account witness.Account
	mined   uint64
	nonces  []nonce

	// lost is what the board has acknowledged. disputed is the outside checkpoints
	// that are not of these records, which a later acknowledgement may yet excuse.
	lost     records.Losses
	disputed []Outside

	last, lastIndependent            int64
	stamps, unpinnedStamps, unpinned int64
	firstStamp, lastStamp            *witness.Stamp
}

// nonce is one anchor on the chain, with its fee replacements.
type nonce struct {
	record int64
	size   int64
	hashes []string
	mined  *witness.Mined // as the ledger has it
	lost   bool           // in an acknowledged gap
}

func newAnchors(ctx context.Context, l *ledger) (a *anchors, err error) {
	a = &anchors{
		ledger: l, outside: map[int64][]Outside{}, roots: map[int64]tlog.Hash{},
		account: witness.Account{ChainID: l.pins.ChainID, Address: witness.Checksummed(l.pins.AnchorAddress)},
	}
	for _, checkpoint := range l.Checkpoints {
		a.outside[checkpoint.Size] = append(a.outside[checkpoint.Size], checkpoint)
	}
	a.trust, err = witness.CertPool(l.pins.TimestampRoots)
	if err != nil || l.Node == nil {
		return a, err
	}
	if a.account.ChainID == 0 || a.account.Address == "" {
		return nil, errors.New("the keys pin no chain_id and anchor_address to look up: print them again once the ledger is anchored on a chain")
	}
	// The node is asked before the export is read, so the export has every anchor that it reports.
	a.mined, err = l.Node.MinedCount(ctx, a.account)
	return a, err
}

func (a *anchors) check(s *step) error {
	for _, checkpoint := range a.outside[a.chain.Size()] {
		if checkpoint.Root != a.chain.Tree().Hash {
			a.disputed = append(a.disputed, checkpoint)
		} else if checkpoint.Witnessed {
			a.last = max(a.last, checkpoint.Size)
		}
	}
	if len(s.ActionDetail.Evidence) == 0 {
		return nil
	}
	mark, err := evidence[witness.Mark](s)
	if mark != nil {
		a.roots[a.chain.Size()] = a.chain.Tree().Hash
	}
	return errors.Join(err, a.checkTransaction(s), a.checkReceipt(s))
}

// allowLoss accepts witnesses' checkpoints of records that an acknowledged gap lost.
func (a *anchors) allowLoss(loss records.Loss) error {
	a.lost = append(a.lost, loss)
	lost := a.lost.Nonces(a.account.ChainID, a.account.Address)
	if lost > uint64(len(a.nonces))+maxLostAnchors || a.Node != nil && lost > a.mined {
		return fmt.Errorf("it gives up %s, which the account has not sent", count(lost, "anchor"))
	}
	for i := range lost {
		if i == uint64(len(a.nonces)) {
			a.nonces = append(a.nonces, nonce{})
		}
		a.nonces[i].lost = a.nonces[i].mined == nil
	}
	return nil
}

// rewritten returns the first outside checkpoint's fault that nothing excuses, or nil.
func (a *anchors) rewritten() *records.Fault {
	for _, checkpoint := range a.disputed {
		if !a.lost.HasRoot(checkpoint.Root) {
			return &records.Fault{Record: checkpoint.Size - 1, Line: checkpoint.Size, Reason: fmt.Sprintf(
				"the records up to here are not the ones in %s: the ledger was rewritten at or before this record", checkpoint.Source)}
		}
	}
	return nil
}

// sizeOf returns the size of a recorded checkpoint that agrees with the ledger.
func (a *anchors) sizeOf(note string) (int64, error) {
	checkpoint, err := a.pins.OpenCheckpoint(note)
	if err != nil {
		return 0, fmt.Errorf("its checkpoint is bad: %w", err)
	}
	if root, marked := a.roots[checkpoint.Size]; !marked || root != checkpoint.Root {
		return 0, fmt.Errorf("its checkpoint is not of this ledger's first %s", count(checkpoint.Size, "record"))
	}
	return checkpoint.Size, nil
}

func (a *anchors) checkTransaction(s *step) error {
	transaction, err := evidence[witness.Transaction](s)
	if err != nil || transaction == nil {
		return err
	}
	note, err := transaction.Note()
	if err != nil {
		return err
	}
	size, err := a.sizeOf(note)
	if err != nil || transaction.Account != a.account {
		return err
	}
	if next := uint64(len(a.nonces)); transaction.Nonce > next {
		return fmt.Errorf("it anchors with nonce %d, but the ledger has no record of nonce %d", transaction.Nonce, next)
	} else if transaction.Nonce == next {
		a.nonces = append(a.nonces, nonce{record: s.SequenceNumber, size: size})
	}
	n := &a.nonces[transaction.Nonce]
	if n.size != size {
		return fmt.Errorf("it anchors a second checkpoint with nonce %d", transaction.Nonce)
	}
	n.hashes = append(n.hashes, transaction.Hash)
	return nil
}

func (a *anchors) checkReceipt(s *step) error {
	receipt, err := evidence[witness.Receipt](s)
	if err != nil || receipt == nil {
		return err
	}
	size, err := a.sizeOf(receipt.Checkpoint)
	if err != nil {
		return err
	}
	pinned := false
	switch mined := receipt.Mined; {
	case len(receipt.Token) > 0:
		if pinned, err = a.checkToken(s, receipt); err != nil {
			return err
		}
	case mined == nil:
	case mined.Account != a.account:
		a.unpinned++
	case mined.Nonce >= uint64(len(a.nonces)) || a.nonces[mined.Nonce].size != size || !slices.Contains(a.nonces[mined.Nonce].hashes, mined.Transaction):
		return errors.New("it confirms a transaction that was not recorded before it was sent")
	default:
		a.nonces[mined.Nonce].mined, pinned = mined, true
	}
	a.covers(size, pinned && receipt.Independent())
	return nil
}

func (a *anchors) checkToken(s *step, receipt *witness.Receipt) (pinned bool, err error) {
	stamp, err := witness.OpenStamp(receipt.Token, receipt.Checkpoint)
	if err != nil {
		return false, err
	}
	if stamp.ChainsTo(a.trust) != nil {
		a.unpinnedStamps++
		return false, nil
	}
	// A rewritten ledger needs new timestamps, which are later than its records claim.
	if stamp.Time.Sub(s.at) > maxClockError {
		return false, fmt.Errorf("it is dated %s, but holds a timestamp of %s: it was written later", s.Timestamp, stamp.Time.UTC().Format(time.RFC3339))
	}
	a.stamps++
	if a.firstStamp == nil {
		a.firstStamp = stamp
	}
	a.lastStamp = stamp
	return true, nil
}

func (a *anchors) covers(size int64, independent bool) {
	a.last = max(a.last, size)
	if independent {
		a.lastIndependent = max(a.lastIndependent, size)
	}
}

func (a *anchors) finish(report *Report) error {
	if a.stamps > 0 {
		report.checked("%s under the pinned roots, from %s to %s, the last by %.120q", count(a.stamps, "timestamp"),
			a.firstStamp.Time.UTC().Format(time.RFC3339), a.lastStamp.Time.UTC().Format(time.RFC3339), a.lastStamp.Signer.Subject)
	}
	if a.unpinnedStamps > 0 {
		report.notChecked("%s by an authority whose root the keys do not pin", count(a.unpinnedStamps, "timestamp"))
	}
	if a.unpinned > 0 {
		report.notChecked("%s from an account or on a chain that the keys do not pin", count(a.unpinned, "anchor"))
	}
	return nil
}

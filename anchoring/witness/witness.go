// Package witness publishes a ledger's checkpoints where the company cannot
// take them back, and checks them there. It keeps no state: what it must
// remember goes into the ledger.
package witness

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// The witnesses' names.
const (
	NameEVM       = "evm"
	NameTimestamp = "timestamp"
	NameFolder    = "folder"
)

// PracticeChainID is the id of a sandbox's chain, and of go-ethereum's
// development chains. The operator runs those, so they witness nothing.
const PracticeChainID = 1337

// requestTimeout bounds one request to a witness.
const requestTimeout = 30 * time.Second

// ErrDiverged means that a witness holds something that the ledger does not:
// the ledger was cut, rewritten or restored. Anchor nothing, and raise the alarm.
var ErrDiverged = errors.New("the ledger no longer extends its last anchor")

// ErrUnexplained means that a chain counts transactions of the anchor account that the
// ledger lacks, with nothing to show that they are anchors. Raise the alarm, and do no more.
var ErrUnexplained = errors.New("the anchor account has a transaction that nothing explains")

// IsAlarm reports whether an error forbids anchoring.
func IsAlarm(err error) bool { return errors.Is(err, ErrDiverged) || errors.Is(err, ErrUnexplained) }

// ErrAcknowledged is a Ledger's answer about an anchor whose loss the board has accepted.
var ErrAcknowledged = errors.New("that anchor is of records which the board has acknowledged as lost")

// BehindError is ErrDiverged or ErrUnexplained, with what the witness holds.
type BehindError struct {
	Loss records.Loss
	error
}

func (e *BehindError) Unwrap() error { return e.error }

// A Witness keeps checkpoints. Its methods are safe to call again after any
// failure or crash, and the caller retries them. Its errors hold no URL, since
// a URL may hold a key.
type Witness interface {
	Name() string
	// Check returns a BehindError if the witness knows more than the ledger.
	Check(ctx context.Context, ledger Ledger) error
	// Publish takes the checkpoint one step closer to being held. It returns no
	// receipt while that is pending, and is then called again. A receipt may be for
	// another checkpoint that was under way: record it, and go on if it is older.
	Publish(ctx context.Context, ledger Ledger, checkpoint records.Checkpoint) (*Receipt, error)
}

// Ledger is what a witness needs of the ledger that it serves.
type Ledger interface {
	// Extends returns ErrDiverged unless the ledger holds all that a signed checkpoint covers.
	Extends(ctx context.Context, note string) error
	// LastChain returns the chain of the address's latest transaction, or 0.
	LastChain(ctx context.Context, address string) (uint64, error)
	// Transactions returns those with one nonce, oldest first.
	Transactions(ctx context.Context, account Account, nonce uint64) ([]Sent, error)
	// Record durably records a transaction before it is sent. It fails if that
	// attempt at that nonce has been recorded before.
	Record(ctx context.Context, transaction Transaction, attempt int) error
}

// Sent is a transaction that the ledger has recorded.
type Sent struct {
	Transaction
	At time.Time
	// Confirmed says that the ledger holds a receipt for its nonce.
	Confirmed bool
}

// withoutURL drops the URL that net/http puts in its errors.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach it: %w", failed.Err)
	}
	return err
}

// checkURL refuses a setting that is not an HTTP URL, without repeating it.
func checkURL(address string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("its URL must start with http:// or https://")
	}
	return nil
}

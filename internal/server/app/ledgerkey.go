package app

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"fmt"
	"slices"
	"sync"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/server/keys"
)

// LedgerKeyName returns the name, in the key folder, of the ledger's key with this number.
func LedgerKeyName(number int) string {
	if number == 1 {
		return records.PurposeLedger
	}
	return fmt.Sprintf("%s-%d", records.PurposeLedger, number)
}

// ledgerKeys reads a key when it is first needed, so that a running replica
// finds one that was handed to it after it started. It never makes one.
func ledgerKeys(folder keys.Folder) func(number int) (*records.Signer, error) {
	folder.Create = false
	var mu sync.Mutex
	var last *records.Signer
	var lastNumber int
	return func(number int) (*records.Signer, error) {
		mu.Lock()
		defer mu.Unlock()
		if number != lastNumber {
			signer, err := readSigner(folder, number)
			if err != nil {
				return nil, err
			}
			last, lastNumber = signer, number
		}
		return last, nil
	}
}

func readSigner(folder keys.Folder, number int) (*records.Signer, error) {
	if number > 1 {
		folder.Advice = "`bylaw keys rotate` makes it, and every replica needs a copy"
	}
	key, err := folder.P256(LedgerKeyName(number))
	if err != nil {
		return nil, err
	}
	return records.NewSigner(key)
}

// PrepareLedgerKey makes the key with this number, unless it exists.
func (a *App) PrepareLedgerKey(number int) (*records.Signer, error) {
	folder := a.Keys
	folder.Create = true
	return readSigner(folder, number)
}

// ledgerKeyOf returns the key that must have signed a record. A rotation's own record is the old key's last.
func (a *App) ledgerKeyOf(ctx context.Context, seq int64) (*ecdsa.PublicKey, error) {
	rotations, err := ledger.Rotations(ctx, a.Pool)
	if err != nil {
		return nil, err
	}
	vouched, err := vouchedLedgerKeys(rotations, a.Keys, a.Writer.ID())
	if err != nil {
		return nil, err
	}
	earlier, _ := slices.BinarySearchFunc(rotations, seq, func(r ledger.Rotation, seq int64) int { return cmp.Compare(r.Seq, seq) })
	return vouched[earlier], nil
}

// vouchedLedgerKeys returns the ledger's keys, oldest first. It takes nothing on
// the database's word: this server holds the last, and each vouches for the one before.
func vouchedLedgerKeys(rotations []ledger.Rotation, folder keys.Folder, ledgerID string) ([]*ecdsa.PublicKey, error) {
	present, err := ledgerKeys(folder)(len(rotations) + 1)
	if err != nil {
		return nil, err
	}
	vouched := []*ecdsa.PublicKey{present.Public()}
	for _, rotation := range slices.Backward(rotations) {
		from, to, err := rotation.Open(ledgerID)
		if err != nil || !to.Equal(vouched[0]) {
			return nil, &records.Fault{Record: rotation.Seq, Reason: "it is not a rotation that leads to this server's ledger key"}
		}
		vouched = slices.Insert(vouched, 0, from)
	}
	return vouched, nil
}

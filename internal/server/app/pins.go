package app

import (
	"context"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/server/keys"
)

// pinnedEd25519 names the Ed25519 keys that auditors pin. Each name is that of
// the key in the folder, and its purpose.
var pinnedEd25519 = []string{records.PurposeCheckpoint, records.PurposeIssuer}

// Pins returns what an auditor pins. It needs no App, since that refuses to open
// a database that has been tampered with, and then verifying matters most.
func Pins(ctx context.Context, pool *ledger.DB, folder keys.Folder) (*records.Pins, error) {
	pins := new(records.Pins)
	if err := ledger.PinFounding(ctx, pool, pins); err != nil {
		return nil, err
	}
	rotations, err := ledger.Rotations(ctx, pool)
	if err != nil {
		return nil, err
	}
	ledgerKeys, err := vouchedLedgerKeys(rotations, folder, pins.LedgerID)
	if err != nil {
		return nil, err
	}
	for _, key := range ledgerKeys {
		pins.Keys = append(pins.Keys, records.PinnedKey{Purpose: records.PurposeLedger, Key: key})
	}
	for _, purpose := range pinnedEd25519 {
		key, err := folder.Ed25519(purpose)
		if err != nil {
			return nil, err
		}
		pins.Keys = append(pins.Keys, records.PinnedKey{Purpose: purpose, Key: key.Public()})
	}
	return pins, anchoring.Pin(ctx, pool, pins)
}

package app

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/anchor"
	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/keys"
	"github.com/bylaw/bylaw/internal/ledger"
)

// pinnedEd25519 names the Ed25519 keys that auditors pin. Each name is that of
// the key in the folder, and its purpose.
var pinnedEd25519 = []string{audit.PurposeCheckpoint, audit.PurposeIssuer}

// Pins returns what an auditor pins. It needs no App, since that refuses to open
// a database that has been tampered with, and then verifying matters most.
func Pins(ctx context.Context, pool *pgxpool.Pool, folder keys.Folder) (*audit.Pins, error) {
	pins := new(audit.Pins)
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
		pins.Keys = append(pins.Keys, audit.PinnedKey{Purpose: audit.PurposeLedger, Key: key})
	}
	for _, purpose := range pinnedEd25519 {
		key, err := folder.Ed25519(purpose)
		if err != nil {
			return nil, err
		}
		pins.Keys = append(pins.Keys, audit.PinnedKey{Purpose: purpose, Key: key.Public()})
	}
	return pins, anchor.Pin(ctx, pool, pins)
}

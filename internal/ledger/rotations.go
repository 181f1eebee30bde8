package ledger

import (
	"context"
	"encoding/json/v2"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Rotation is a key rotation as it is stored, unchecked.
type Rotation struct {
	authority.KeyRotation
	Seq int64
}

// Rotations returns the ledger's key rotations, oldest first. A record that cannot
// be read is an *audit.Fault.
func Rotations(ctx context.Context, pool *pgxpool.Pool) (all []Rotation, err error) {
	var seq int64
	var sealed []byte
	rows, _ := pool.Query(ctx, `select seq, record from ledger where kind = 'key_rotation' order by seq`)
	_, err = pgx.ForEachRow(rows, []any{&seq, &sealed}, func() error {
		var record records.Record
		var rotation *authority.KeyRotation
		if json.Unmarshal(sealed, &record) == nil {
			rotation, _ = authority.Find[authority.KeyRotation](&record)
		}
		if rotation == nil {
			return &records.Fault{Record: seq, Reason: "it is stored as a key rotation, but holds none"}
		}
		all = append(all, Rotation{*rotation, seq})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the ledger's key rotations: %w", err)
	}
	return all, nil
}

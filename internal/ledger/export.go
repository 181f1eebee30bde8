package ledger

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

// Export writes the ledger, as it stands at one moment, in JSON Lines. It writes
// whatever is stored, unchecked, and then returns an *audit.Fault if the last
// records that the head counts are gone.
func Export(ctx context.Context, pool *pgxpool.Pool, w io.Writer, withFacts bool) error {
	head, err := ReadHead(ctx, pool)
	if err != nil {
		return err
	}
	out, next := bufio.NewWriterSize(w, 256<<10), int64(0)
	var line []byte
	err = Scan(ctx, pool, math.MinInt64, math.MaxInt64, func(stored Stored) error {
		next = stored.Seq + 1
		if withFacts {
			line = records.AppendLineWithFacts(line[:0], stored.Record, stored.Salt, stored.Facts)
		} else {
			line = records.AppendLine(line[:0], stored.Record)
		}
		_, err := out.Write(line)
		return err
	})
	if err == nil {
		err = out.Flush()
	}
	if err == nil && next < head.Size {
		return &records.Fault{Record: next, Reason: fmt.Sprintf("it is missing: the database's head counts %d records", head.Size)}
	}
	return err
}

// PinFounding fills in the ledger's id and its founding records. Those end with
// the claim of a board that was founded empty, and otherwise with the first record.
func PinFounding(ctx context.Context, pool *pgxpool.Pool, pins *records.Pins) error {
	head, err := ReadHead(ctx, pool)
	if err != nil {
		return err
	}
	pins.LedgerID = head.LedgerID
	var seq int64
	var sealed []byte
	rows, _ := pool.Query(ctx, `select seq, record from ledger where kind = 'policy' order by seq limit 2`)
	_, err = pgx.ForEachRow(rows, []any{&seq, &sealed}, func() error {
		if seq == 0 || isClaim(sealed) {
			pins.FoundingRecords, pins.FoundingHash = seq+1, canon.Hash(sealed)
		}
		return nil
	})
	if err == nil && head.Size == 0 {
		return errors.New("no company has been founded here: run `bylaw up` or `bylaw init`")
	} else if err == nil && pins.FoundingRecords == 0 {
		return &records.Fault{Reason: "it is missing"}
	}
	return err
}

func isClaim(sealed []byte) bool {
	var record records.Record
	if json.Unmarshal(sealed, &record) != nil {
		return false // verifying will name it
	}
	claim, _ := authority.Find[authority.Claim](&record)
	return claim != nil
}

package ledger

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// exportQuery adds its proposal to the record of each approved payment, if $1 is set.
// It is read whole, since Postgres's JSON operators refuse a string with NUL.
const exportQuery = `
	select seq, record, salt, case when $1 then ` + anyFacts + ` end,
		case when $1 and proposal is not null and tool = any($2) and strpos(record, '"decision":"approved"') > 0 then (
			select data::text from items where id = proposal
		) end
	from ledger order by seq`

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
	var seq int64
	var sealed, salt, facts, proposal pgtype.DriverBytes
	rows, _ := pool.Query(ctx, exportQuery, withFacts, policy.MoneyTools)
	_, err = pgx.ForEachRow(rows, []any{&seq, &sealed, &salt, &facts, &proposal}, func() (err error) {
		next = seq + 1
		if withFacts {
			line = records.AppendLineWithFacts(line[:0], sealed, salt, facts)
		} else {
			line = records.AppendLine(line[:0], sealed)
		}
		var signed struct {
			Arguments jsontext.Value `json:"arguments"`
			Refers    jsontext.Value `json:"refers"`
		}
		// A proposal that cannot be read is left out, and the verifier says that it could not check that payment.
		if proposal != nil && json.Unmarshal(proposal, &signed) == nil {
			if line, err = records.AddSigned(line, records.SignedAction{Arguments: string(signed.Arguments), Refers: string(signed.Refers)}); err != nil {
				return err
			}
		}
		_, err = out.Write(line)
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

package ledger

import (
	"context"
	"encoding/json/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// OfKindBefore returns the latest records below seq whose first evidence is of this kind, newest first.
func OfKindBefore(ctx context.Context, db *DB, kind string, seq int64, limit int) ([]Stored, error) {
	return queryRecords(ctx, db, `kind = $1 and seq < $2 order by seq desc limit $3`, kind, seq, limit)
}

// LastOfKindWith returns the last record of a kind that contains the text.
func LastOfKindWith(ctx context.Context, db *DB, kind, text string) ([]byte, error) {
	return queryOne[[]byte](ctx, db, `select record from ledger where kind = $1 and strpos(record, $2) > 0 order by seq desc limit 1`, kind, text)
}

// IsOfKind reports whether there is a record seq, with first evidence of this kind.
func IsOfKind(ctx context.Context, db *DB, seq int64, kind string) (bool, error) {
	return queryOne[bool](ctx, db, `select exists (select from ledger where seq = $1 and kind = $2)`, seq, kind)
}

// SizeAtLast returns the ledger's size at its last record of a kind, or 0 if anyone but the agent has written since.
func SizeAtLast(ctx context.Context, db *DB, kind, agent string) (int64, error) {
	return queryOne[int64](ctx, db, `
		select coalesce(max(seq) + 1, 0) from (select seq from ledger where kind = $1 order by seq desc limit 1) mark
		where not exists (select from ledger where seq > mark.seq and agent <> $2)`, kind, agent)
}

// Tail counts the records from seq on, and returns the time of the first that is not the agent's, if any.
func Tail(ctx context.Context, db *DB, seq int64, agent string) (count int64, since time.Time, err error) {
	var at pgtype.Timestamptz
	err = db.QueryRow(ctx, `
		select greatest(size - $1, 0), (select at from ledger where seq >= $1 and agent <> $2 order by seq limit 1)
		from head where singleton`, seq, agent).Scan(&count, &at)
	return count, at.Time.UTC(), err
}

// LatestReceipts returns a portal's receipts up to record seq, newest first.
func LatestReceipts(ctx context.Context, db *DB, portal string, seq int64, limit int) ([]Stored, error) {
	return queryRecords(ctx, db, `item = $1 and kind = 'receipt' and seq <= $2 order by seq desc limit $3`, portal, seq, limit)
}

// StepsAndDenials returns the latest records below seq of an agent's steps on an item, newest
// first. With no item, it returns those on any, and the denied calls of a tool too.
func StepsAndDenials(ctx context.Context, db *DB, agent string, steps []string, tool, item string, seq int64, limit int) ([]Stored, error) {
	// Each arm of the union reads an index.
	return queryRecords(ctx, db, `seq = any(array(
		select seq from unnest($3::text[]) as step (name), lateral (
			select seq from ledger where tool = name and agent = $5 and seq < $1 and $4 = '' order by seq desc limit $2) of_kind
		union all
		(select seq from ledger where tool = $6 and outcome = 'denied' and seq < $1 and $4 = '' order by seq desc limit $2)
		union all
		select seq from ledger where item = $4 and tool = any($3) and agent = $5 and seq < $1
		order by seq desc limit $2)) order by seq desc`, seq, limit, steps, item, agent, tool)
}

// Selection is a set of records to page through.
type Selection struct {
	where string // takes args from $3 on
	args  []any
}

// UpTo selects every record up to seq.
func UpTo(seq int64) Selection { return Selection{`seq <= $3`, []any{seq}} }

// ReceiptsOf selects a portal's receipts.
func ReceiptsOf(portal string) Selection {
	return Selection{`item = $3 and kind = 'receipt'`, []any{portal}}
}

// ReceiptsUnder selects a portal's receipts under one artifact, given its item and its hash.
func ReceiptsUnder(portal, artifact, hash string) Selection {
	// An artifact is written once, and its version follows the record that issued it.
	return Selection{`item = $3 and kind = 'receipt' and seq >= (select version from items where id = $4) and strpos(record, $5) > 0`,
		[]any{portal, artifact, `"artifact_hash":"` + hash}}
}

// From returns the first selected records from seq on.
func (s Selection) From(ctx context.Context, db *DB, seq int64, limit int) ([]Stored, error) {
	return queryRecords(ctx, db, `seq >= $1 and `+s.where+` order by seq limit $2`, append([]any{seq, limit}, s.args...)...)
}

// LastSuccessOfKind returns the last success whose first evidence is of this kind, or nil.
func LastSuccessOfKind(ctx context.Context, db *DB, kind string) (*records.Record, error) {
	return findSuccess(ctx, db, `kind = $1 order by kind desc, seq desc`, kind)
}

// SuccessOnItem returns a success of the tool on the item, or nil.
func SuccessOnItem(ctx context.Context, db *DB, item, tool string) (*records.Record, error) {
	return findSuccess(ctx, db, `item = $1 and tool = $2`, item, tool)
}

// SuccessBehindProposal is SuccessOnItem for the item on which filedBy filed the proposal.
func SuccessBehindProposal(ctx context.Context, db *DB, tool, proposal, filedBy string) (*records.Record, error) {
	return findSuccess(ctx, db, `tool = $1 and item in (select item from ledger where proposal = $2 and tool = $3 and outcome = 'success')`,
		tool, proposal, filedBy)
}

func findSuccess(ctx context.Context, db *DB, condition string, args ...any) (record *records.Record, err error) {
	found, err := queryRecords(ctx, db, `outcome = 'success' and `+condition+` limit 1`, args...)
	if len(found) > 0 {
		err = json.Unmarshal(found[0].Record, &record)
	}
	if err != nil {
		return nil, err
	}
	return record, nil
}

// LastSuccessOfTools returns the place of the last success of any of the tools. There must be one.
func LastSuccessOfTools(ctx context.Context, db *DB, tools ...string) (int64, error) {
	return queryOne[int64](ctx, db, `select max(seq) from ledger where tool = any($1) and outcome = 'success'`, tools)
}

// ItemsTouchedSince returns the items of a tool's successes after a time, newest first.
func ItemsTouchedSince(ctx context.Context, db *DB, tool string, since time.Time) ([]string, error) {
	return queryAll(ctx, db, pgx.RowTo[string], `select item from ledger where tool = $1 and outcome = 'success' and at > $2 order by seq desc`, tool, since)
}

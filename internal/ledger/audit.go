package ledger

import (
	"context"
	"time"
)

// EvidenceAbout returns the records about these items or proposals that hold evidence,
// run a proposal or answer a call, oldest first. That leaves out most reads and refusals.
func EvidenceAbout(ctx context.Context, db *DB, ids ...string) ([]Stored, error) {
	return queryRecords(ctx, db, `seq = any(array(
			select seq from ledger where item = any($1) union all select seq from ledger where proposal = any($1)))
		and (kind is not null or strpos(record, '"decision":"approved"') > 0 or strpos(record, '"parent_call_id":') > 0)
		order by seq`, ids)
}

// PolicyRecords returns each record up to seq that sets a policy, oldest first.
func PolicyRecords(ctx context.Context, db *DB, seq int64) ([]Stored, error) {
	return queryRecords(ctx, db, `seq = any(array(select seq from policies where seq <= $1)) order by seq`, seq)
}

// SuccessesOfTools returns those below seq, oldest first.
func SuccessesOfTools(ctx context.Context, db *DB, seq int64, tools ...string) ([]Stored, error) {
	return queryRecords(ctx, db, `tool = any($1) and seq < $2 and outcome = 'success' order by seq`, tools, seq)
}

// CallsUnder returns up to limit calls of a tool that ran under an authority_ref, from one time until before another.
func CallsUnder(ctx context.Context, db *DB, tool, authority string, from, until time.Time, limit int) ([]Stored, error) {
	first, end, err := Filter{From: from, Until: until}.bounds(ctx, db)
	if err != nil {
		return nil, err
	}
	return queryRecords(ctx, db, `tool = $1 and seq >= $2 and seq < $3 and strpos(record, $4) > 0 and strpos(record, '"decision":"standing"') > 0
		order by tool, seq limit $5`, tool, first, end, `"authority_ref":"`+authority+`"`, limit)
}

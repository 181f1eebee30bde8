package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// CallsSince picks the calls that an agent was allowed after it filed a proposal, but for the proposal's own.
type CallsSince struct {
	Proposal, Agent, ToolPrefix string
	// Until, unless zero, is the first moment left out.
	Until time.Time
	Limit int
}

// AllowedCall is the columns of a call's first record.
type AllowedCall struct {
	Seq   int64
	At    time.Time
	Tool  string
	Facts []byte
}

// Latest returns the last of the calls, oldest first, and how many there are in all.
func (q CallsSince) Latest(ctx context.Context, pool *pgxpool.Pool) (calls []AllowedCall, total int64, err error) {
	_, end, err := Filter{Until: q.Until}.bounds(ctx, pool)
	if err != nil {
		return nil, 0, err
	}
	// A call's first record has a class, and that of its answer has none.
	rows, _ := pool.Query(ctx, `
		select seq, at, tool, facts, total from (
			select seq, at, tool, facts, count(*) over () as total from ledger
			where agent = $2 and seq < $4 and seq > (select seq from ledger where proposal = $1 order by proposal, seq limit 1)
				and (starts_with(tool, $3) and outcome = 'success' and class is not null and proposal is distinct from $1) is true
			order by seq desc limit $5
		) latest order by seq`, q.Proposal, q.Agent, q.ToolPrefix, end, q.Limit)
	calls, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (call AllowedCall, err error) {
		err = row.Scan(&call.Seq, &call.At, &call.Tool, &call.Facts, &total)
		return call, err
	})
	return calls, total, err
}

// CallCount is how often a seat, with its sub-agents, ran a tool. Total is of all seats and tools.
type CallCount struct {
	Agent, Tool, Item string
	Count, Total      int64
}

// CountClass1 counts the allowed Class 1 calls with from <= seq < to, most frequent first.
func CountClass1(ctx context.Context, db *DB, from, to int64, limit int) ([]CallCount, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[CallCount], `
		select split_part(agent, ':sub:', 1), tool, coalesce(max(item), ''), count(*), sum(count(*)) over ()::bigint from ledger
		where seq >= $1 and seq < $2 and class = 1 and strpos(record, '"decision":"allowed"') > 0
		group by 1, 2 order by 4 desc, 1, 2 limit $3`, from, to, limit)
}

package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

const (
	// searchStep bounds the records that one round of a search reads.
	searchStep = 1000
	// searchTime is when a search stops looking further back, and says how far it came.
	searchTime = 40 * time.Millisecond
)

// Filter picks records by the columns beside them. A zero field picks all.
type Filter struct {
	// Agent is an agent_id. Its sub-agents match too.
	Agent, Tool, Outcome string
	// From and Until bound the time; Until is the first moment left out.
	From, Until time.Time
	// Before is the Next of the page before.
	Before int64
	Limit  int
}

// Found is a page of records, newest first.
type Found struct {
	Records []Stored
	// Next, unless zero, is the oldest record searched, and older ones may match.
	Next int64
}

// Search returns the newest records that match. No index serves a mix of filters,
// so each round follows the one that is rarest there, and checks the others. Common
// values that seldom meet take many rounds, and the page then ends early.
func Search(ctx context.Context, pool *pgxpool.Pool, filter Filter) (found Found, err error) {
	giveUp := time.Now().Add(searchTime)
	first, end, err := filter.bounds(ctx, pool)
	if err != nil {
		return found, err
	}
	for step := filter.Limit; end > first; step = searchStep {
		var candidates []int64
		if candidates, end, err = filter.candidates(ctx, pool, end, step); err != nil {
			return found, fmt.Errorf("search the ledger: %w", err)
		}
		// "is true" keeps the planner on the primary key.
		records, err := queryRecords(ctx, pool, `seq = any($1) and (seq >= $2 and $3 in ('', tool) and $4 in ('', outcome)
			and ($5 in ('', agent) or starts_with(agent, $5 || ':sub:'))) is true order by seq desc limit $6`,
			candidates, first, filter.Tool, filter.Outcome, filter.Agent, filter.Limit-len(found.Records))
		if err != nil {
			return found, fmt.Errorf("search the ledger: %w", err)
		}
		found.Records = append(found.Records, records...)
		if len(found.Records) == filter.Limit {
			end = found.Records[filter.Limit-1].Seq
			break
		}
		if step == searchStep && time.Now().After(giveUp) {
			break
		}
	}
	if end > first {
		found.Next = end
	}
	return found, nil
}

// The latest $3 records below $2 with the value $1. Plans are generic, so each is
// ordered in a way that only the column's own index can serve.
const (
	latestByTool    = `select seq from ledger where (tool, seq) < ($1, $2) and tool >= $1 order by tool desc, seq desc limit $3`
	latestByOutcome = `select seq from ledger where (outcome, seq) < ($1, $2) and outcome >= $1 and outcome <> 'success'
		order by outcome desc, seq desc limit $3`
	latestByAgent = `(select seq from ledger where (agent, seq) < ($1, $2) and agent >= $1 order by agent desc, seq desc limit $3)
		union all (select seq from ledger where agent > $1 || ':sub:' and agent < $1 || ':sub;' and seq + 0 < $2 order by seq + 0 desc limit $3)
		order by seq desc limit $3`
)

// candidates returns up to count records, among which are all matches from reach up to end.
func (f Filter) candidates(ctx context.Context, pool *pgxpool.Pool, end int64, count int) (best []int64, reach int64, err error) {
	for reach = end; reach > 0 && len(best) < count; reach-- {
		best = append(best, reach-1)
	}
	for sql, value := range map[string]string{latestByTool: f.Tool, latestByOutcome: f.Outcome, latestByAgent: f.Agent} {
		if value == "" || sql == latestByOutcome && value == records.OutcomeSuccess {
			continue
		}
		rows, _ := pool.Query(ctx, sql, value, end, count)
		latest, err := pgx.CollectRows(rows, pgx.RowTo[int64])
		if err != nil || len(latest) < count {
			return latest, 0, err
		}
		if latest[count-1] < reach {
			best, reach = latest, latest[count-1]
		}
	}
	return best, reach, nil
}

// bounds returns the sequence numbers that the filter leaves.
func (f Filter) bounds(ctx context.Context, pool *pgxpool.Pool) (first, end int64, err error) {
	head, err := ReadHead(ctx, pool)
	end = head.Size
	if f.Before > 0 {
		end = min(end, f.Before)
	}
	if err == nil && !f.Until.IsZero() {
		end, err = firstAt(ctx, pool, f.Until, end)
	}
	if err == nil && !f.From.IsZero() {
		first, err = firstAt(ctx, pool, f.From, end)
	}
	return first, end, err
}

// firstAt bisects for the first record below end that is not older than at. Time
// never goes back, so the primary key serves, and writes pay for no further index.
func firstAt(ctx context.Context, pool *pgxpool.Pool, at time.Time, end int64) (seq int64, err error) {
	err = pool.QueryRow(ctx, `
		with recursive span (low, high) as (
			select 0::bigint, $2::bigint
			union all
			select case when older then middle + 1 else low end, case when older then high else middle end
			from span, lateral (select (low + high) / 2 as middle) m,
				lateral (select (select at < $1 from ledger where seq = middle) as older) o
			where low < high
		) select max(low) from span`, at, end).Scan(&seq)
	return seq, err
}

// Story returns the latest records that concern any of these items or proposals, oldest first.
func Story(ctx context.Context, pool *pgxpool.Pool, limit int, ids ...string) ([]Stored, error) {
	records, err := queryRecords(ctx, pool, `seq = any(array(
		select seq from unnest($1::text[]) as id, lateral (
			(select seq from ledger where item = id order by seq desc limit $2) union all
			(select seq from ledger where proposal = id order by seq desc limit $2)) latest
		)) order by seq desc limit $2`, ids, limit)
	slices.Reverse(records)
	return records, err
}

// OfKindAfter returns the first records after seq whose first evidence is of this kind.
func OfKindAfter(ctx context.Context, pool *pgxpool.Pool, kind string, seq int64, limit int) ([]Stored, error) {
	return queryRecords(ctx, pool, `kind = $1 and seq > $2 order by kind, seq limit $3`, kind, seq, limit)
}

// Read returns one record, or ErrNotFound.
func Read(ctx context.Context, pool *pgxpool.Pool, seq int64) (Stored, error) {
	rows, _ := pool.Query(ctx, selectRecords+`seq = $1`, seq)
	return pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[Stored])
}

const selectRecords = `select seq, record, salt, facts from ledger where `

func queryRecords(ctx context.Context, pool *pgxpool.Pool, condition string, args ...any) ([]Stored, error) {
	return queryAll(ctx, pool, pgx.RowToStructByPos[Stored], selectRecords+condition, args...)
}

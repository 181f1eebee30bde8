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
	// Who is a credential's name.
	Who string
	// Contains is text of the record. Records are canonical, so each member has one spelling.
	Contains string
	// CallsOnly leaves out the records that only say that a call was answered.
	CallsOnly bool
	// From and Until bound the time; Until is the first moment left out.
	From, Until time.Time
	// First and Before bound the numbers likewise. The one on the side where a search starts takes the Next of the page before.
	First, Before int64
	OldestFirst   bool
	Limit         int
}

// Found is a page of records.
type Found struct {
	Records []Stored
	// Next is where the search stopped, and More is set if records beyond that may match.
	Next int64
	More bool
}

// span is the records with first <= seq < end.
type span struct{ first, end int64 }

// Search returns the newest records that match, or the oldest. No index serves a mix of filters,
// so each round follows the one that is rarest there, and checks the others. Common
// values that seldom meet take many rounds, and the page then ends early.
func Search(ctx context.Context, pool *pgxpool.Pool, filter Filter) (found Found, err error) {
	giveUp := time.Now().Add(searchTime)
	var rest span
	if rest.first, rest.end, err = filter.bounds(ctx, pool); err != nil {
		return found, err
	}
	for step := filter.Limit; rest.first < rest.end; step = searchStep {
		candidates, left, err := filter.candidates(ctx, pool, rest, step)
		if err != nil {
			return found, fmt.Errorf("search the ledger: %w", err)
		}
		// "is true" keeps the planner on the primary key.
		records, err := queryRecords(ctx, pool, `seq = any($1) and (seq >= $2 and seq < $3 and $4 in ('', tool) and $5 in ('', outcome)
			and ($6 in ('', agent) or starts_with(agent, $6 || ':sub:')) and $7 in ('', who) and strpos(record, $8) > 0
			and not ($9 and outcome = 'success' and class is null and strpos(record, '"action_type":"tool_response"') > 0)) is true
			order by seq `+filter.direction().order+` limit $10`,
			candidates, rest.first, rest.end, filter.Tool, filter.Outcome, filter.Agent, filter.Who, filter.Contains, filter.CallsOnly,
			filter.Limit-len(found.Records))
		if err != nil {
			return found, fmt.Errorf("search the ledger: %w", err)
		}
		found.Records = append(found.Records, records...)
		if len(found.Records) == filter.Limit {
			rest = filter.beyond(rest, found.Records[filter.Limit-1].Seq)
			break
		}
		rest = left
		if step == searchStep && time.Now().After(giveUp) {
			break
		}
	}
	found.Next, found.More = filter.start(rest), rest.first < rest.end
	return found, nil
}

// direction is the SQL that differs between a search from the oldest record and one from the newest.
type direction struct{ order, onward, within string }

func (f Filter) direction() direction {
	if f.OldestFirst {
		return direction{"asc", ">=", "<="}
	}
	return direction{"desc", "<", ">="}
}

// start returns the bound of a span on the side that the search comes from.
func (f Filter) start(s span) int64 {
	if f.OldestFirst {
		return s.first
	}
	return s.end
}

// beyond returns what is left of a span once the search has passed seq.
func (f Filter) beyond(s span, seq int64) span {
	if f.OldestFirst {
		return span{min(seq+1, s.end), s.end}
	}
	return span{s.first, max(seq, s.first)}
}

// nextBy selects the next $3 records from $2 on whose column has the value $1. Plans are
// generic, so it is ordered in a way that only the column's own index can serve.
func (d direction) nextBy(column string) string {
	sql := fmt.Sprintf(`select seq from ledger where (%[1]s, seq) %[2]s ($1, $2) and %[1]s %[3]s $1`, column, d.onward, d.within)
	if column == "outcome" {
		sql += ` and outcome <> 'success'` // as its index has it
	}
	sql += fmt.Sprintf(` order by %[1]s %[2]s, seq %[2]s limit $3`, column, d.order)
	if column != "agent" {
		return sql
	}
	return fmt.Sprintf(`(%[1]s) union all (select seq from ledger where agent > $1 || ':sub:' and agent < $1 || ':sub;' and seq + 0 %[2]s $2
		order by seq + 0 %[3]s limit $3) order by seq %[3]s limit $3`, sql, d.onward, d.order)
}

// candidates returns up to count records, among which are all matches of the span but for those in left.
func (f Filter) candidates(ctx context.Context, pool *pgxpool.Pool, s span, count int) (best []int64, left span, err error) {
	for left = s; left.first < left.end && len(best) < count; {
		seq := left.end - 1
		if f.OldestFirst {
			seq = left.first
		}
		best, left = append(best, seq), f.beyond(left, seq)
	}
	for column, value := range map[string]string{"tool": f.Tool, "outcome": f.Outcome, "agent": f.Agent, "who": f.Who} {
		if value == "" || column == "outcome" && value == records.OutcomeSuccess {
			continue
		}
		next, err := queryAll(ctx, pool, pgx.RowTo[int64], f.direction().nextBy(column), value, f.start(s), count)
		if err != nil {
			return nil, left, err
		}
		if len(next) < count && f.OldestFirst {
			return next, span{s.end, s.end}, nil
		} else if len(next) < count {
			return next, span{s.first, s.first}, nil
		}
		if after := f.beyond(s, next[count-1]); after.end-after.first < left.end-left.first {
			best, left = next, after
		}
	}
	return best, left, nil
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
	return max(first, f.First), end, err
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

// LatestOfEach returns the last record under each of these credentials' names that has one.
func LatestOfEach(ctx context.Context, pool *pgxpool.Pool, names []string) ([]Stored, error) {
	return queryRecords(ctx, pool, `seq = any(array(
		select seq from unnest($1::text[]) as named (name), lateral (
			select seq from ledger where who = name order by who desc, seq desc limit 1) latest
		))`, names)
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

const selectRecords = `select seq, record, salt, ` + anyFacts + ` from ledger where `

func queryRecords(ctx context.Context, pool *pgxpool.Pool, condition string, args ...any) ([]Stored, error) {
	return queryAll(ctx, pool, pgx.RowToStructByPos[Stored], selectRecords+condition, args...)
}

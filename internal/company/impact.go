package company

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/policy"
)

const (
	// ReplayedCalls is the most calls that an impact report replays.
	ReplayedCalls = 100_000
	// searchedRecords bounds the search for them in a ledger that is mostly other records.
	searchedRecords = 10 * ReplayedCalls
)

// judgedCalls finds the agents' calls that the policy decided, newest first. That
// leaves out replays, and calls that were refused for another reason before they
// had a class. Records are canonical, so each member has one spelling to look for.
const judgedCalls = `
	select seq, at, agent, tool, coalesce(facts, ''), class is not null or facts is not null,
		case when class > 0 then coalesce(substring(record from '"requested_class":(\d)')::int, 0) else 0 end
	from ledger
	where seq >= (select size from head) - $2 and agent like 'urn:bylaw:seat:%'
		and record like '%"action_type":"tool_call"%' and (class is null or record not like '%"decision":"replayed"%')
		and (outcome = 'success' or class is not null or record like '%"deny_reasons":["FORBIDDEN"]%')
	order by seq desc limit $1`

// ReportOn compares two policies, and replays recent calls under both.
func ReportOn(ctx context.Context, db *pgxpool.Pool, present, candidate *policy.Policy) (*PolicyReport, error) {
	comparison := policy.Compare(present, candidate)
	var call policy.Call
	var agent authority.Agent
	var urn, facts string
	rows, _ := db.Query(ctx, judgedCalls, ReplayedCalls, searchedRecords)
	_, err := pgx.ForEachRow(rows, []any{&call.AuditID, &call.At, &urn, &call.Tool, &facts, &call.Classified, &call.RequestedClass}, func() error {
		if err := agent.UnmarshalText([]byte(urn)); err != nil {
			return err
		}
		call.Seat, call.Facts = agent.Name, policy.Facts{}
		if facts != "" {
			if err := json.Unmarshal([]byte(facts), &call.Facts); err != nil {
				return fmt.Errorf("the facts of record %d: %w", call.AuditID, err)
			}
		}
		comparison.Replay(&call)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("replay recent calls: %w", err)
	}
	report := ReportWithoutCalls(present, candidate)
	report.Impact = comparison.Impact()
	return report, nil
}

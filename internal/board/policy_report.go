package board

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// PolicyReport is what a policy change refers to. Members sign it with the change.
type PolicyReport struct {
	authority.PolicyChange
	Diff   []policy.Change `json:"diff"`
	Impact policy.Impact   `json:"impact"`
}

// ReportWithoutCalls is ReportOn where there is no ledger to replay.
func ReportWithoutCalls(present, candidate *policy.Policy) *PolicyReport {
	return &PolicyReport{
		PolicyChange: authority.PolicyChange{Digest: candidate.Digest, Previous: present.Digest},
		Diff:         policy.Diff(present, candidate), Impact: policy.Compare(present, candidate).Impact(),
	}
}

// String words the report for a terminal. It can hold an agent's text.
func (r *PolicyReport) String() string {
	if len(r.Diff) == 0 {
		return "Nothing would change."
	}
	var text strings.Builder
	text.WriteString("Changes\n")
	for _, change := range r.Diff {
		fmt.Fprintf(&text, "  %s: %s -> %s\n", change.Path, cmp.Or(string(change.Before), "(none)"), cmp.Or(string(change.After), "(removed)"))
	}
	fmt.Fprintf(&text, "Impact\n  %d of the last %d calls would be decided otherwise.\n", r.Impact.Flipped, r.Impact.Calls)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, flip := range r.Impact.Flips {
		if i == 0 {
			fmt.Fprintln(table, "  \tCALLS\tSEAT\tTOOL\tNOW\tWOULD BE\tEXAMPLES (AUDIT IDS)")
		}
		direction, examples := "stricter", make([]string, len(flip.Examples))
		if flip.Loosens {
			direction = "LOOSER"
		}
		for j, example := range flip.Examples {
			examples[j] = fmt.Sprint(example.AuditID)
			if example.Payment != "" {
				examples[j] += " (" + example.Payment + ")"
			}
		}
		fmt.Fprintf(table, "  %s\t%d\t%s\t%s\t%s\t%s\t%s\n", direction, flip.Count, flip.Seat, flip.Tool, flip.Before, flip.After, strings.Join(examples, ", "))
	}
	_ = table.Flush() // a Builder takes every write
	if r.Impact.Omitted > 0 {
		fmt.Fprintf(&text, "  %d more kinds are left out.\n", r.Impact.Omitted)
	}
	for _, note := range r.Impact.Notes {
		text.WriteString("  " + note + "\n")
	}
	return strings.TrimSuffix(text.String(), "\n")
}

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

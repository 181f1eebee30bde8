package board

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/effects"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// PolicyReport is what a policy change refers to. Members sign it with the change.
type PolicyReport struct {
	authority.PolicyChange
	// Effects is absent from a proposal of the first release.
	Effects []effects.Effect `json:"effects,omitempty"`
	Diff    []policy.Change  `json:"diff"`
	Impact  policy.Impact    `json:"impact"`
}

// ReportWithoutCalls is ReportOn where there is no ledger to replay.
func ReportWithoutCalls(present, candidate *policy.Policy) *PolicyReport {
	return &PolicyReport{
		PolicyChange: authority.PolicyChange{Digest: candidate.Digest, Previous: present.Digest},
		Effects:      effects.Of(present, candidate), Diff: policy.Diff(present, candidate), Impact: policy.Compare(present, candidate).Impact(),
	}
}

// String words the report for a terminal. It can hold an agent's text.
func (r *PolicyReport) String() string {
	if len(r.Diff) == 0 {
		return "Nothing would change."
	}
	var text strings.Builder
	if len(r.Effects) > 0 {
		text.WriteString("What it does, loosest first\n")
	}
	for _, effect := range r.Effects {
		fmt.Fprintf(&text, "  %s: %s\n", effect.Direction.Label(), printable.Line(effect.Sentence))
		text.WriteString(printable.Block("    now:      ", effect.Before) + printable.Block("    would be: ", effect.After))
	}
	text.WriteString("Changes\n")
	for _, change := range r.Diff {
		fmt.Fprintf(&text, "  %s: %s -> %s\n", change.Path, cmp.Or(string(change.Before), "(none)"), cmp.Or(string(change.After), "(removed)"))
	}
	fmt.Fprintf(&text, "Impact on past calls\n  %d of the last %d calls would be decided otherwise.\n", r.Impact.Flipped, r.Impact.Calls)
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

// ReportOn compares two policies, and replays recent calls under both.
func ReportOn(ctx context.Context, db *ledger.DB, present, candidate *policy.Policy) (*PolicyReport, error) {
	comparison := policy.Compare(present, candidate)
	err := ledger.VisitJudgedCalls(ctx, db, ReplayedCalls, searchedRecords, comparison.Replay)
	if err != nil {
		return nil, fmt.Errorf("replay recent calls: %w", err)
	}
	report := ReportWithoutCalls(present, candidate)
	report.Impact = comparison.Impact()
	return report, nil
}

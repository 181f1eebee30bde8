package verify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// Verdicts.
const (
	Valid   = "valid"
	Invalid = "invalid"
	// Incomplete means intact, but a witness holds later checkpoints.
	Incomplete = "incomplete"
	// Unsupported means intact, but written by a newer bylaw in a way that this verifier cannot judge.
	Unsupported = "unsupported"
)

// Report is a verdict and its limits.
type Report struct {
	Verdict  string `json:"verdict"`
	Valid    bool   `json:"valid"`
	LedgerID string `json:"ledger_id"`
	// Records counts the good records: all of them, or those before the fault.
	Records int64          `json:"records"`
	Fault   *records.Fault `json:"fault,omitzero"`
	// Later says which witnesses hold more than an incomplete export.
	Later []string `json:"later,omitempty"`
	// Gaps are where records were lost. They stay in every later report.
	Gaps []Gap `json:"gaps,omitempty"`
	// ClockSteps are where the recorder's clock went back.
	ClockSteps []ClockStep `json:"clock_steps,omitempty"`
	// Newer is the first thing in the ledger that this verifier does not know.
	Newer *records.Fault `json:"newer,omitzero"`

	Checked    []string `json:"checked"`
	NotChecked []string `json:"not_checked"`
	Trusted    []string `json:"rests_on_recorder"`

	// Anchored counts the records under the last anchor, and Unanchored the rest.
	// If there is an independent anchor, it is the last of those.
	Anchored    int64 `json:"anchored_records"`
	Unanchored  int64 `json:"unanchored_records"`
	Independent bool  `json:"independently_anchored"`
}

func (r *Report) checked(format string, args ...any) {
	r.Checked = append(r.Checked, fmt.Sprintf(format, args...))
}

func (r *Report) notChecked(format string, args ...any) {
	r.NotChecked = append(r.NotChecked, fmt.Sprintf(format, args...))
}

func (r *Report) trusted(format string, args ...any) {
	r.Trusted = append(r.Trusted, fmt.Sprintf(format, args...))
}

// String returns the report for people.
func (r *Report) String() string {
	var text strings.Builder
	switch r.Verdict {
	case Invalid:
		return fmt.Sprintf("INVALID: %s\n", printable.Line(r.Fault.Error()))
	case Unsupported:
		return fmt.Sprintf("UNSUPPORTED: these %s of ledger %s are intact, but newer than this verifier: %s\n"+
			"Verify them with a bylaw as new as the server. By this one's rules, %s\n",
			count(r.Records, "record"), r.LedgerID, printable.Line(r.Newer.Error()), printable.Line(r.Fault.Error()))
	case Incomplete:
		fmt.Fprintf(&text, "INCOMPLETE: these %s of ledger %s are intact, but there are later ones\n", count(r.Records, "record"), r.LedgerID)
	default:
		fmt.Fprintf(&text, "VALID: ledger %s, %s\n", r.LedgerID, count(r.Records, "record"))
	}
	for _, gap := range r.Gaps {
		accepted := "NOT ACKNOWLEDGED by the board"
		if gap.Acknowledged {
			accepted = "Acknowledged by " + cmp.Or(printable.Line(gap.Member), "a signature that --quick does not check")
		}
		fmt.Fprintf(&text, "GAP before record %d: %s. %s.\n", gap.Record, gap.Gap, accepted)
	}
	for _, step := range r.ClockSteps {
		fmt.Fprintf(&text, "CLOCK went back at record %d, from %s to %s, which paused the company.\n",
			step.Record, step.From.Format(time.RFC3339), step.To.Format(time.RFC3339))
	}
	section := func(title string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&text, "\n%s:\n  - %s\n", title, strings.Join(items, "\n  - "))
		}
	}
	section("Held by a witness", r.Later)
	section("Checked", r.Checked)
	section("Not checked", r.NotChecked)
	section("Rests on the recorder", r.Trusted)
	text.WriteString("\n")
	if r.Anchored > 0 {
		fmt.Fprintf(&text, "The last anchor covers %s; newer than it: %d.\n", count(r.Anchored, "record"), r.Unanchored)
	} else {
		text.WriteString("No anchor covers any record.\n")
	}
	if !r.Independent {
		text.WriteString("This ledger is not independently anchored: whoever holds its keys could cut or rewrite it.\n")
	}
	return text.String()
}

// count returns a number with its noun, such as "1 record" or "2 records".
func count[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

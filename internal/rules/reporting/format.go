package reporting

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

var (
	// notText matches what a spreadsheet may take for a formula, a number, a date or a truth value.
	notText = regexp.MustCompile(`(?i)^(\PL|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-./, ]*\d[-./, \d]*$)`)
	// formulaAfterSemicolon starts a cell wherever a spreadsheet splits lines at semicolons.
	formulaAfterSemicolon = regexp.MustCompile(`;([\s\pZ"]*[-=+@＝＋－＠])`)
)

// cell makes someone's words one line that stays text in a spreadsheet.
func cell(text string) string {
	text = formulaAfterSemicolon.ReplaceAllString(printable.Line(text), ";'$1")
	if notText.MatchString(text) {
		return "'" + text
	}
	return text
}

func stamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format(time.RFC3339)
}

// Describe words the terms of a standing approval.
func (s *Standing) Describe() string {
	text := "later calls until " + stamp(s.EndsAt)
	if s.Times > 0 {
		text += fmt.Sprintf(", at most %d", s.Times)
	}
	if s.When == "" {
		return text + ", with any arguments"
	}
	return text + ", when " + s.When
}

func (row *Row) columns(kind string) (names, cells []string) {
	add := func(name, value string) { names, cells = append(names, name), append(cells, value) }
	p, amount := cmp.Or(row.Payment, &Payment{}), ""
	if row.Payment != nil {
		amount = p.Amount.String()
	}
	add("at", stamp(row.At))
	if kind == Payments {
		add("state", cell(p.State))
	} else {
		add("state", cell(row.State))
		add("what", cell(row.What))
	}
	add("amount", amount)
	add("currency", cell(p.Currency))
	add("payee", cell(p.Payee))
	if kind == Payments {
		add("memo", cell(p.Memo))
		add("source_ref", cell(p.SourceRef))
		add("budget", cell(p.Budget))
		add("paid_at", stamp(p.PaidAt))
	}
	add("asked_by", cell(row.AskedBy))
	add("who", cell(row.Who))
	add("why", cell(row.Why))
	add("basis", cell(row.Basis))
	add("approved_by", cell(strings.Join(row.ApprovedBy, ", ")))
	add("rejected_by", cell(strings.Join(row.RejectedBy, ", ")))
	add("reasons", cell(strings.Join(row.Reasons, " | ")))
	add("tool", cell(row.Tool))
	add("class", strconv.Itoa(row.Class))
	add("payment_id", idCell(p.ID))
	add("proposal_id", idCell(row.ProposalID))
	if kind == Approvals {
		var id, terms, record string
		if row.Standing != nil {
			id, terms = row.Standing.ID, row.Standing.Describe()
		}
		if row.Record != 0 {
			record = strconv.FormatInt(row.Record, 10)
		}
		add("standing_id", idCell(id))
		add("standing_terms", cell(terms))
		add("record", record)
	}
	return names, cells
}

var plainID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// idCell leaves an id fit to copy. A forged export may have any text in its place.
func idCell(id string) string {
	if plainID.MatchString(id) {
		return id
	}
	return cell(id)
}

// WriteCSV writes a header and the rows.
func (r *Report) WriteCSV(w io.Writer) error {
	header, _ := new(Row).columns(r.Kind)
	lines := [][]string{header}
	for _, row := range r.Rows {
		_, cells := row.columns(r.Kind)
		lines = append(lines, cells)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// Asker names the agent that asked, with its credential.
func (row *Row) Asker() string {
	if row.Who == "" {
		return row.AskedBy
	}
	return row.AskedBy + " (" + row.Who + ")"
}

func (row *Row) signers() string {
	text := strings.Join(row.ApprovedBy, ", ")
	switch {
	case row.Basis == ByPolicy:
		return "(none needed)"
	case row.Basis == ByStanding:
		return text + " (standing)"
	case len(row.RejectedBy) > 0:
		return strings.TrimSpace(text + " (rejected by " + strings.Join(row.RejectedBy, ", ") + ")")
	}
	return cmp.Or(text, "-")
}

// Sum is the amount for a person to read.
func (p *Payment) Sum() string { return printable.GroupDigits(p.Amount.String()) + " " + p.Currency }

func (row *Row) tableLine(kind string) []string {
	at, p := row.At.Format("2006-01-02 15:04"), row.Payment
	if kind == Payments {
		purpose := cmp.Or(p.Memo, row.Why)
		if p.SourceRef != "" {
			purpose = strings.TrimSpace(purpose + " [" + p.SourceRef + "]")
		}
		return []string{at, p.Sum(), p.Payee, purpose, p.State, row.Asker(), row.signers(), p.ID}
	}
	what := cmp.Or(row.What, row.Tool)
	if row.What == "" && p != nil {
		what = "Pay " + p.Sum() + " to " + p.Payee
	}
	if row.Standing != nil && row.Basis == ByVote {
		what += "; also " + row.Standing.Describe()
	}
	return []string{at, what, row.Why, row.State, row.Asker(), row.signers(), row.ProposalID}
}

// widestCell keeps a table readable. JSON and CSV have the whole text.
const widestCell = 120

// String returns the report as a table, with what was paid in all.
func (r *Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if len(r.Rows) > 0 && r.Kind == Payments {
		fmt.Fprintln(table, "WHEN\tAMOUNT\tTO\tFOR\tSTATE\tASKED BY\tAPPROVED BY\tID")
	} else if len(r.Rows) > 0 {
		fmt.Fprintln(table, "WHEN\tWHAT\tWHY\tSTATE\tASKED BY\tAPPROVED BY\tPROPOSAL")
	}
	paid := map[string]money.Amount{}
	for _, row := range r.Rows {
		cells := row.tableLine(r.Kind)
		for i, whole := range cells {
			cells[i] = printable.Line(fmt.Sprintf("%.*s", widestCell, whole))
			if len([]rune(whole)) > widestCell {
				cells[i] += "…"
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
		if p := row.Payment; p != nil && p.State == string(lifecycle.PaymentSettled) {
			paid[p.Currency] = paid[p.Currency].Add(p.Amount)
		}
	}
	_ = table.Flush() // a strings.Builder takes all
	fmt.Fprintf(&text, "%d found", len(r.Rows))
	if !r.Start.IsZero() {
		text.WriteString(" from " + r.Start.Format("2006-01-02 15:04"))
	}
	if !r.End.IsZero() {
		text.WriteString(" up to " + r.End.Format("2006-01-02 15:04"))
	}
	fmt.Fprintf(&text, " (%s).", printable.Line(r.TimeZone))
	for _, currency := range slices.Sorted(maps.Keys(paid)) {
		fmt.Fprintf(&text, " Paid: %s.", printable.Line((&Payment{Amount: paid[currency], Currency: currency}).Sum()))
	}
	return text.String() + "\n"
}

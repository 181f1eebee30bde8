// Package reporting holds the rows of a report on payments or approvals, picks them and prints
// them. The server fills them from its books, and the verifier from an export.
package reporting

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/dates"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// The kinds of report.
const (
	Payments  = "payments"
	Approvals = "approvals"
)

// What a row's action rests on.
const (
	ByPolicy   = "policy"
	ByVote     = "vote"
	ByStanding = "standing approval"
)

// MaxRows is the most that one report has.
const MaxRows = 50_000

// Row is one action, and who answers for it.
type Row struct {
	// At is the time of its last vote or, with none, of the call.
	At         time.Time `json:"at"`
	Basis      string    `json:"basis"`
	ProposalID string    `json:"proposal_id,omitzero"`
	// State is the proposal's.
	State string `json:"state,omitzero"`
	Tool  string `json:"tool"`
	Class int    `json:"class"`
	// AskedBy is an agent, and Who the name of its credential.
	AskedBy    string   `json:"asked_by"`
	Who        string   `json:"who,omitzero"`
	ApprovedBy []string `json:"approved_by"`
	RejectedBy []string `json:"rejected_by,omitempty"`
	// What, Why and Reasons are words that an export lacks: bylaw's, the requester's and the members'.
	What     string    `json:"what,omitzero"`
	Why      string    `json:"why,omitzero"`
	Reasons  []string  `json:"reasons,omitempty"`
	Payment  *Payment  `json:"payment,omitzero"`
	Standing *Standing `json:"standing,omitzero"`
	// Record is that of a use of a standing approval.
	Record int64 `json:"record,omitzero"`
}

// Payment is the money in a row.
type Payment struct {
	ID        string       `json:"id"`
	State     string       `json:"state"`
	Amount    money.Amount `json:"amount"`
	Currency  string       `json:"currency"`
	Payee     string       `json:"payee,omitzero"`
	Memo      string       `json:"memo,omitzero"`
	SourceRef string       `json:"source_ref,omitzero"`
	Budget    string       `json:"budget,omitzero"`
	PaidAt    time.Time    `json:"paid_at,omitzero"`
}

// Standing is the standing approval that came of a row's proposal, or that its call ran under.
type Standing struct {
	authority.StandingGranted
	authority.StandingTerms
}

// Query is what a person asks for, as flags or in a URL.
type Query struct {
	Kind     string `arg:"" enum:"payments,approvals" help:"payments, or approvals: proposals, standing approvals and their uses."`
	In       string `placeholder:"PERIOD" help:"One period, such as 'last month', 2027-Q1 or 'March 2027'."`
	Since    string `placeholder:"T" help:"From the start of a day or period, or from a time such as 30d."`
	Until    string `placeholder:"T" help:"To the end of a day or period."`
	Over     string `placeholder:"AMOUNT" help:"Only amounts above this."`
	Currency string `placeholder:"CODE" help:"Only this currency."`
	Payee    string `placeholder:"TEXT" help:"Only payees whose name holds this."`
	Signer   string `placeholder:"MEMBER" help:"Only what this member voted on."`
	Seat     string `placeholder:"S" help:"Only what this seat, or a sub-agent of it, asked for."`
	Tool     string `placeholder:"T" help:"Only this tool."`
}

func (q *Query) fields() map[string]*string {
	return map[string]*string{
		"in": &q.In, "since": &q.Since, "until": &q.Until, "over": &q.Over, "currency": &q.Currency,
		"payee": &q.Payee, "signer": &q.Signer, "seat": &q.Seat, "tool": &q.Tool,
	}
}

// Encode returns the query's filters for a URL.
func (q *Query) Encode() string {
	values := url.Values{}
	for name, field := range q.fields() {
		if *field != "" {
			values.Set(name, *field)
		}
	}
	return values.Encode()
}

// ReadQuery undoes Encode. It refuses a name that it does not know, which would pass for a filter.
func ReadQuery(kind string, values url.Values) (q Query, err error) {
	q.Kind = kind
	fields := q.fields()
	for name := range values {
		if fields[name] == nil {
			return q, fmt.Errorf("a report has no filter %.32q", name)
		}
		*fields[name] = values.Get(name)
	}
	return q, nil
}

// Report is the rows that a query picks, oldest first once it is finished.
type Report struct {
	Kind string `json:"kind"`
	dates.Span
	TimeZone string `json:"time_zone"`
	Rows     []*Row `json:"rows"`

	query Query
	over  *money.Amount
	zone  *time.Location
}

var groupedDigits = regexp.MustCompile(`^\d{1,3}(,\d{3})+(\.\d+)?$`)

// Start returns an empty report. Dates are read in the zone of now.
func (q *Query) Start(now time.Time) (r *Report, err error) {
	r = &Report{Kind: q.Kind, TimeZone: now.Location().String(), query: *q, zone: now.Location()}
	switch {
	case q.Kind != Payments && q.Kind != Approvals:
		return nil, fmt.Errorf("there is no report of %.32q: ask for payments or approvals", q.Kind)
	case q.In != "" && q.Since+q.Until != "":
		return nil, errors.New("give in, or since and until, not both")
	case q.In == "":
		r.Span, err = dates.Between(q.Since, q.Until, now)
	default:
		r.Span, err = dates.Parse(q.In, now)
		if r.Start.Equal(r.End) {
			r.End = time.Time{} // as in "last 30 days"
		}
	}
	if err != nil || q.Over == "" {
		return r, err
	}
	text := q.Over
	if groupedDigits.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	over, err := money.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("over: %w", err)
	}
	r.over = &over
	return r, nil
}

// WantsPayment reports whether the filters on money let a payment, which may be nil, through.
func (r *Report) WantsPayment(p *Payment) bool {
	q := r.query
	if p == nil {
		return r.Kind == Approvals && q.Over+q.Currency+q.Payee == ""
	}
	return (r.over == nil || p.Amount.Cmp(*r.over) > 0) && (q.Currency == "" || strings.EqualFold(q.Currency, p.Currency)) &&
		(q.Payee == "" || strings.Contains(canon.Fold(p.Payee), canon.Fold(q.Payee)))
}

// Wants reports whether the filters, other than the dates, let a row through.
func (r *Report) Wants(row *Row) bool {
	q := r.query
	isSigner := func(member string) bool { return strings.EqualFold(member, q.Signer) }
	return r.WantsPayment(row.Payment) && (r.Kind == Payments || row.ProposalID != "") && (q.Tool == "" || q.Tool == row.Tool) &&
		(q.Seat == "" || row.AskedBy == q.Seat || strings.HasPrefix(row.AskedBy, q.Seat+":sub:")) &&
		(q.Signer == "" || slices.ContainsFunc(row.ApprovedBy, isSigner) || slices.ContainsFunc(row.RejectedBy, isSigner))
}

// ErrTooLong means that a query must be narrowed.
var ErrTooLong = fmt.Errorf("a report has at most %d rows: ask for a shorter period", MaxRows)

// Add keeps a row if the query picks it.
func (r *Report) Add(row *Row) error {
	switch {
	case !r.Contains(row.At) || !r.Wants(row):
		return nil
	case len(r.Rows) == MaxRows:
		return ErrTooLong
	}
	r.Rows = append(r.Rows, row)
	return nil
}

// Finish puts the rows in order, and their times in the company's zone.
func (r *Report) Finish() {
	slices.SortStableFunc(r.Rows, func(a, b *Row) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Record, b.Record)) })
	for _, row := range r.Rows {
		row.At = row.At.In(r.zone)
		if p := row.Payment; p != nil && !p.PaidAt.IsZero() {
			p.PaidAt = p.PaidAt.In(r.zone)
		}
	}
}

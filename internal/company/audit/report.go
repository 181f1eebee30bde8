package audit

import (
	"cmp"
	"errors"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/reporting"
)

// ReportFromURL is Report for the filters in a URL.
func ReportFromURL(c *govern.Call, kind string, filters url.Values) (*reporting.Report, error) {
	query, err := reporting.ReadQuery(kind, filters)
	if err != nil {
		return nil, govern.Refuse(govern.Invalid, "%v", err)
	}
	return Report(c, query)
}

// Report lists payments or approvals. It is for members and the operator: it shows every seat's.
func Report(c *govern.Call, query reporting.Query) (*reporting.Report, error) {
	report, err := query.Start(c.Now.In(c.Policy.Location()))
	if err != nil {
		return nil, govern.Refuse(govern.Invalid, "%v", err)
	}
	if report.Kind == reporting.Payments {
		err = each(c, &payments.Payments, report.Start, func(page []*payments.Payment) error { return addPayments(c, report, page) })
	} else {
		since := report.Start
		if !since.IsZero() {
			since = since.Add(-authority.MaxStandingLife) // a standing approval outlasts its proposal
		}
		err = each(c, &board.Proposals, since, func(page []*board.Proposal) error { return addProposals(c, report, page) })
	}
	if errors.Is(err, reporting.ErrTooLong) {
		return nil, govern.Refuse(govern.Invalid, "%v", err)
	}
	report.Finish()
	return report, err
}

// each visits the items that were last written since a time, page by page.
func each[T any](c *govern.Call, table *store.Table[T], since time.Time, visit func([]*T) error) error {
	for query := (store.Query{Limit: 500, Since: since}); ; {
		page, err := table.List(c.Tx, query)
		if err == nil {
			err = visit(page.Items)
		}
		if err != nil || page.NextCursor == "" {
			return err
		}
		query.Cursor = page.NextCursor
	}
}

// mayFall reports whether something that began and ended at these times can have a moment in the report's period.
func mayFall(report *reporting.Report, began, ended time.Time) bool {
	return (report.End.IsZero() || began.Before(report.End)) && (ended.IsZero() || !ended.Before(report.Start))
}

func addPayments(c *govern.Call, report *reporting.Report, page []*payments.Payment) error {
	var wanted []*payments.Payment
	var proposals []string
	for _, p := range page {
		// A bare reservation is no payment yet.
		if (!p.ExecutedAt.IsZero() || p.ProposalID != "") && (p.Escrow != nil || mayFall(report, p.CreatedAt, p.ClosedAt)) {
			wanted, proposals = append(wanted, p), append(proposals, p.ProposalID)
		}
	}
	if err := c.Prefetch(proposals...); err != nil {
		return err
	}
	for _, p := range wanted {
		proposal, err := board.Proposals.Find(c.Tx, p.ProposalID)
		if err != nil {
			return err
		}
		row := &reporting.Row{At: p.ExecutedAt, Basis: reporting.ByPolicy, Tool: "payment_intent_execute", AskedBy: p.Payer.String(), Who: p.Who}
		if p.Escrow != nil {
			row.Tool = "gateway_delegate"
		}
		if proposal != nil {
			row = proposalRow(c, proposal)
		}
		row.Payment = paymentIn(p, proposal)
		if err := report.Add(row); err != nil {
			return err
		}
	}
	return nil
}

// paymentIn describes a payment, or what a proposal would have paid. Either may be nil.
func paymentIn(p *payments.Payment, proposal *board.Proposal) *reporting.Payment {
	shown := new(reporting.Payment)
	if proposal != nil {
		if signed, err := authority.ReadPaymentTerms(proposal.SignedContext); err == nil {
			shown.Amount, shown.Currency = signed.Amount, signed.Currency
			shown.Payee, shown.Memo, shown.SourceRef = signed.Purpose.Payee, signed.Purpose.Memo, signed.Purpose.SourceRef
		}
	}
	if p == nil {
		return shown
	}
	shown.ID, shown.State, shown.Budget = p.ID, string(p.State), p.BudgetName
	shown.Amount, shown.Currency, shown.Memo, shown.SourceRef = p.Amount, p.Currency, p.Memo, p.SourceRef
	if p.Payee != nil {
		shown.Payee = p.Payee.Name
	}
	if p.State == lifecycle.PaymentSettled {
		shown.PaidAt = p.ClosedAt
	}
	return shown
}

func proposalRow(c *govern.Call, p *board.Proposal) *reporting.Row {
	view := p.View(c, false)
	row := &reporting.Row{
		At: p.CreatedAt, Basis: reporting.ByVote, ProposalID: p.ID, State: string(view.State), Tool: p.Tool, Class: p.Class,
		AskedBy: view.Requester, Who: p.Who(), ApprovedBy: view.Approvals, RejectedBy: view.Rejections,
		What: p.Meaning(c).Headline.String(), Why: p.Rationale,
	}
	if p.Watcher == nil && !p.FiledByCall { // otherwise the title is bylaw's
		row.Why = cmp.Or(row.Why, board.OwnTitle(p.Title, p.Tool))
	}
	if len(p.Votes) > 0 {
		row.At = p.Votes[len(p.Votes)-1].At
	}
	for _, reason := range p.Reasons() {
		row.Reasons = append(row.Reasons, reason.Member+": "+reason.Text)
	}
	return row
}

func addProposals(c *govern.Call, report *reporting.Report, page []*board.Proposal) error {
	for _, p := range page {
		if !p.AsksToStand() && !mayFall(report, p.CreatedAt, p.ClosedAt) {
			continue
		}
		row := proposalRow(c, p)
		if policy.MovesMoney(p.Tool) {
			payment, err := paymentOf(c, p)
			if err != nil {
				return err
			}
			row.Payment = paymentIn(payment, p)
		}
		if err := addUses(c, report, p, row); err != nil {
			return err
		}
		if err := report.Add(row); err != nil {
			return err
		}
	}
	return nil
}

// addUses notes in a proposal's row the standing approval that came of it, and adds a row for each call under that.
func addUses(c *govern.Call, report *reporting.Report, p *board.Proposal, granted *reporting.Row) error {
	standing, err := p.Standing(c)
	if standing == nil {
		return err
	}
	granted.Standing = &reporting.Standing{StandingGranted: standing.StandingGranted, StandingTerms: standing.Terms}
	use := reporting.Row{
		Basis: reporting.ByStanding, ProposalID: p.ID, State: string(lifecycle.ProposalExecuted), Tool: p.Tool, AskedBy: granted.AskedBy,
		ApprovedBy: standing.Signers, What: "Run " + p.Tool, Standing: granted.Standing,
	}
	if !report.Wants(&use) || !mayFall(report, p.CreatedAt, standing.EndsAt) {
		return nil
	}
	from, until := p.CreatedAt, standing.EndsAt
	if report.Start.After(from) {
		from = report.Start
	}
	if !report.End.IsZero() && report.End.Before(until) {
		until = report.End
	}
	calls, err := decodeAll(ledger.CallsUnder(c.Context(), c.DB(), p.Tool, authority.StandingRefPrefix+standing.ID, from, until, reporting.MaxRows+1))
	if err != nil {
		return err
	}
	for _, call := range calls {
		row := use
		row.Who, row.Record, row.Class = call.Person().Who, call.Seq, *cmp.Or(call.ActionDetail.Class, new(0))
		if row.At, err = time.Parse(time.RFC3339, call.Time()); err != nil {
			return err
		}
		if err := report.Add(&row); err != nil {
			return err
		}
	}
	return nil
}

// paymentOf returns the payment that went by this proposal, or nil. A payment may have had several, and belongs to only one.
func paymentOf(c *govern.Call, p *board.Proposal) (*payments.Payment, error) {
	id := payments.PaymentOf(p)
	if id == "" && policy.MovesMoney(p.Tool) {
		// A hire's co-signature forgets its payment once that is stopped. The record that filed it does not.
		story, err := decodeAll(ledger.EvidenceAbout(c.Context(), c.DB(), p.ID))
		if err != nil {
			return nil, err
		}
		for _, e := range story {
			if moved := find[authority.Payment](e); moved != nil && moved.ProposalID == p.ID {
				id = moved.ID
			}
		}
	}
	payment, err := payments.Payments.Find(c.Tx, id)
	if payment == nil || payment.ProposalID != p.ID {
		return nil, err
	}
	return payment, nil
}

package verify

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/reporting"
)

// actions makes a row of each proposal, payment and use of a standing approval. It follows
// the rules that check them. Unlike those it forgets nothing, so it runs only when asked.
type actions struct {
	rows                              []*reporting.Row
	byProposal, byPayment, byStanding map[string]*reporting.Row
}

func newActions() *actions {
	return &actions{byProposal: map[string]*reporting.Row{}, byPayment: map[string]*reporting.Row{}, byStanding: map[string]*reporting.Row{}}
}

// Actions is Ledger, and also returns the export's actions and the company's time zone.
func Actions(ctx context.Context, export io.Reader, pins *records.Pins) (*Report, []*reporting.Row, *time.Location, error) {
	l, err := newLedger(ctx, pins, Options{})
	if err != nil {
		return nil, nil, nil, err
	}
	found := newActions()
	l.rules = slices.Insert(l.rules, len(l.rules)-len(integrityRules), rule(found))
	report, err := l.checkRecords(ctx, export)
	if err != nil || !report.Valid {
		return report, nil, nil, err
	}
	return report, found.rows, l.policy.Location(), nil
}

func (a *actions) add(s *step, basis string) *reporting.Row {
	row := &reporting.Row{At: s.at, Basis: basis, Tool: s.tool(), Class: s.class(), AskedBy: s.agent.String(), Who: s.Person().Who}
	a.rows = append(a.rows, row)
	return row
}

// check ignores evidence that cannot be read, as the rules before it have refused that.
func (a *actions) check(s *step) error {
	if terms, _ := evidence[authority.Terms](s); terms != nil {
		row := a.add(s, reporting.ByVote)
		row.ProposalID, row.State = terms.ID, string(lifecycle.ProposalPending)
		row.Tool, row.Class, row.AskedBy = terms.Tool, terms.Class, terms.Requester.String()
		a.byProposal[terms.ID] = row
	}
	if s.voter != "" {
		a.noteVote(s)
	}
	closed, _ := allEvidence[authority.Closed](s)
	for _, end := range closed {
		if row := a.byProposal[end.ProposalID]; row != nil {
			row.State = string(end.State)
		}
	}
	if row := a.byProposal[s.ActionDetail.ProposalID]; row != nil {
		noteRun(s, row)
	}
	if s.standing != nil {
		granted := a.byStanding[strings.TrimPrefix(*s.Principal.AuthorityRef, authority.StandingRefPrefix)]
		row := a.add(s, reporting.ByStanding)
		row.ProposalID, row.ApprovedBy, row.Standing = granted.ProposalID, granted.ApprovedBy, granted.Standing
		row.State, row.Record = string(lifecycle.ProposalExecuted), s.SequenceNumber
	}
	return a.notePayment(s)
}

func (a *actions) noteVote(s *step) {
	vote, _ := evidence[authority.Vote](s)
	row := a.byProposal[vote.ProposalID]
	if row == nil {
		return
	}
	tally := authority.Tally{Approvals: row.ApprovedBy, Rejections: row.RejectedBy}.With(s.voter, vote.Vote)
	row.At, row.ApprovedBy, row.RejectedBy = s.at, tally.Approvals, tally.Rejections
	if granted, _ := evidence[authority.StandingGranted](s); granted != nil {
		row.Standing = &reporting.Standing{StandingGranted: *granted, StandingTerms: vote.Standing}
		a.byStanding[granted.ID] = row
	}
}

// stateStarted is that of an outside effect whose outcome no record gives.
const stateStarted = "started"

func noteRun(s *step, row *reporting.Row) {
	switch recoverable := s.ActionDetail.Recoverable; {
	case s.approval != nil:
		row.ApprovedBy, row.State = s.tally.Approvals, string(lifecycle.ProposalExecuted)
		if s.RecordPhase == records.PhasePre && !policy.IsHost(s.tool()) {
			row.State = stateStarted
		}
	case row.State != stateStarted:
	case s.ActionType == records.TypeToolResponse:
		row.State = string(lifecycle.ProposalExecuted)
	case s.ActionType == records.TypeError && recoverable != nil && *recoverable:
		row.State = string(lifecycle.ProposalFailed)
	}
}

func (a *actions) notePayment(s *step) error {
	payment, _ := evidence[authority.Payment](s)
	if payment == nil {
		return nil
	}
	row := a.byPayment[payment.ID]
	if row == nil {
		// Naming a proposal is not enough: the payment must have run under it, or wait for it.
		if s.approval != nil {
			row = a.byProposal[s.approval.ID]
		} else if payment.State == lifecycle.PaymentAwaitingCosign {
			row = a.byProposal[payment.ProposalID]
		}
		if row == nil || row.Payment != nil {
			row = a.add(s, reporting.ByPolicy)
		}
		row.Payment, a.byPayment[payment.ID] = &reporting.Payment{ID: payment.ID}, row
	}
	row.Payment.State = string(payment.State)
	if payment.State == lifecycle.PaymentSettled {
		row.Payment.PaidAt = s.at
	}
	facts, err := s.facts()
	if s.Signed != nil && err == nil {
		facts.Payment = new(policy.PaymentFacts)
		*facts.Payment, err = authority.ReadPaymentTerms([]byte(s.Signed.Refers))
	}
	if known, p := facts.Payment, row.Payment; known != nil {
		p.Amount, p.Currency = known.Amount, known.Currency
		if purpose := known.Purpose; purpose.PayeeDigest != "" {
			p.Payee, p.Memo, p.SourceRef = purpose.Payee, purpose.Memo, purpose.SourceRef
		}
	}
	return err
}

func (*actions) finish(*Report) error { return nil }

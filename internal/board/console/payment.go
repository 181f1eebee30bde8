package console

import (
	"cmp"
	"errors"
	"html/template"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func init() {
	register(kind[payments.Payment]{
		Table: &payments.Payments, Name: "payment", Plural: "payments", Icon: "money", Section: "company",
		Owner: bySeat("Paid by"), Parent: byItem("Budget", &payments.Budgets, func(b *payments.Budget) string { return b.Name }),
		Entry: (*visit).paymentEntry, Page: (*visit).showPayment, Waiting: (*visit).waitingPayments,
	})
}

func (v *visit) paymentEntry(p *payments.Payment) (e entry, err error) {
	e = entry{ID: p.ID, Headline: headline(p.Headline()), By: v.name(p.Payer), Claim: p.Memo, At: cmp.Or(p.ClosedAt, p.CreatedAt), Status: stateOf(p.State)}
	switch p.State {
	case lifecycle.PaymentHeld:
		e.Status = e.Status.but(held, "Held until delivery")
	case lifecycle.PaymentObjectionWindow, lifecycle.PaymentSending:
		e.Status, err = v.unlessHeld(e.Status, p.Payer)
	}
	if p.State == lifecycle.PaymentObjectionWindow && e.Status.Outcome == "" {
		e.Deadline, e.Ends = p.WindowEndsAt, "Goes ahead"
		if !v.Now.Before(p.WindowEndsAt) {
			e.Ends = "Fell due"
		}
	}
	return e, err
}

func (v *visit) waitingPayments(in *inbox) error {
	signed, err := mostUrgent(v, in, &payments.Payments, lifecycle.PaymentObjectionWindow, func(p *payments.Payment) (time.Time, error) {
		return p.WindowEndsAt, nil
	})
	if err != nil {
		return err
	}
	unknown, err := oldest(v, in, &payments.Payments, lifecycle.PaymentUnknown)
	for _, p := range slices.Concat(signed, unknown) {
		e, err := v.paymentEntry(p)
		if err != nil {
			return err
		}
		e.Icon, e.Need = "money", "May object"
		if p.State == lifecycle.PaymentUnknown {
			e.Icon, e.Need = "unknown", "Find out"
		}
		in.Mine = append(in.Mine, e)
	}
	return err
}

// paymentFacts words what a member signs about a payment.
func paymentFacts(terms *payments.PaymentTerms) ([]fact, error) {
	var it item
	var err error
	it.fact("Amount", "<b>"+sentence("%s %s", terms.Amount, terms.Currency)+"</b>")
	if terms.Payee != nil {
		it.fact("Payee", "<q>"+line(terms.Payee.Name)+"</q>")
		err = it.data("Payee’s details", terms.Payee.Details)
	}
	if terms.Memo != "" {
		it.fact("Agent’s memo", "<q>"+line(terms.Memo)+"</q>")
	}
	if terms.Rail == (rail.Books{}).Name() {
		it.fact("Paid through", "The books only, so no real money moves")
	} else if terms.Rail != "" {
		it.fact("Paid through", sentence("The payment system (%s)", terms.Rail))
	}
	it.fact("Budget", link(terms.BudgetID, sentence("%s", govern.Quoted(terms.BudgetName))))
	return it.Facts, err
}

func (v *visit) showPayment(p *payments.Payment, it *item) (err error) {
	if it.Facts, err = paymentFacts(&p.PaymentTerms); err != nil {
		return err
	}
	it.fact("Asked by", v.name(p.Payer)+", "+when(p.CreatedAt))
	if p.Class != nil { // it has been executed
		it.Provable = true
		it.fact("Class", line(count(*p.Class)))
	}
	it.fact("Reference", line(p.ExternalRef))
	it.Template, it.related = "payment", []string{p.ProposalID}
	if p.Escrow != nil {
		it.related = append(it.related, p.Escrow.ID)
		err = v.addLink(it, "Pays for", p.Escrow.ID)
	}
	if p.ProposalID != "" {
		it.fact("Signatures", link(p.ProposalID, "See the proposal"))
	}
	if err := errors.Join(err, v.addLink(it, "Payee today", p.CounterpartyID)); err != nil {
		return err
	}
	if p.ProposalID != "" && !p.ExecutedAt.IsZero() || p.Attempts > 0 { // a small payment in the books needs no workflow
		it.workflow = payments.PaymentWorkflow
	}
	it.Note = v.paymentNote(p, it.Status)
	switch {
	case p.State == lifecycle.PaymentUnknown:
		it.Section, it.Actions = "inbox", resolveActions(p.ID)
	case p.Stoppable():
		it.Section, it.Actions = "inbox", []action{objectAction(p.ID)}
	}
	if p.ClosedAt.IsZero() {
		it.Detail, err = v.paymentShift(p.PaymentTerms, true)
	}
	return err
}

func (v *visit) paymentNote(p *payments.Payment, s status) template.HTML {
	switch {
	case p.State != lifecycle.PaymentObjectionWindow:
		return line(plainly(p.Note))
	case s.Outcome != "":
		return "It waits until that ends, whatever its objection window says. Until then, any one member can stop it."
	case v.Now.Before(p.WindowEndsAt):
		return "Goes ahead " + when(p.WindowEndsAt) + ". Until then, any one member can stop it."
	}
	return "Its objection window has ended, and it is about to go ahead."
}

// budgetShift is a budget without and with an action.
type budgetShift struct{ Before, After *payments.Balance }

func (v *visit) paymentShift(terms payments.PaymentTerms, reserved bool) (*budgetShift, error) {
	budget, err := payments.Budgets.Get(v.Tx, terms.BudgetID)
	if err != nil {
		return nil, err
	}
	balances, err := payments.Balances(v.Call, budget)
	if err != nil {
		return nil, err
	}
	before := *balances[0]
	if reserved {
		before.Reserved, before.Available = before.Reserved.Sub(terms.Amount), before.Available.Add(terms.Amount)
	}
	after := before
	after.Spent, after.Available = before.Spent.Add(terms.Amount), before.Available.Sub(terms.Amount)
	return &budgetShift{&before, &after}, nil
}

func (v *visit) totalShift(wanted payments.Budget) (*budgetShift, error) {
	budget, err := payments.BudgetNamed(v.Tx, wanted.Name)
	if err != nil {
		return nil, err
	}
	if budget == nil {
		budget = &payments.Budget{Name: wanted.Name, Currency: wanted.Currency}
	}
	wanted.ID = budget.ID
	balances, err := payments.Balances(v.Call, budget, &wanted)
	if err != nil {
		return nil, err
	}
	return &budgetShift{balances[0], balances[1]}, nil
}

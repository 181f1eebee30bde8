package console

import (
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func (v *visit) waitingPayments(in *inbox) error {
	signed, err := mostUrgent(v, in, &payments.Payments, lifecycle.PaymentObjectionWindow, func(p *payments.Payment) (time.Time, error) {
		return p.WindowEndsAt, nil
	})
	if err != nil {
		return err
	}
	unknown, err := oldest(v, in, &payments.Payments, lifecycle.PaymentUnknown)
	for _, p := range slices.Concat(signed, unknown) {
		e := entry{ID: p.ID, Icon: "unknown", Need: "Find out", Headline: headline(p.Headline()), By: who(p.Payer), Claim: p.Memo}
		if p.State == lifecycle.PaymentObjectionWindow {
			e.Icon, e.Need, e.Deadline, e.Ends = "money", "May object", p.WindowEndsAt, "Goes ahead"
		}
		in.Mine = append(in.Mine, e)
	}
	return err
}

type paymentView struct {
	*payments.Payment
	Shift *budgetShift
}

func (v *visit) showPayment(it *item) error {
	p, err := payments.Payments.Get(v.Tx, it.ID)
	if err != nil {
		return err
	}
	shown := paymentView{Payment: p}
	if p.ClosedAt.IsZero() {
		if shown.Shift, err = v.paymentShift(p.PaymentTerms, true); err != nil {
			return err
		}
	}
	it.Template, it.Headline, it.Detail, it.related = "payment", headline(p.Headline()), shown, []string{p.ProposalID}
	if p.ProposalID != "" && !p.ExecutedAt.IsZero() || p.Attempts > 0 { // a small payment in the books needs no workflow
		it.workflow = payments.PaymentWorkflow
	}
	switch {
	case p.State == lifecycle.PaymentUnknown:
		it.Section, it.Actions = "inbox", resolveActions(p.ID)
	case p.Stoppable():
		it.Section, it.Actions = "inbox", []action{objectAction(p.ID)}
	}
	return nil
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

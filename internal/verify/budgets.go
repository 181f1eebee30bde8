package verify

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// charge is a sub-agent's open payment, which counts against its budget and those above it.
type charge struct {
	payer  *portal
	amount money.Amount
	held   bool
}

// followSpending adds up what each sub-agent has paid, where the export has the amounts.
func (r *portals) followSpending(s *step) error {
	payment, err := evidence[authority.Payment](s)
	if payment == nil {
		return err
	}
	facts, err := s.facts()
	if err != nil {
		return err
	}
	known, state := r.charges[payment.ID], payment.State
	if known == nil {
		if s.agent.Delegation == "" || !s.ran() || cosigns(s, payment) {
			return nil
		}
		if facts.Payment == nil {
			r.uncharged++
			return nil
		}
		known = &charge{payer: r.find(s.agent)}
		known.set(facts.Payment.Amount)
		r.charges[payment.ID] = known
		r.charged++
		if err := known.checkBudgets(facts.Payment.Currency); err != nil {
			return err
		}
	}
	switch {
	case state == lifecycle.PaymentHeld:
		known.held = true
	case known.held && facts.Payment != nil:
		known.held = false
		known.set(facts.Payment.Amount)
	// Release 1 did not record what a hire settled for.
	case known.held, lifecycle.Payment.IsFinal(state) && state != lifecycle.PaymentSettled:
		known.set(money.Amount{})
	}
	if lifecycle.Payment.IsFinal(state) {
		delete(r.charges, payment.ID)
	}
	return nil
}

func (c *charge) set(amount money.Amount) {
	for p := c.payer; p != nil && p.parent != nil; p = p.parent {
		p.spent = p.spent.Sub(c.amount).Add(amount)
	}
	c.amount = amount
}

func (c *charge) checkBudgets(currency string) error {
	for p := c.payer; p != nil && p.parent != nil; p = p.parent {
		if budget := p.grant.Scope.Budget; budget != nil && (budget.Currency != currency || p.spent.Cmp(budget.Amount) > 0) {
			return fmt.Errorf("it takes what %s and its sub-agents paid to %s %.32q, beyond its budget of %s %.32q",
				p.Agent, p.spent, currency, budget.Amount, budget.Currency)
		}
	}
	return nil
}

package verify

import (
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// A payment counts towards its seat's ceilings for a day from its decision, which
// its record may follow by a little.
const spendingWindow = 24*time.Hour - time.Minute

func init() {
	register(func(l *ledger) rule {
		return &spending{ledger: l, byID: map[string]*spend{}, sums: map[spendKey]*policy.Ceilings{}}
	})
}

// spending adds up each seat's day again, where the export has the amounts. The
// sums among a payment's facts come from the server, which could otherwise pass
// any number of small payments without a signature.
type spending struct {
	*ledger
	day     []*spend // oldest first
	byID    map[string]*spend
	sums    map[spendKey]*policy.Ceilings
	counted int64
}

type spendKey struct{ seat, currency string }

type spend struct {
	id     string
	at     time.Time
	sums   []money.Amount // those that it is part of
	amount money.Amount
	// held marks a hire, which may settle for less.
	held bool
}

func (r *spending) check(s *step) error {
	payment, err := evidence[authority.Payment](s)
	if err != nil || payment == nil {
		return err
	}
	for len(r.day) > 0 && s.at.Sub(r.day[0].at) >= spendingWindow {
		r.day[0].removeFromSums()
		delete(r.byID, r.day[0].id)
		r.day = r.day[1:]
	}
	known := r.byID[payment.ID]
	switch state := payment.State; {
	case known == nil && s.ran() && s.Facts != nil && !cosigns(s, payment):
		return r.add(s, payment)
	case known == nil:
	case state == lifecycle.PaymentHeld:
		known.held = true
	case known.held && s.Facts != nil:
		return known.settle(s)
	// Release 1 did not record what a hire settled for.
	case known.held, lifecycle.Payment.IsFinal(state) && state != lifecycle.PaymentSettled:
		known.removeFromSums()
	}
	return nil
}

// settle leaves only what a hire was paid in its sums.
func (p *spend) settle(s *step) error {
	facts, err := s.facts()
	if err != nil || facts.Payment == nil {
		return err
	}
	for i := range p.sums {
		p.sums[i] = p.sums[i].Sub(p.amount).Add(facts.Payment.Amount)
	}
	p.amount, p.held = facts.Payment.Amount, false
	return nil
}

// cosigns reports whether the record signs a payment that may have been executed, and counted, days before.
func cosigns(s *step, payment *authority.Payment) bool {
	return s.approval != nil && s.approval.Class == 1 && payment.State == lifecycle.PaymentObjectionWindow
}

func (r *spending) add(s *step, payment *authority.Payment) error {
	facts, err := s.facts()
	if err != nil || facts.Payment == nil {
		return err
	}
	verdict, err := r.policy.Classify(s.tool(), facts)
	if err != nil {
		return err
	}
	amount, key := facts.Payment.Amount, spendKey{s.agent.Name, facts.Payment.Currency}
	if amount.Sign() <= 0 {
		return fmt.Errorf("it pays %s, which is no amount", amount)
	}
	if r.sums[key] == nil {
		r.sums[key] = new(policy.Ceilings)
	}
	ceilings := r.policy.Payments.Limits[key.currency]
	fresh := &spend{id: payment.ID, at: s.at, amount: amount, held: payment.State == lifecycle.PaymentHeld}
	fresh.sums = r.sums[key][min(verdict.Class, len(ceilings)):]
	for i := range fresh.sums {
		fresh.sums[i] = fresh.sums[i].Add(amount)
	}
	r.day, r.byID[payment.ID] = append(r.day, fresh), fresh
	r.counted++
	if len(fresh.sums) > 0 && fresh.sums[0].Cmp(ceilings[verdict.Class]) > 0 {
		return fmt.Errorf("it takes what %s paid in 24 hours to %s %s, above the Class %d ceiling of %s",
			key.seat, fresh.sums[0], key.currency, verdict.Class, ceilings[verdict.Class])
	}
	return nil
}

func (p *spend) removeFromSums() {
	for i := range p.sums {
		p.sums[i] = p.sums[i].Sub(p.amount)
	}
	p.sums = nil
}

func (r *spending) finish(report *Report) error {
	if r.counted > 0 {
		report.checked("each seat's 24-hour sums over %s, added up again and within their ceilings", count(r.counted, "payment"))
		report.trusted("that the payment system was given the amount and the payee in a payment's facts")
	}
	return nil
}

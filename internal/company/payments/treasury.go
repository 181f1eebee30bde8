package payments

import (
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/outbox/notice"
)

// spendingWindow is how long a payment counts towards its seat's ceilings.
const spendingWindow = 24 * time.Hour

// Treasury is the one way that money leaves a budget. Set its fields before the first call.
//
// A payment is reserved (Reserve), then passes the money boundary (Examine and
// Execute, from the two halves of one tool), and ends settled or released. With an
// Escrow it stops as held before the money moves, for its owner to Settle or Release.
// At Class 1 it waits for a co-signature: see cosign.go.
type Treasury struct {
	Engine *govern.Engine
	Rail   rail.Rail
	// RetryDelays are the waits between a rail's attempts, of which there is one more.
	RetryDelays []time.Duration
	// Allowances returns the further limits on what the caller reserves,
	// such as the budgets of a sub-agent and its ancestors. It may refuse.
	Allowances func(c *govern.Call, currency string) ([]Allowance, error)
}

// Allowance is a counter that a reservation is added to, and taken off again if
// the money never moves.
type Allowance struct {
	// Name words it for a refusal, such as `budget "Hosting"`.
	Name    string
	Counter string
	Limit   money.Amount
}

// Draft returns a payment of the caller's that has yet to be reserved. Its budget
// may be given by name.
func Draft(c *govern.Call, terms PaymentTerms) (*Payment, error) {
	budget, err := govern.GetNamed(c, &Budgets, terms.BudgetID, "budget_list")
	switch {
	case err != nil:
		return nil, err
	case terms.Amount.Sign() <= 0:
		return nil, govern.Refuse(govern.Invalid, "amount: must be more than zero")
	case terms.Currency != budget.Currency:
		return nil, govern.Refuse(govern.Invalid, "currency: budget %q is in %s, not %s", budget.Name, budget.Currency, terms.Currency)
	}
	terms.BudgetID, terms.BudgetName = budget.ID, budget.Name
	return &Payment{
		PaymentView: PaymentView{ID: store.NewID(), State: lifecycle.PaymentCreated, PaymentTerms: terms, CreatedAt: c.Now},
		Payer:       c.Caller(),
	}, nil
}

// Reserve stages a drafted payment, and draws its amount on its budget and on
// every allowance of the caller, all in the call's one transaction.
func (t *Treasury) Reserve(c *govern.Call, p *Payment) error {
	budget, err := Budgets.Get(c.Tx, p.BudgetID)
	if err != nil {
		return err
	}
	allowances, err := t.Allowances(c, p.Currency)
	if err != nil {
		return err
	}
	account, ends := budget.account(c)
	own := Allowance{fmt.Sprintf("budget %q", budget.Name), drawnCounter(account), budget.Amount}
	if !ends.IsZero() {
		own.Name += ", which renews at " + ends.Format(time.RFC3339) + ","
		// The whole is counted too, for the day that the budget stops renewing.
		c.AddUnread(ledger.Add{Key: drawnCounter(budget.ID), Delta: p.Amount})
		p.Drawn, p.Period = append(p.Drawn, drawnCounter(budget.ID)), account
	}
	for _, allowance := range append(allowances, own) {
		drawn, err := c.Counters(allowance.Counter)
		if err != nil {
			return err
		}
		if fits, err := c.Add(ledger.Add{Key: allowance.Counter, Delta: p.Amount, Max: &allowance.Limit}); err != nil {
			return err
		} else if !fits {
			return govern.Refuse(govern.BudgetExceeded, "%s has %s %s left, and this needs %s",
				allowance.Name, allowance.Limit.Sub(drawn[0]), p.Currency, p.Amount).
				WithHint("budget_list shows what is left. payment_intent_cancel frees a reservation, and budget_set asks the board for more.")
		}
		p.Drawn = append(p.Drawn, allowance.Counter)
	}
	return Payments.Insert(c.Tx, p)
}

// WindowCounters name what a seat paid in a day at each class that has a ceiling, or below it.
func WindowCounters(seat, currency string) (keys []string) {
	for class := range len(policy.Ceilings{}) {
		keys = append(keys, fmt.Sprintf("paid:%s:%s:%d", seat, currency, class))
	}
	return keys
}

// aboveCeilingsCounter names the rest of what it paid.
func aboveCeilingsCounter(seat, currency string) string {
	return fmt.Sprintf("paid:%s:%s:above", seat, currency)
}

// Examine gives the call the payment's facts, and its terms for the board to sign.
// It freezes the payee: a counterparty's present details or, with none, p.Payee.
func (t *Treasury) Examine(c *govern.Call, p *Payment) error {
	if p.State != lifecycle.PaymentCreated {
		return p.refuseInState("executed")
	}
	if err := t.freeze(c, p); err != nil {
		return err
	}
	return p.present(c)
}

func (p *Payment) present(c *govern.Call) error {
	if err := c.SetSignedContext(p.PaymentTerms); err != nil {
		return err
	}
	signed, err := authority.ReadPaymentTerms(c.SignedContext)
	p.Facts.Purpose = signed.Purpose
	c.Facts.Payment = p.Facts
	return err
}

func (t *Treasury) freeze(c *govern.Call, p *Payment) error {
	window := append(WindowCounters(c.Caller().Name, p.Currency), aboveCeilingsCounter(c.Caller().Name, p.Currency))
	if err := c.PrefetchCounters(window, p.CounterpartyID); err != nil {
		return err
	}
	spent, err := c.Counters(window...)
	if err != nil {
		return err
	}
	p.Rail, p.Facts = t.Rail.Name(), &policy.PaymentFacts{Amount: p.Amount, Currency: p.Currency, Spent: policy.Ceilings(spent), SpentAbove: spent[len(spent)-1]}
	if p.CounterpartyID == "" {
		return nil
	}
	party, err := Counterparties.Get(c.Tx, p.CounterpartyID)
	if err != nil {
		return err
	}
	trusted, err := party.isTrusted(c.Tx)
	p.Payee, p.Facts.NewPayee = &party.Payee, !trusted
	return err
}

// Execute takes a reserved and examined payment as far as the call's class and
// approval allow. Above Class 0, only a signed proposal opens the objection window.
func (t *Treasury) Execute(c *govern.Call, p *Payment) error {
	p.Payer, p.Who, p.Class, p.ExecutedAt = c.Caller(), c.Who(), new(c.Class), c.Now
	if err := p.countTowardsCeilings(c); err != nil {
		return err
	}
	switch {
	case c.Approval != nil:
		return p.openWindow(c)
	case c.Class == 0:
		return t.clear(c, p)
	case c.DryRun:
		return nil
	}
	return p.requestCosignature(c)
}

func (p *Payment) openWindow(c *govern.Call) error {
	p.ProposalID, p.WindowEndsAt = c.Approval.Terms.ID, c.Now.Add(c.Policy.Payments.ObjectionWindow.Std())
	return errors.Join(
		p.tellBoard(c, notice.ObjectionWindow, "is signed, and goes ahead at "+p.WindowEndsAt.UTC().Format(time.RFC3339)+" unless a member objects"),
		p.moveTo(c, lifecycle.PaymentObjectionWindow, "Co-signed. It goes ahead at window_ends_at, unless a board member objects."),
	)
}

// countTowardsCeilings adds the payment to its seat's sums, and has the commit check
// that it still fits the ceiling that gave it its class. It counts at the computed
// class: asking for a higher one must not hide it from the lower sums.
func (p *Payment) countTowardsCeilings(c *govern.Call) error {
	computed, err := c.Policy.Classify(c.Name, c.Facts)
	if err != nil {
		return err
	}
	ceilings := c.Policy.Payments.Limits[p.Currency]
	keys := []string{aboveCeilingsCounter(c.Caller().Name, p.Currency)}
	if computed.Class < len(ceilings) {
		keys = WindowCounters(c.Caller().Name, p.Currency)[computed.Class:]
	}
	for i, key := range keys {
		add := ledger.Add{Key: key, Delta: p.Amount, EntryID: p.ID, LapsesAt: p.ExecutedAt.Add(spendingWindow)}
		if i == 0 && computed.Class < len(ceilings) {
			add.Max = &ceilings[computed.Class]
		}
		if fits, err := c.Add(add); err != nil {
			return err
		} else if !fits {
			return fmt.Errorf("payment %s does not fit the ceiling of its own class", p.ID)
		}
		p.Window = append(p.Window, key)
	}
	return nil
}

// clear lets go of a payment that has passed the money boundary.
func (t *Treasury) clear(c *govern.Call, p *Payment) error {
	if p.Escrow != nil {
		return p.moveTo(c, lifecycle.PaymentHeld, "Reserved until the work that it pays for is delivered.")
	}
	return t.send(c, p)
}

// Settle pays out a held payment, for at most its amount, and frees the rest.
// With a rail other than the books, or in a pause, the payment's workflow finishes it.
func (t *Treasury) Settle(c *govern.Call, p *Payment, amount money.Amount) error {
	switch {
	case p.State != lifecycle.PaymentHeld:
		return p.refuseInState("settled")
	case amount.Sign() <= 0 || amount.Cmp(p.Amount) > 0:
		return govern.Refuse(govern.Invalid, "payment %s can settle for more than zero and at most %s, not %s", p.ID, p.Amount, amount)
	}
	if err := p.shrinkTo(c, amount); err != nil {
		return err
	}
	p.Amount = amount
	// The verifier holds these against the cap.
	if err := c.KeepFacts(policy.Facts{Payment: &policy.PaymentFacts{Amount: amount, Currency: p.Currency, Purpose: p.Facts.Purpose}}); err != nil {
		return err
	}
	return t.send(c, p)
}

// shrinkTo leaves only that much of the payment in its counters.
func (p *Payment) shrinkTo(c *govern.Call, amount money.Amount) error {
	freed := amount.Sub(p.Amount)
	if freed.IsZero() {
		return nil
	}
	// The window's sums get an opposite entry that lapses with the first. An
	// amount can only shrink, so what it shrinks to names the entry.
	var adds []ledger.Add
	for _, key := range p.Drawn {
		adds = append(adds, ledger.Add{Key: key, Delta: freed})
	}
	for _, key := range p.Window {
		adds = append(adds, ledger.Add{Key: key, Delta: freed, EntryID: p.ID + ":" + amount.String(), LapsesAt: p.ExecutedAt.Add(spendingWindow)})
	}
	for _, add := range adds {
		if _, err := c.Add(add); err != nil {
			return err
		}
	}
	return nil
}

// Release cancels a payment that no rail has been given, and frees its reservation.
func (t *Treasury) Release(c *govern.Call, p *Payment, why string) error {
	return t.stop(c, p, lifecycle.PaymentCancelled, why)
}

func (t *Treasury) stop(c *govern.Call, p *Payment, state lifecycle.PaymentState, why string) error {
	if !p.Stoppable() {
		return p.refuseInState("stopped")
	}
	awaiting := p.State == lifecycle.PaymentAwaitingCosign
	if err := p.closeUnpaid(c, state, why); err != nil || !awaiting {
		return err
	}
	return p.withdrawRequest(c)
}

func (p *Payment) closeUnpaid(c *govern.Call, state lifecycle.PaymentState, why string) error {
	if err := p.shrinkTo(c, money.Amount{}); err != nil {
		return err
	}
	return p.moveTo(c, state, why)
}

func (p *Payment) closePaid(c *govern.Call, note string) error {
	if _, err := c.Add(ledger.Add{Key: spentCounter(p.BudgetID), Delta: p.Amount}); err != nil {
		return err
	}
	if p.Period != "" {
		c.AddUnread(ledger.Add{Key: spentCounter(p.Period), Delta: p.Amount})
	}
	return p.moveTo(c, lifecycle.PaymentSettled, note)
}

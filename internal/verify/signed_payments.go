package verify

import (
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

func init() { register(newSignedPayments) }

// signedPayments holds each payment's facts against what members signed: its amount,
// its payee, a hire's cap, and whether a payee that needed no signature had ever had one.
type signedPayments struct {
	*ledger
	open map[string]*owed
	// trusted holds the digest of each payee that a signed payment has gone ahead to.
	trusted map[string]bool

	compared, undisclosed, withinCap, unpriced, known int64
}

type owed struct {
	policy.PaymentFacts
	signed, held bool
}

func newSignedPayments(l *ledger) rule {
	return &signedPayments{ledger: l, open: map[string]*owed{}, trusted: map[string]bool{}}
}

func (r *signedPayments) check(s *step) error {
	payment, err := evidence[authority.Payment](s)
	if payment == nil {
		return err
	}
	facts, err := s.facts()
	if err != nil {
		return err
	}
	p := r.open[payment.ID]
	if p == nil && s.Signed != nil && facts.Payment == nil {
		err = errors.New("the facts are missing beside what members signed")
	} else if p == nil && facts.Payment != nil {
		p = &owed{PaymentFacts: *facts.Payment}
		r.open[payment.ID] = p
		err = r.checkKnownPayee(s, p)
	} else if p != nil && facts.Payment != nil {
		err = r.checkLaterFacts(p, facts.Payment)
	}
	if err == nil {
		err = r.follow(s, p, payment.State, facts.Payment != nil)
	}
	if err != nil {
		return fmt.Errorf("it moves payment %.40q, but %w", payment.ID, err)
	}
	if lifecycle.Payment.IsFinal(payment.State) {
		delete(r.open, payment.ID)
	}
	return nil
}

func (r *signedPayments) checkKnownPayee(s *step, p *owed) error {
	// A hire has a certified card in place of a history, and a proof holds no other payment.
	if p.NewPayee || p.Purpose.PayeeDigest == "" || s.tool() == hireTool || r.undisclosed > 0 || r.partial {
		return nil
	}
	if !r.trusted[p.Purpose.PayeeDigest] {
		return errors.New("its payee passes for known, and no signed payment had gone to those details")
	}
	r.known++
	return nil
}

func (r *signedPayments) follow(s *step, p *owed, state lifecycle.PaymentState, hasFacts bool) error {
	switch {
	case state == lifecycle.PaymentObjectionWindow && (p == nil || s.Signed == nil):
		r.undisclosed++
	case p == nil, state != lifecycle.PaymentSettled && lifecycle.Payment.IsFinal(state):
	case state == lifecycle.PaymentObjectionWindow:
		return r.compare(p, s)
	case state == lifecycle.PaymentHeld:
		p.held = true
	case p.held && hasFacts:
		p.held = false
		r.withinCap++
	case p.held:
		p.held = false
		r.unpriced++
	case p.signed:
		r.trusted[p.Purpose.PayeeDigest] = true
	}
	return nil
}

func (r *signedPayments) compare(p *owed, s *step) error {
	signed, err := authority.ReadPaymentTerms([]byte(s.Signed.Refers))
	switch {
	case err != nil:
		return fmt.Errorf("what members signed is no payment: %w", err)
	case signed.Amount.Cmp(p.Amount) != 0 || signed.Currency != p.Currency:
		return fmt.Errorf("members signed for %s %.32q, not %s %.32q", signed.Amount, signed.Currency, p.Amount, p.Currency)
	case p.Purpose != policy.PaymentPurpose{} && p.Purpose != signed.Purpose:
		return errors.New("members signed for another payee or purpose")
	}
	p.Purpose, p.signed = signed.Purpose, true
	r.compared++
	return nil
}

// checkLaterFacts lets a hire settle for less than its cap, and nothing else change.
func (r *signedPayments) checkLaterFacts(p *owed, now *policy.PaymentFacts) error {
	switch change := now.Amount.Cmp(p.Amount); {
	case p.held && (now.Amount.Sign() <= 0 || change > 0 || now.Currency != p.Currency):
		return fmt.Errorf("it pays %s %.32q for a hire whose cap is %s %.32q", now.Amount, now.Currency, p.Amount, p.Currency)
	case !p.held && (change != 0 || now.Currency != p.Currency):
		return errors.New("its facts are for another amount than before")
	case now.Purpose.PayeeDigest != "" && p.Purpose.PayeeDigest != "" && now.Purpose != p.Purpose:
		return errors.New("its facts are for another payee or purpose than before")
	}
	p.Amount = now.Amount
	if now.Purpose.PayeeDigest != "" {
		p.Purpose = now.Purpose
	}
	return nil
}

func (r *signedPayments) finish(report *Report) error {
	if r.compared > 0 {
		report.checked("the amount and payee of %s, against what members signed", count(r.compared, "payment"))
	}
	if r.known > 0 {
		report.checked("%s to a known payee: a signed one had gone to those very details", count(r.known, "payment"))
	}
	if r.withinCap > 0 {
		report.checked("%s: paid no more than the cap", count(r.withinCap, "hire"))
	}
	if r.undisclosed > 0 {
		report.notChecked("the amount and payee that members signed for %s, and whether later payees were new: export with --with-facts", count(r.undisclosed, "payment"))
	}
	if r.unpriced > 0 {
		report.notChecked("that %s stayed within the cap: no amount is beside the record, as release 1 kept none", count(r.unpriced, "paid hire"))
	}
	return nil
}

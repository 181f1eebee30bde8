package verify

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// A record's time can be this much later, or earlier, than its decision's.
const (
	decisionAge  = 30 * time.Second
	decisionLead = time.Second
)

func init() { register(newPayments) }

func newPayments(l *ledger) rule { return &payments{ledger: l, open: map[string]*payment{}} }

// payments follows each payment from its execution to its end. Above Class 0 it
// must be signed, and wait out the objection window, before it goes anywhere.
type payments struct {
	*ledger
	open             map[string]*payment
	executed, signed int64
}

type payment struct {
	authority.Payment // as last recorded
	class             int
	facts             *policy.PaymentFacts // nil if the export lacks them
}

func (r *payments) check(s *step) error {
	next, err := evidence[authority.Payment](s)
	executes := s.ran() && policy.MovesMoney(s.tool())
	switch {
	case err != nil:
		return err
	case next == nil && executes:
		return fmt.Errorf("%s ran without naming its payment", s.tool())
	case next == nil:
		return nil
	}
	facts, err := s.facts()
	if err != nil {
		return err
	}
	p := r.open[next.ID]
	if p == nil {
		if !executes {
			return fmt.Errorf("it moves payment %.40q, which was never executed or has ended", next.ID)
		}
		p = &payment{State: lifecycle.PaymentCreated, class: s.class(), facts: facts.Payment}
		r.open[next.ID] = p
		r.executed++
	}
	if err := r.allow(s, p, next, facts.Payment); err != nil {
		return fmt.Errorf("it takes payment %.40q from %s to %.20s, but %w", next.ID, p.State, next.State, err)
	}
	p.Payment = *next
	if lifecycle.Payment.IsFinal(next.State) {
		delete(r.open, next.ID)
	}
	return nil
}

func (r *payments) allow(s *step, p *payment, next *authority.Payment, facts *policy.PaymentFacts) error {
	switch paid := next.State == lifecycle.PaymentSettled; {
	case p.State == lifecycle.PaymentUnknown && lifecycle.Payment.IsFinal(next.State):
		return checkResolution(s, next.ID, paid)
	case lifecycle.Payment.IsFinal(next.State) && !paid:
		return nil // stopping needs no authority
	case !lifecycle.Payment.Allows(string(p.State), string(next.State)):
		return errors.New("a payment cannot go that way")
	case next.State == lifecycle.PaymentObjectionWindow:
		return r.checkSignature(s, p, next, facts)
	case next.State == lifecycle.PaymentAwaitingCosign || next.State == lifecycle.PaymentUnknown:
		return nil
	case p.State == lifecycle.PaymentCreated && p.class > 0:
		return fmt.Errorf("it is Class %d, and needs a signature and an objection window first", p.class)
	case p.State == lifecycle.PaymentObjectionWindow && s.at.Add(decisionLead).Before(p.WindowEndsAt):
		return errors.New("its objection window had not ended")
	case r.paused && (p.State == lifecycle.PaymentObjectionWindow || paid && p.State != lifecycle.PaymentSending):
		return errors.New("the company was paused")
	}
	return nil
}

func (r *payments) checkSignature(s *step, p *payment, next *authority.Payment, facts *policy.PaymentFacts) error {
	switch window := r.policy.Payments.ObjectionWindow.Std(); {
	case s.approval == nil || !policy.MovesMoney(s.approval.Tool):
		return errors.New("no member signed it")
	case p.State == lifecycle.PaymentAwaitingCosign && s.approval.ID != p.ProposalID:
		return errors.New("the signature is for another payment")
	case facts != nil && p.facts != nil && (facts.Amount.Cmp(p.facts.Amount) != 0 || facts.Currency != p.facts.Currency):
		return errors.New("the signature is for another amount")
	case next.WindowEndsAt.Add(decisionAge).Before(s.at.Add(window)):
		return errors.New("its objection window is shorter than the policy's")
	}
	r.signed++
	return nil
}

func checkResolution(s *step, id string, paid bool) error {
	outcome := `"failed"`
	if paid {
		outcome = `"done"`
	}
	if s.member == "" || s.request.Action != "resolve" || !strings.EqualFold(s.request.Target, id+` {"outcome":`+outcome+`}`) {
		return errors.New("no member signed that outcome")
	}
	return nil
}

func (r *payments) finish(report *Report) error {
	if r.executed > 0 {
		report.checked("%s: none above Class 0 went ahead without a signature and its objection window (%d signed)", count(r.executed, "payment"), r.signed)
	}
	return nil
}

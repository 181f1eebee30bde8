package verify

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

const hireTool = "gateway_delegate"

func init() {
	register(func(l *ledger) rule {
		return &hires{
			ledger: l, open: map[string]*hire{},
			certified: expiring[authority.Certification]{until: func(c authority.Certification) time.Time { return c.ExpiresAt }},
		}
	})
}

// hires checks that a hire was certified, mandated, sent once and delivered in time before any of its money moved.
type hires struct {
	*ledger
	certified expiring[authority.Certification] // by card
	open      map[string]*hire                  // by payment
	started   int64
	paid      int64
}

type hire struct {
	// payment is the state of the hire's payment, and event the hire's last.
	payment lifecycle.PaymentState
	event   string
	mandate authority.Hire
}

// previousHireEvent gives the event that each one must follow.
var previousHireEvent = map[string]string{
	authority.HireMandate: "", authority.HireDispatch: authority.HireMandate,
	authority.HireDelivery: authority.HireDispatch, authority.HireSettlement: authority.HireDelivery,
}

func (r *hires) check(s *step) error {
	if err := r.checkCertification(s); err != nil {
		return err
	}
	if err := r.checkPayment(s); err != nil {
		return err
	}
	return r.checkEvent(s)
}

func (r *hires) checkCertification(s *step) error {
	certification, err := evidence[authority.Certification](s)
	switch {
	case certification == nil:
		return err
	case !s.ran() || s.tool() != "card_certify":
		return errors.New("it certifies a card, which only card_certify can")
	case s.approval != nil && s.approval.Subject != certification.Subject():
		return errors.New("it certifies other than what the members signed")
	}
	r.certified.put(certification.CardHash, *certification, s.at)
	return nil
}

func (r *hires) checkPayment(s *step) error {
	payment, err := evidence[authority.Payment](s)
	if payment == nil {
		return err
	}
	h := r.open[payment.ID]
	if h == nil && s.ran() && s.tool() == hireTool {
		h = &hire{}
		r.open[payment.ID] = h
		r.started++
	} else if h == nil {
		return nil
	}
	moves := payment.State == lifecycle.PaymentSending || payment.State == lifecycle.PaymentSettled || payment.State == lifecycle.PaymentUnknown
	h.payment = payment.State
	if moves && h.event != authority.HireDelivery {
		return fmt.Errorf("it pays for a hire, as payment %.40q, that has no mandate and delivery", payment.ID)
	}
	return nil
}

func (r *hires) checkEvent(s *step) error {
	event, err := evidence[authority.Hire](s)
	if event == nil {
		return err
	}
	if err := r.allow(s, r.open[event.PaymentID], event); err != nil {
		return fmt.Errorf("it is the %.20s of hire %.40q, but %w", event.Event, event.ID, err)
	}
	switch h := r.open[event.PaymentID]; event.Event {
	case authority.HireMandate:
		h.event, h.mandate = event.Event, *event
	case authority.HireSettlement:
		r.paid++
		fallthrough
	case authority.HireRefusal:
		delete(r.open, event.PaymentID)
	default:
		h.event = event.Event
	}
	return nil
}

func (r *hires) allow(s *step, h *hire, event *authority.Hire) error {
	switch follows, known := previousHireEvent[event.Event]; {
	case h == nil || h.event != "" && h.mandate.ID != event.ID:
		return errors.New("no call of gateway_delegate made that hire, or it has ended")
	case event.Event == authority.HireRefusal:
		if !lifecycle.Payment.IsFinal(h.payment) || h.payment == lifecycle.PaymentSettled {
			return errors.New("its money was not freed")
		}
	case !known || h.event != follows:
		return errors.New("a hire goes from one mandate to one dispatch, one delivery and one settlement")
	case event.Event == authority.HireSettlement:
		if h.payment != lifecycle.PaymentSettled {
			return errors.New("its payment has not settled")
		}
	case event.Event != authority.HireDelivery && h.payment != lifecycle.PaymentHeld:
		return errors.New("its payment has not passed the board")
	case event.Event != authority.HireDelivery && r.paused:
		return errors.New("the company was paused")
	case event.Event == authority.HireMandate:
		return r.checkCertified(s, event)
	case !s.at.Before(h.mandate.ExpiresAt):
		return errors.New("its mandate had expired")
	}
	return nil
}

func (r *hires) checkCertified(s *step, mandate *authority.Hire) error {
	if mandate.Certifier != "" {
		if len(r.policy.Hiring.Certifiers[mandate.Certifier]) == 0 {
			return errors.New("the policy does not trust its certifier")
		}
		return nil
	}
	if own := r.certified.entries[mandate.CardHash]; !s.at.Before(own.ExpiresAt) || !slices.Contains(own.SkillHashes, mandate.SkillHash) {
		return errors.New("the board had not certified that card for that skill")
	}
	return nil
}

func (r *hires) finish(report *Report) error {
	if r.started > 0 {
		report.checked("%s: each of the %d paid had a certified card, a mandate and a delivery in time", count(r.started, "hire"), r.paid)
	}
	return nil
}

package hiring

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

// sendTimeout is long, because an agent may do the whole task before it answers.
const sendTimeout = 5 * time.Minute

// Snapshot is what the workflow knows of a hire.
type Snapshot struct {
	lifecycle.Snapshot[lifecycle.HireState]
	ProposalID string                 `json:"proposal_id,omitempty"`
	PaymentID  string                 `json:"payment_id"`
	Payment    lifecycle.PaymentState `json:"payment,omitempty"`
	// ExpiresAt is set for as long as the hire can expire.
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
	DispatchedAt time.Time `json:"dispatched_at,omitzero"`
	// AnswerBy is when a task that is on its way counts as lost.
	AnswerBy time.Time `json:"answer_by,omitzero"`
	// Held and Forbidden are found out once its payment is held.
	Held      bool `json:"held,omitempty"`
	Forbidden bool `json:"forbidden,omitempty"`

	payment      *payments.Payment
	whyForbidden string
}

// mayGoOn reports whether the hire is in one of these states, with nothing in its way but perhaps a hold.
func (s Snapshot) mayGoOn(states ...lifecycle.HireState) bool {
	return slices.Contains(states, s.State) && s.Payment == lifecycle.PaymentHeld && !s.Reached(s.ExpiresAt) && !s.Forbidden
}

func (o *Office) snapshot(c *govern.Call, h *Hire) (s Snapshot, err error) {
	s = Snapshot{
		Snapshot:   lifecycle.Snapshot[lifecycle.HireState]{State: h.State, Done: !h.open() && !h.TaskOpen, Now: c.Now},
		ProposalID: h.ProposalID, PaymentID: h.PaymentID, DispatchedAt: h.DispatchedAt,
	}
	if !h.open() {
		return s, nil
	}
	if h.State != lifecycle.HireDelivered && !h.ExpiresAt.IsZero() {
		s.ExpiresAt = h.ExpiresAt
		c.Before(h.ExpiresAt)
	}
	if h.State == lifecycle.HireDispatching {
		s.AnswerBy = h.DispatchedAt.Add(sendTimeout)
	}
	if s.payment, err = payments.Payments.Get(c.Tx, h.PaymentID); err != nil {
		return s, err
	}
	s.Payment = s.payment.State
	if s.Payment != lifecycle.PaymentHeld { // the payment wakes the hire when it is held, or has ended
		return s, nil
	}
	s.Held, err = o.checkAllowed(c, h)
	if s.Held {
		c.WakeOnRelease(Workflow, h.ID)
	}
	if refusal := govern.AsRefusal(err); refusal != nil {
		s.Forbidden, s.whyForbidden, err = true, refusal.Reason, nil
	}
	return s, err
}

// checkAllowed refuses a hire whose hirer, certification or host is no longer allowed.
func (o *Office) checkAllowed(c *govern.Call, h *Hire) (held bool, err error) {
	held, err = o.Treasury.MustWait(c, h.Hirer)
	switch {
	case err != nil:
	case h.State == lifecycle.HireMandated && !held:
		_, err = o.stillAllowed(c, h)
	case h.State == lifecycle.HireWorking:
		_, err = listed(c.Policy.Hiring, h.Endpoint.URL)
	}
	return held, err
}

// transition must check for itself, by the snapshot, that it is due.
type transition func(*govern.Call, *Hire, Snapshot) error

func (o *Office) step(ctx context.Context, id, name string, act transition) (Snapshot, error) {
	return govern.Do(ctx, o.Engine, hireAgent, name, func(c *govern.Call) (Snapshot, error) {
		c.InWorkflowOf(id)
		h, err := Hires.Get(c.Tx, id)
		if err != nil {
			return Snapshot{}, err
		}
		c.About(h.ID)
		before, err := o.snapshot(c, h)
		if err != nil {
			return before, err
		}
		if err := act(c, h, before); err != nil || !c.ChangesState() {
			return before, err
		}
		return o.snapshot(c, h)
	})
}

func (o *Office) review(ctx context.Context, id string, act transition) (Snapshot, error) {
	return o.step(ctx, id, "hire_review", act)
}

// Load returns where a hire stands.
func (o *Office) Load(ctx context.Context, id string) (Snapshot, error) {
	return o.review(ctx, id, func(*govern.Call, *Hire, Snapshot) error { return nil })
}

// IssueMandate signs the mandate of a hire whose payment has passed the board.
func (o *Office) IssueMandate(ctx context.Context, id string) (Snapshot, error) {
	return o.review(ctx, id, func(c *govern.Call, h *Hire, s Snapshot) error {
		if !s.mayGoOn(lifecycle.HireAwaitingCosign, lifecycle.HireObjectionWindow) || s.Held {
			return nil
		}
		err := o.issueMandate(c, h)
		if refusal := govern.AsRefusal(err); refusal != nil {
			return o.forbid(c, h, refusal.Reason)
		}
		return err
	})
}

// MarkUnknown gives up on a task that was sent, and that no answer has named in time.
func (o *Office) MarkUnknown(ctx context.Context, id string) (Snapshot, error) {
	return o.review(ctx, id, func(c *govern.Call, h *Hire, s Snapshot) error {
		if !s.Reached(s.AnswerBy) {
			return nil
		}
		return h.markOutcomeUnknown(c)
	})
}

// Settle pays for a delivery.
func (o *Office) Settle(ctx context.Context, id string) (Snapshot, error) {
	return o.review(ctx, id, func(c *govern.Call, h *Hire, s Snapshot) error {
		if !s.mayGoOn(lifecycle.HireDelivered) || s.Held {
			return nil
		}
		if err := o.Treasury.Settle(c, s.payment, h.Price); err != nil || s.payment.State != lifecycle.PaymentSettled {
			return err
		}
		return h.closeWith(c, s.payment)
	})
}

// Close ends a hire as its payment has ended.
func (o *Office) Close(ctx context.Context, id string) (Snapshot, error) {
	return o.review(ctx, id, func(c *govern.Call, h *Hire, s Snapshot) error {
		if !h.open() || !lifecycle.Payment.IsFinal(s.Payment) {
			return nil
		}
		return h.closeWith(c, s.payment)
	})
}

// Expire ends a hire whose time is up.
func (o *Office) Expire(ctx context.Context, id string) (Snapshot, error) {
	return o.review(ctx, id, func(c *govern.Call, h *Hire, s Snapshot) error {
		if !s.Reached(s.ExpiresAt) || lifecycle.Payment.IsFinal(s.Payment) {
			return nil
		}
		return o.giveUp(c, h, lifecycle.HireExpired, "Nothing was delivered in time.")
	})
}

// Stop ends a hire that is no longer allowed.
func (o *Office) Stop(ctx context.Context, id string) (Snapshot, error) {
	return o.review(ctx, id, func(c *govern.Call, h *Hire, s Snapshot) error {
		if !s.Forbidden {
			return nil
		}
		return o.forbid(c, h, s.whyForbidden)
	})
}

func (o *Office) forbid(c *govern.Call, h *Hire, why string) error {
	return o.giveUp(c, h, lifecycle.HireCancelled, "It may not go on: "+why+".")
}

// closeWith ends the hire as its payment has ended.
func (h *Hire) closeWith(c *govern.Call, p *payments.Payment) error {
	if p.State != lifecycle.PaymentSettled {
		return h.closeUnpaid(c, lifecycle.HireState(p.State), p.Note)
	}
	h.Paid, h.ClosedAt = p.Amount, c.Now
	return errors.Join(h.moveTo(c, lifecycle.HireSettled, p.Note), h.receipt(c, authority.Hire{Event: authority.HireSettlement}))
}

// giveUp ends the hire unpaid, and frees its reservation.
func (o *Office) giveUp(c *govern.Call, h *Hire, state lifecycle.HireState, why string) error {
	c.About(h.ID)
	p, err := payments.Payments.Get(c.Tx, h.PaymentID)
	if err == nil && !lifecycle.Payment.IsFinal(p.State) {
		err = o.Treasury.Release(c, p, why)
	}
	if err != nil {
		return err
	}
	return h.closeUnpaid(c, state, why)
}

func (h *Hire) closeUnpaid(c *govern.Call, state lifecycle.HireState, why string) error {
	h.ClosedAt = c.Now
	return errors.Join(h.moveTo(c, state, why), h.receipt(c, authority.Hire{Event: authority.HireRefusal, Reason: string(state)}))
}

// markOutcomeUnknown stages that nobody knows whether the agent has the task, and tells the board.
func (h *Hire) markOutcomeUnknown(c *govern.Call) error {
	return errors.Join(
		h.moveTo(c, lifecycle.HireUnknown, "The agent may have the task, but no answer named it. It is not sent again and cannot be paid. "+
			"Its money stays reserved until it expires, or a board member resolves it as failed."),
		notice.Post(c, notice.Notice{
			Kind: notice.OutcomeUnknown, ItemID: h.ID, Quote: h.Agent,
			Text: "An agent that " + h.Hirer.Name + " hired may or may not have its task. A member can resolve the hire as failed.",
		}))
}

// Resolve is the board.Resolver for hires.
func (o *Office) Resolve(c *govern.Call, id string, done bool) (any, error) {
	h, err := Hires.Get(c.Tx, id)
	switch {
	case err != nil:
		return nil, err
	case h.State != lifecycle.HireUnknown:
		return nil, govern.Refuse(govern.Conflict, "hire %s is %s, not unknown", h.ID, h.State)
	case done:
		return nil, govern.Refuse(govern.Conflict, "a hire is paid only for a delivery that bylaw has seen").
			WithHint("Resolve it as failed. Work that arrived some other way can be paid like any invoice.")
	}
	c.Wake(Workflow, h.ID)
	return &h.View, o.giveUp(c, h, lifecycle.HireFailed, c.Caller().String()+" gave it up.")
}

package hire

import (
	"cmp"
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/notice"
)

const (
	// sendTimeout is long, because an agent may do the whole task before it answers.
	sendTimeout = 5 * time.Minute
	// An agent is asked after a quarter of the time that it has taken so far, within these.
	minPoll = 250 * time.Millisecond
	maxPoll = time.Minute
	// lastCall is how long before the expiry an agent is asked once more.
	lastCall = time.Second
)

// Errand is something that the workflow must ask of the agent.
type Errand string

// The errands.
const (
	Dispatch Errand = "dispatch"
	Follow   Errand = "follow"
	Cancel   Errand = "cancel"
)

// Progress is what the workflow knows of a hire.
type Progress struct {
	govern.Progress
	// Next is to be run at Deadline, or at once if there is none.
	Next Errand `json:"next,omitempty"`
	// Held is set when the hire waits for a pause or a quarantine to end.
	Held bool `json:"held,omitempty"`
}

// Review brings a hire up to date with its payment, the clock and the board.
func (o *Office) Review(ctx context.Context, id string) (Progress, error) {
	return o.step(ctx, id, "hire_review", func(*govern.Call, *Hire, Progress) error { return nil })
}

// step reviews the hire, and then lets act go on from there in the same transaction.
func (o *Office) step(ctx context.Context, id, name string, act func(*govern.Call, *Hire, Progress) error) (Progress, error) {
	return govern.Do(ctx, o.Engine, hireAgent, name, func(c *govern.Call) (Progress, error) {
		h, err := Hires.Get(c.Tx, id)
		if err != nil {
			return Progress{}, err
		}
		c.About(h.ID)
		var held bool
		if h.open() {
			if held, err = o.advance(c, h); err != nil {
				return Progress{}, err
			}
		}
		if held {
			c.WakeOnRelease(Workflow, h.ID)
		}
		progress := h.progress(c, held)
		return progress, act(c, h, progress)
	})
}

func (o *Office) advance(c *govern.Call, h *Hire) (held bool, err error) {
	p, err := company.Payments.Get(c.Tx, h.PaymentID)
	switch {
	case err != nil:
		return false, err
	case authority.PaymentEnded(p.State):
		return false, h.closeWith(c, p)
	case h.State != Delivered && !h.ExpiresAt.IsZero() && !c.Before(h.ExpiresAt):
		return false, o.giveUp(c, h, Expired, "Nothing was delivered in time.")
	case p.State != authority.PaymentHeld: // the payment wakes the hire when it is held, or has ended
		return false, nil
	case h.State == Dispatching && !c.Now.Before(h.DispatchedAt.Add(sendTimeout)):
		return false, h.lose(c)
	}

	held, err = o.Treasury.Holds(c, h.Hirer)
	switch {
	case err != nil || held:
	case h.State == AwaitingCosign || h.State == ObjectionWindow:
		err = o.issueMandate(c, h)
	case h.State == Mandated:
		_, err = o.stillAllowed(c, h)
	case h.State == Delivered:
		if err := o.Treasury.Settle(c, p, h.Price); err != nil || p.State != authority.PaymentSettled {
			return false, err
		}
		return false, h.closeWith(c, p)
	}
	if err == nil && h.State == Working {
		_, err = listed(c.Policy.Hiring, h.Endpoint.URL)
	}
	if refusal := govern.AsRefusal(err); refusal != nil {
		return false, o.giveUp(c, h, Cancelled, "It may not go on: "+refusal.Reason+".")
	}
	return held, err
}

func (h *Hire) progress(c *govern.Call, held bool) Progress {
	progress := Progress{Progress: govern.Progress{State: h.State}, Held: held}
	switch {
	case !h.open():
		if progress.Done = !h.TaskOpen; h.TaskOpen {
			progress.Next = Cancel
		}
	case h.State == Mandated && !held:
		progress.Next = Dispatch
	case h.State == Working: // in a hold too, or work done in time could expire unseen
		at := c.Now.Add(min(max(c.Now.Sub(h.DispatchedAt)/4, minPoll), maxPoll))
		for _, limit := range []time.Time{h.ExpiresAt.Add(-lastCall), h.ExpiresAt} {
			if c.Now.Before(limit) && limit.Before(at) {
				at = limit
			}
		}
		progress.Progress, progress.Next = c.Until(h.State, at), Follow
	case h.State == Dispatching && h.DispatchedAt.Add(sendTimeout).Before(h.ExpiresAt):
		progress.Progress = c.Until(h.State, h.DispatchedAt.Add(sendTimeout))
	case h.State != Delivered && !h.ExpiresAt.IsZero():
		progress.Progress = c.Until(h.State, h.ExpiresAt)
	}
	return progress
}

// closeWith ends the hire as its payment has ended.
func (h *Hire) closeWith(c *govern.Call, p *company.Payment) error {
	if p.State != authority.PaymentSettled {
		return h.closeUnpaid(c, p.State, p.Note)
	}
	h.Paid, h.ClosedAt = p.Amount, c.Now
	return cmp.Or(h.moveTo(c, Settled, p.Note), h.receipt(c, authority.Hire{Event: authority.HireSettlement}))
}

// giveUp ends the hire unpaid, and frees its reservation.
func (o *Office) giveUp(c *govern.Call, h *Hire, state, why string) error {
	c.About(h.ID)
	p, err := company.Payments.Get(c.Tx, h.PaymentID)
	if err == nil && !authority.PaymentEnded(p.State) {
		err = o.Treasury.Release(c, p, why)
	}
	return cmp.Or(err, h.closeUnpaid(c, state, why))
}

func (h *Hire) closeUnpaid(c *govern.Call, state, why string) error {
	h.ClosedAt = c.Now
	return cmp.Or(h.moveTo(c, state, why), h.receipt(c, authority.Hire{Event: authority.HireRefusal, Reason: state}))
}

// lose stages that nobody knows whether the agent has the task, and tells the board.
func (h *Hire) lose(c *govern.Call) error {
	return cmp.Or(
		h.moveTo(c, Unknown, "The agent may have the task, but no answer named it. It is not sent again and cannot be paid. "+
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
	case h.State != Unknown:
		return nil, govern.Refuse(govern.Conflict, "hire %s is %s, not unknown", h.ID, h.State)
	case done:
		return nil, govern.Refuse(govern.Conflict, "a hire is paid only for a delivery that bylaw has seen").
			WithHint("Resolve it as failed. Work that arrived some other way can be paid like any invoice.")
	}
	c.Wake(Workflow, h.ID)
	return &h.View, o.giveUp(c, h, Failed, c.Caller.String()+" gave it up.")
}

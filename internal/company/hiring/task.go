package hiring

import (
	"context"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

const (
	maxTaskIDLength = 1024
	// A new task is asked after at doubling intervals between these, so that a quick one waits for no timer.
	firstQuickPoll = 2 * time.Millisecond
	lastQuickPoll  = 256 * time.Millisecond
)

// Dispatch sends a mandated task to its agent, at most once. If an earlier
// Dispatch began and never reported, the outcome is unknown.
func (o *Office) Dispatch(ctx context.Context, id string) (Snapshot, error) {
	var sending *Hire
	begun, err := o.step(ctx, id, "hire_dispatch", func(c *govern.Call, h *Hire, s Snapshot) error {
		sending = nil
		if h.State == lifecycle.HireDispatching {
			return h.markOutcomeUnknown(c)
		} else if !s.mayGoOn(lifecycle.HireMandated) || s.Held {
			return nil
		}
		sending, h.DispatchedAt, c.Record.RecordPhase = h, c.Now, records.PhasePre
		c.Prove(authority.Hire{ID: h.ID, Event: authority.HireDispatch, PaymentID: h.PaymentID})
		return h.moveTo(c, lifecycle.HireDispatching, "The task is on its way to the agent.")
	})
	if err != nil || sending == nil {
		return begun, err
	}

	// A crash from here until the next record leaves the outcome unknown.
	answer := sendTask(ctx, sending, min(sendTimeout, sending.ExpiresAt.Sub(sending.DispatchedAt)))
	h, err := o.takeReport(ctx, id, answer)
	for pause := firstQuickPoll; err == nil && h.State == lifecycle.HireWorking && pause <= lastQuickPoll && ctx.Err() == nil; pause *= 2 {
		time.Sleep(pause)
		if answer = getTask(ctx, h, o.askTime(h)); answer.decisive() {
			h, err = o.takeReport(ctx, id, answer)
		} else if answer.task == nil {
			break
		}
	}
	if err != nil {
		return Snapshot{}, err
	}
	return o.Load(ctx, id)
}

// Follow asks the agent once how the task stands. Asking changes nothing, so only an answer that ends the task is recorded.
func (o *Office) Follow(ctx context.Context, id string) (Snapshot, error) {
	h, s, err := o.loadIf(ctx, id, func(s Snapshot) bool { return s.mayGoOn(lifecycle.HireWorking) })
	if h == nil {
		return s, err
	}
	if answer := getTask(ctx, h, o.askTime(h)); answer.decisive() {
		if _, err := o.takeReport(ctx, id, answer); err != nil {
			return Snapshot{}, err
		}
	}
	return o.Load(ctx, id)
}

// Cancel tells the agent, once, that a hire has ended unpaid. The money is free whatever it answers.
func (o *Office) Cancel(ctx context.Context, id string) (Snapshot, error) {
	abandoned := func(s Snapshot) bool { return lifecycle.Hire.IsFinal(s.State) && !s.Done }
	h, s, err := o.loadIf(ctx, id, abandoned)
	if h == nil {
		return s, err
	}
	view, err := o.Engine.View(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	_, unheard := listed(view.Policy.Hiring, h.Endpoint.URL)
	if unheard == nil {
		unheard = cancelTask(ctx, h)
	}
	if err := ctx.Err(); err != nil {
		return Snapshot{}, err
	}
	return o.step(ctx, id, "hire_cancel", func(c *govern.Call, h *Hire, s Snapshot) error {
		if !abandoned(s) {
			return nil
		}
		if unheard != nil {
			c.Record.Outcome = records.OutcomeFailure
		}
		h.TaskOpen = false
		return Hires.Put(c.Tx, h)
	})
}

// loadIf is Load, and also returns the hire if a step is due.
func (o *Office) loadIf(ctx context.Context, id string, due func(Snapshot) bool) (*Hire, Snapshot, error) {
	var loaded *Hire
	s, err := o.review(ctx, id, func(_ *govern.Call, h *Hire, _ Snapshot) error {
		loaded = h
		return nil
	})
	if err != nil || !due(s) {
		return nil, s, err
	}
	return loaded, s, nil
}

// askTime keeps an agent that does not answer from holding its hire open past the expiry.
func (o *Office) askTime(h *Hire) time.Duration {
	return min(askTimeout, h.ExpiresAt.Sub(o.Engine.Writer().Now()))
}

// decisive reports whether there is no point in asking again.
func (r report) decisive() bool {
	return r.failure != "" || r.task != nil && (r.task.Status.State.Terminal() || needsInput(r.task))
}

func needsInput(task *a2a.Task) bool {
	return task.Status.State == a2a.TaskStateInputRequired || task.Status.State == a2a.TaskStateAuthRequired
}

// takeReport records what an agent has answered. Of the answer, only the task's id,
// its state and whether it has content have any bearing on what is decided.
func (o *Office) takeReport(ctx context.Context, id string, answer report) (*Hire, error) {
	var delivered *Deliverable
	switch task := answer.task; {
	case task == nil:
	case task.Status.State == a2a.TaskStateCompleted:
		delivered, answer.failure = screen(task)
	case task.Status.State.Terminal():
		answer.failure = "The agent ended the task as " + string(task.Status.State) + "."
	case needsInput(task):
		answer.failure = "The agent asked for more input or for credentials, which a mandate does not give."
	}
	return govern.Do(ctx, o.Engine, hireAgent, "hire_answer", func(c *govern.Call) (*Hire, error) {
		c.InWorkflowOf(id)
		h, err := Hires.Get(c.Tx, id)
		if err != nil {
			return nil, err
		}
		if answer.task != nil {
			h.TaskID, h.TaskOpen = string(answer.task.ID), !answer.task.Status.State.Terminal()
		}
		switch awaited := h.State == lifecycle.HireDispatching || h.State == lifecycle.HireWorking || h.State == lifecycle.HireUnknown; {
		case !awaited && h.TaskOpen: // it ended while the task was on its way
			return h, h.moveTo(c, h.State, h.Note)
		case !awaited:
			return h, nil
		case !c.Before(h.ExpiresAt):
			return h, o.giveUp(c, h, lifecycle.HireExpired, "Nothing was delivered in time.")
		case answer.failure != "":
			return h, o.giveUp(c, h, lifecycle.HireFailed, answer.failure)
		case delivered != nil:
			return h, h.accept(c, *delivered)
		case answer.task != nil:
			return h, h.moveTo(c, lifecycle.HireWorking, "The agent is at work.")
		case h.State == lifecycle.HireDispatching:
			return h, h.markOutcomeUnknown(c)
		}
		return h, nil
	})
}

func (h *Hire) accept(c *govern.Call, d Deliverable) error {
	d.Provenance.HireID, d.Provenance.Agent, d.Provenance.CardHash = h.ID, h.Agent, h.CardHash
	d.Provenance.Endpoint, d.Provenance.ReceivedAt = h.Endpoint.URL, c.Now
	return errors.Join(
		deliverables.Put(c.Tx, &d),
		h.moveTo(c, lifecycle.HireDelivered, "Delivered. It is paid unless a pause or a quarantine holds it."),
		h.receipt(c, authority.Hire{Event: authority.HireDelivery, DeliveryHash: canon.Hash([]byte(h.Mandate), []byte(d.Provenance.ContentHash))}),
	)
}

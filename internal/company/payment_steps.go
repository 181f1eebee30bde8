package company

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/notice"
	"github.com/bylaw/bylaw/internal/policy"
	"github.com/bylaw/bylaw/internal/rail"
)

const (
	booksNote = "Settled in bylaw's books only. No real money moved."
	// lastAttemptGrace is how long the last attempt may go unreported.
	lastAttemptGrace = rail.SendTimeout + 10*time.Second
)

var paymentAgent = authority.System("payment")

// PaymentProgress is what the workflow knows of a payment.
type PaymentProgress struct {
	govern.Progress
	// Sendable is set when the workflow should make an attempt now.
	Sendable bool `json:"sendable,omitempty"`
	// Held is set when the payment waits for a pause or a quarantine to end.
	Held bool `json:"held,omitempty"`
}

// send hands a cleared payment to its rail. The books need no workflow.
func (t *Treasury) send(c *govern.Call, p *Payment) error {
	if p.Rail == (rail.Books{}).Name() && !c.Company.Paused {
		return p.closePaid(c, booksNote)
	}
	return p.moveTo(c, authority.PaymentSending, "On its way to the payment system.")
}

// ReviewPayment brings a payment up to date with the clock and the board.
func (t *Treasury) ReviewPayment(ctx context.Context, id string) (PaymentProgress, error) {
	return t.step(ctx, id, "payment_review", func(*govern.Call, *Payment, PaymentProgress) error { return nil })
}

// step reviews the payment, and then lets act go on from there in the same transaction.
func (t *Treasury) step(ctx context.Context, id, name string, act func(*govern.Call, *Payment, PaymentProgress) error) (PaymentProgress, error) {
	return govern.Do(ctx, t.Engine, paymentAgent, name, func(c *govern.Call) (PaymentProgress, error) {
		p, err := Payments.Get(c.Tx, id)
		if err != nil {
			return PaymentProgress{}, err
		}
		held, err := t.advance(c, p)
		if err != nil {
			return PaymentProgress{}, err
		}
		progress := p.progress(c, held)
		return progress, act(c, p, progress)
	})
}

func (t *Treasury) advance(c *govern.Call, p *Payment) (held bool, err error) {
	switch {
	case p.State == authority.PaymentAwaitingCosign:
		return false, t.endIfDeclined(c, p)
	case p.State != authority.PaymentObjectionWindow && p.State != authority.PaymentSending:
		return false, nil
	case c.Now.Before(p.dueAt()):
		return false, nil
	case p.Attempts > len(t.RetryDelays):
		return false, p.lose(c, "its last attempt never reported")
	}

	held, err = t.Holds(c, p.Payer)
	switch objection := govern.AsRefusal(err); {
	case err != nil && objection == nil:
		return false, err
	case held:
		c.WakeOnRelease(PaymentWorkflow, p.ID)
		return true, nil
	case objection != nil && p.Attempts == 0:
		return false, p.closeUnpaid(c, authority.PaymentCancelled, withReason("Its payer may no longer act", objection.Reason))
	case objection != nil:
		return false, p.lose(c, "its payer may no longer act, so it is not tried again")
	case p.State == authority.PaymentObjectionWindow:
		if err := trustPayee(c, p); err != nil {
			return false, err
		}
		return false, t.clear(c, p)
	case p.Rail == (rail.Books{}).Name():
		return false, t.send(c, p)
	}
	return false, nil
}

func (t *Treasury) endIfDeclined(c *govern.Call, p *Payment) error {
	ended, why, err := t.Cosigner.Declined(c, p.ProposalID)
	switch {
	case ended == "" || err != nil:
		return err
	case ended == board.Rejected:
		return p.closeUnpaid(c, authority.PaymentObjected, why)
	case ended == board.Failed:
		return p.closeUnpaid(c, authority.PaymentFailed, why)
	}
	return p.closeUnpaid(c, authority.PaymentCancelled, why)
}

// dueAt is when the objection window ends, or the next attempt may be made.
func (p *Payment) dueAt() time.Time { return cmp.Or(p.NextAttemptAt, p.WindowEndsAt) }

func (p *Payment) progress(c *govern.Call, held bool) PaymentProgress {
	progress := PaymentProgress{Progress: govern.Progress{State: p.State, Done: !p.underWay()}, Held: held}
	switch timed := p.State == authority.PaymentObjectionWindow || p.State == authority.PaymentSending; {
	case !timed || held:
	case c.Now.Before(p.dueAt()):
		progress.Progress = c.Until(p.State, p.dueAt())
	default:
		progress.Sendable = true
	}
	return progress
}

// SendPayment makes one attempt at a payment, if one is due. The attempt is on
// record before the rail hears of it, and counts as unclear until it has reported.
func (t *Treasury) SendPayment(ctx context.Context, id string) (PaymentProgress, error) {
	var attempt Payment
	progress, err := t.step(ctx, id, "payment_attempt", func(c *govern.Call, p *Payment, progress PaymentProgress) error {
		if !progress.Sendable {
			return nil
		}
		p.Attempts++
		p.NextAttemptAt = c.Now.Add(t.delayAfter(p.Attempts))
		attempt, c.Record.RecordPhase = *p, audit.PhasePre
		return p.moveTo(c, authority.PaymentSending, p.Note)
	})
	if err != nil || !progress.Sendable {
		return progress, err
	}

	result := rail.Result{Outcome: rail.TurnedAway, Problem: "this worker has no " + attempt.Rail + " rail: set PAYMENT_WEBHOOK_URL for it"}
	if attempt.Rail == t.Rail.Name() {
		result = t.Rail.Send(ctx, rail.Order{ID: attempt.ID, Amount: attempt.Amount, Currency: attempt.Currency, Payee: *attempt.Payee, Memo: attempt.Memo})
	}
	return govern.Do(ctx, t.Engine, paymentAgent, "payment_result", func(c *govern.Call) (PaymentProgress, error) {
		p, err := Payments.Get(c.Tx, id)
		if err != nil {
			return PaymentProgress{}, err
		}
		if p.State == authority.PaymentSending {
			err = t.conclude(c, p, attempt.Attempts, result)
		}
		return p.progress(c, false), err
	})
}

func (t *Treasury) delayAfter(attempts int) time.Duration {
	if attempts > len(t.RetryDelays) {
		return lastAttemptGrace
	}
	return t.RetryDelays[attempts-1]
}

func (t *Treasury) conclude(c *govern.Call, p *Payment, attempt int, result rail.Result) error {
	if result.Outcome == rail.Settled {
		p.ExternalRef = result.Reference
		return p.closePaid(c, "The payment system confirmed it.")
	}
	c.Record.Outcome = audit.OutcomeFailure
	switch {
	// An attempt that was turned away settles the matter only if there was no other.
	case result.Outcome == rail.Declined || result.Outcome == rail.TurnedAway && p.Attempts == 1:
		return p.closeUnpaid(c, authority.PaymentFailed, withReason("Not paid", result.Problem))
	case attempt > len(t.RetryDelays):
		return p.lose(c, result.Problem)
	case attempt == p.Attempts:
		p.NextAttemptAt = c.Now.Add(max(t.delayAfter(attempt), result.RetryAfter))
	}
	return p.moveTo(c, authority.PaymentSending, withReason("It will be tried again", result.Problem))
}

// lose stages that nobody knows whether the money moved, and tells the board.
func (p *Payment) lose(c *govern.Call, why string) error {
	escalate(c.Record, policy.BoardSeat, "a payment's outcome is unknown")
	return cmp.Or(
		p.tellBoard(c, notice.OutcomeUnknown, "may or may not have been made; a member must find out and resolve it"),
		p.moveTo(c, authority.PaymentUnknown, fmt.Sprintf("It may have been paid: %s. It stays reserved until a board member finds out and resolves it.", why)),
	)
}

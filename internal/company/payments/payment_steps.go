package payments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/outbox/notice"
)

const (
	booksNote = "Settled in bylaw's books only. No real money moved."
	// lastAttemptGrace is how long the last attempt may go unreported.
	lastAttemptGrace = rail.SendTimeout + 10*time.Second
)

var paymentAgent = authority.System("payment")

// PaymentSnapshot is what the workflow knows of a payment.
type PaymentSnapshot struct {
	lifecycle.Snapshot[lifecycle.PaymentState]
	// Amount has its currency only if the policy names it: any other is an agent's text.
	Amount     string `json:"amount"`
	ProposalID string `json:"proposal_id,omitempty"`
	// SignBy is when the request for a co-signature expires. Declined is set if it has ended unsigned.
	SignBy   time.Time `json:"sign_by,omitzero"`
	Declined bool      `json:"declined,omitempty"`
	// DueAt is when the objection window ends, or the next attempt may be made.
	DueAt        time.Time `json:"due_at,omitzero"`
	Attempts     int       `json:"attempts,omitempty"`
	AttemptsLeft int       `json:"attempts_left"`
	BooksOnly    bool      `json:"books_only,omitempty"`
	// Held and PayerStopped are found out once it is due.
	Held         bool `json:"held,omitempty"`
	PayerStopped bool `json:"payer_stopped,omitempty"`
	// For is the item that it pays for, if any.
	For *board.Watcher `json:"for,omitempty"`

	stopReason string
}

// due reports whether the payment's wait for its window, or for its next attempt, is over.
func (s PaymentSnapshot) due() bool {
	return (s.State == lifecycle.PaymentObjectionWindow || s.State == lifecycle.PaymentSending) && s.Reached(s.DueAt)
}

// mayGoOn reports whether the payment is due in this state, and nothing stands in its way.
func (s PaymentSnapshot) mayGoOn(state lifecycle.PaymentState) bool {
	return s.State == state && s.due() && s.AttemptsLeft > 0 && !s.Held && !s.PayerStopped
}

// send hands a cleared payment to its rail. The books need no workflow.
func (t *Treasury) send(c *govern.Call, p *Payment) error {
	if p.Rail == (rail.Books{}).Name() && !c.Company.Paused {
		return p.closePaid(c, booksNote)
	}
	return p.moveTo(c, lifecycle.PaymentSending, "On its way to the payment system.")
}

// dueAt is when the objection window ends, or the next attempt may be made.
func (p *Payment) dueAt() time.Time { return cmp.Or(p.NextAttemptAt, p.WindowEndsAt, p.ExecutedAt) }

func (t *Treasury) snapshot(c *govern.Call, p *Payment) (s PaymentSnapshot, err error) {
	s = PaymentSnapshot{
		Snapshot: lifecycle.Snapshot[lifecycle.PaymentState]{State: p.State, Done: !p.underWay(), Now: c.Now},
		Amount:   p.Amount.String(), ProposalID: p.ProposalID, For: p.Escrow, BooksOnly: p.Rail == (rail.Books{}).Name(),
		DueAt: p.dueAt(), Attempts: p.Attempts, AttemptsLeft: max(0, len(t.RetryDelays)+1-p.Attempts),
	}
	if _, listed := c.Policy.Payments.Limits[p.Currency]; listed {
		s.Amount += " " + p.Currency
	}
	if p.State == lifecycle.PaymentAwaitingCosign {
		request, err := board.Proposals.Get(c.Tx, p.ProposalID)
		if err != nil {
			return s, err
		}
		s.SignBy, s.Declined = request.ExpiresAt, !request.Open() && request.State != lifecycle.ProposalExecuted
	}
	if !s.due() {
		return s, nil
	}
	s.Held, err = t.MustWait(c, p.Payer)
	if s.Held {
		c.WakeOnRelease(PaymentWorkflow, p.ID)
	}
	if refusal := govern.AsRefusal(err); refusal != nil {
		s.PayerStopped, s.stopReason, err = true, refusal.Reason, nil
	}
	return s, err
}

// paymentTransition must check for itself, by the snapshot, that it is due.
type paymentTransition func(*govern.Call, *Payment, PaymentSnapshot) error

func (t *Treasury) step(ctx context.Context, id, name string, transition paymentTransition) (PaymentSnapshot, error) {
	return govern.Do(ctx, t.Engine, paymentAgent, name, func(c *govern.Call) (PaymentSnapshot, error) {
		c.InWorkflowOf(id)
		p, err := Payments.Get(c.Tx, id)
		if err != nil {
			return PaymentSnapshot{}, err
		}
		before, err := t.snapshot(c, p)
		if err != nil {
			return before, err
		}
		if err := transition(c, p, before); err != nil || !c.ChangesState() {
			return before, err
		}
		return t.snapshot(c, p)
	})
}

func (t *Treasury) review(ctx context.Context, id string, transition paymentTransition) (PaymentSnapshot, error) {
	return t.step(ctx, id, "payment_review", transition)
}

// Load returns where a payment stands.
func (t *Treasury) Load(ctx context.Context, id string) (PaymentSnapshot, error) {
	return t.review(ctx, id, func(*govern.Call, *Payment, PaymentSnapshot) error { return nil })
}

// EndUnsigned ends a payment as its request for a co-signature has ended.
func (t *Treasury) EndUnsigned(ctx context.Context, id string) (PaymentSnapshot, error) {
	return t.review(ctx, id, func(c *govern.Call, p *Payment, s PaymentSnapshot) error {
		if !s.Declined {
			return nil
		}
		ended, why, err := p.declined(c)
		switch {
		case err != nil:
			return err
		case ended == lifecycle.ProposalRejected:
			return p.closeUnpaid(c, lifecycle.PaymentObjected, why)
		case ended == lifecycle.ProposalFailed:
			return p.closeUnpaid(c, lifecycle.PaymentFailed, why)
		}
		return p.closeUnpaid(c, lifecycle.PaymentCancelled, why)
	})
}

// StopForPayer ends a payment whose payer may no longer act.
func (t *Treasury) StopForPayer(ctx context.Context, id string) (PaymentSnapshot, error) {
	return t.review(ctx, id, func(c *govern.Call, p *Payment, s PaymentSnapshot) error {
		switch {
		case !s.PayerStopped:
			return nil
		case p.Attempts > 0:
			return p.markOutcomeUnknown(c, "its payer may no longer act, so it is not tried again")
		}
		return p.closeUnpaid(c, lifecycle.PaymentCancelled, withReason("Its payer may no longer act", s.stopReason))
	})
}

// Clear lets a payment go whose objection window has ended.
func (t *Treasury) Clear(ctx context.Context, id string) (PaymentSnapshot, error) {
	return t.review(ctx, id, func(c *govern.Call, p *Payment, s PaymentSnapshot) error {
		if !s.mayGoOn(lifecycle.PaymentObjectionWindow) {
			return nil
		}
		if err := trustPayee(c, p); err != nil {
			return err
		}
		return t.clear(c, p)
	})
}

// SettleInBooks settles a payment that needs no rail, and that a pause had held.
func (t *Treasury) SettleInBooks(ctx context.Context, id string) (PaymentSnapshot, error) {
	return t.review(ctx, id, func(c *govern.Call, p *Payment, s PaymentSnapshot) error {
		if !s.mayGoOn(lifecycle.PaymentSending) || !s.BooksOnly {
			return nil
		}
		return t.send(c, p)
	})
}

// MarkUnknown gives up on a last attempt that has not reported in time.
func (t *Treasury) MarkUnknown(ctx context.Context, id string) (PaymentSnapshot, error) {
	return t.review(ctx, id, func(c *govern.Call, p *Payment, s PaymentSnapshot) error {
		if !s.due() || s.AttemptsLeft > 0 {
			return nil
		}
		return p.markOutcomeUnknown(c, "its last attempt never reported")
	})
}

// Send makes one attempt at a payment, if one is due. The attempt is on record
// before the rail hears of it, and counts as unclear until it has reported.
func (t *Treasury) Send(ctx context.Context, id string) (PaymentSnapshot, error) {
	var attempt *Payment
	begun, err := t.step(ctx, id, "payment_attempt", func(c *govern.Call, p *Payment, s PaymentSnapshot) error {
		attempt = nil
		if !s.mayGoOn(lifecycle.PaymentSending) || s.BooksOnly {
			return nil
		}
		p.Attempts++
		p.NextAttemptAt = c.Now.Add(t.delayAfter(p.Attempts))
		attempt, c.Record.RecordPhase = p, records.PhasePre
		return p.moveTo(c, lifecycle.PaymentSending, p.Note)
	})
	if err != nil || attempt == nil {
		return begun, err
	}

	result := rail.Result{Outcome: rail.TurnedAway, Problem: "this worker has no " + attempt.Rail + " rail: set PAYMENT_WEBHOOK_URL for it"}
	if attempt.Rail == t.Rail.Name() {
		result = t.Rail.Send(ctx, rail.Order{
			ID: attempt.ID, Amount: attempt.Amount, Currency: attempt.Currency, Payee: *attempt.Payee, Memo: attempt.Memo, SourceRef: attempt.SourceRef,
		})
	}
	return t.step(ctx, id, "payment_result", func(c *govern.Call, p *Payment, _ PaymentSnapshot) error {
		if p.State != lifecycle.PaymentSending {
			return nil
		}
		return t.conclude(c, p, attempt.Attempts, result)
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
	c.Record.Outcome = records.OutcomeFailure
	switch {
	// An attempt that was turned away settles the matter only if there was no other.
	case result.Outcome == rail.Declined || result.Outcome == rail.TurnedAway && p.Attempts == 1:
		return p.closeUnpaid(c, lifecycle.PaymentFailed, withReason("Not paid", result.Problem))
	case attempt > len(t.RetryDelays):
		return p.markOutcomeUnknown(c, result.Problem)
	case attempt == p.Attempts:
		p.NextAttemptAt = c.Now.Add(max(t.delayAfter(attempt), result.RetryAfter))
	}
	return p.moveTo(c, lifecycle.PaymentSending, withReason("It will be tried again", result.Problem))
}

// markOutcomeUnknown stages that nobody knows whether the money moved, and tells the board.
func (p *Payment) markOutcomeUnknown(c *govern.Call, why string) error {
	govern.Escalate(c.Record, policy.BoardSeat, "a payment's outcome is unknown")
	return errors.Join(
		p.tellBoard(c, notice.OutcomeUnknown, "may or may not have been made; a member must find out and resolve it"),
		p.moveTo(c, lifecycle.PaymentUnknown, fmt.Sprintf("It may have been paid: %s. It stays reserved until a board member finds out and resolves it.", why)),
	)
}

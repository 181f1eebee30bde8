package payments

import (
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/outbox/notice"
)

// PaymentWorkflow is the name of the workflow that runs a payment.
const PaymentWorkflow = "payment"

// PaymentTerms is what a member signs about a payment: its proposal refers to it.
type PaymentTerms struct {
	Amount   money.Amount `json:"amount"`
	Currency string       `json:"currency"`
	// Payee and Rail are fixed when the payment is examined.
	Payee      *rail.Payee `json:"payee,omitzero"`
	Rail       string      `json:"rail,omitzero"`
	BudgetID   string      `json:"budget_id"`
	BudgetName string      `json:"budget_name"`
	Memo       string      `json:"memo,omitzero"`
	// SourceRef is the payee's own reference for what is paid, such as an invoice's number.
	SourceRef string `json:"source_ref,omitzero"`
}

// PaymentView is a payment as agents and members see it.
type PaymentView struct {
	ID    string                 `json:"id"`
	State lifecycle.PaymentState `json:"state"`
	PaymentTerms
	CounterpartyID string    `json:"counterparty_id,omitzero"`
	CreatedAt      time.Time `json:"created_at"`

	Class      *int      `json:"class,omitzero"`
	ExecutedAt time.Time `json:"executed_at,omitzero"`
	// ProposalID names the proposal whose votes are, or will be, the co-signature.
	ProposalID   string    `json:"proposal_id,omitzero"`
	WindowEndsAt time.Time `json:"window_ends_at,omitzero"`
	Attempts     int       `json:"attempts,omitzero"`
	ExternalRef  string    `json:"external_ref,omitzero"`
	ClosedAt     time.Time `json:"closed_at,omitzero"`
	// Note says in plain words why the payment is in its state.
	Note string `json:"note,omitzero"`
}

// Payment is money on its way from a budget to a payee.
type Payment struct {
	PaymentView
	// Payer reserved it and, from its execution on, is whoever executed it.
	Payer authority.Agent `json:"payer"`
	// Who names the credential that it was executed with.
	Who string `json:"who,omitzero"`
	// Escrow, if set, is the item that the payment waits for once it has passed
	// the board. That item settles or releases it, and is woken when it is held or ends.
	// It names the payment as payment_id.
	Escrow *board.Watcher `json:"escrow,omitzero"`
	// Drawn lists the counters that hold its amount until it is released.
	Drawn []string `json:"drawn"`
	// Period names the period of a renewing budget that it was reserved in, and counts towards.
	Period string `json:"period,omitzero"`
	// Window lists those that hold it for a day after its execution.
	Window []string `json:"window,omitempty"`
	// Facts is what it was classed on.
	Facts         *policy.PaymentFacts `json:"facts,omitzero"`
	NextAttemptAt time.Time            `json:"next_attempt_at,omitzero"`
}

// Payments is every payment, by its payer's seat and under its budget.
var Payments = store.Table[Payment]{
	Kind:      "payment",
	Lifecycle: lifecycle.Payment,
	Counter: func(p *Payment) string {
		if !p.ClosedAt.IsZero() {
			return ""
		}
		return govern.OpenItemsOf(p.Payer.String())
	},
	Index: func(p *Payment) store.Meta {
		meta := store.Meta{ID: p.ID, State: string(p.State), Owner: p.Payer.Name, Parent: p.BudgetID}
		if p.underWay() {
			meta.Workflow, meta.Class, meta.Summary = PaymentWorkflow, p.Class, "A payment by "+p.Payer.String()
		}
		if p.State == lifecycle.PaymentObjectionWindow || p.State == lifecycle.PaymentSending {
			meta.DueAt = p.dueAt()
		}
		return meta
	},
}

// View returns what agents and members see of the payment.
func (p *Payment) View() *PaymentView { return &p.PaymentView }

// underWay reports whether the payment needs its workflow.
func (p *Payment) underWay() bool {
	return p.ClosedAt.IsZero() && p.State != lifecycle.PaymentCreated && p.State != lifecycle.PaymentHeld
}

// Stoppable reports whether the payment is open, and no rail has been given it.
func (p *Payment) Stoppable() bool {
	return p.ClosedAt.IsZero() && p.State != lifecycle.PaymentSending && p.State != lifecycle.PaymentUnknown
}

// moveTo stages the payment's next state, and the evidence of it.
func (p *Payment) moveTo(c *govern.Call, state lifecycle.PaymentState, note string) error {
	if p.underWay() {
		c.Wake(PaymentWorkflow, p.ID)
	}
	p.State, p.Note = state, note
	if lifecycle.Payment.IsFinal(state) {
		p.ClosedAt = c.Now
	}
	if p.Escrow != nil && !p.underWay() {
		c.Wake(p.Escrow.Workflow, p.Escrow.ID)
	}
	if c.Record.ActionDetail.ItemID == "" {
		c.About(p.ID)
	}
	if !p.ExecutedAt.IsZero() {
		evidence := authority.Payment{ID: p.ID, State: state}
		switch state {
		case lifecycle.PaymentAwaitingCosign:
			evidence.ProposalID = p.ProposalID
		case lifecycle.PaymentObjectionWindow:
			evidence.WindowEndsAt = p.WindowEndsAt
		}
		c.Prove(evidence)
	}
	return errors.Join(Payments.Put(c.Tx, p), p.tellPayer(c))
}

func (p *Payment) tellBoard(c *govern.Call, kind notice.Kind, news string) error {
	return notice.Post(c, notice.Notice{
		Kind: kind, ItemID: p.ID, Quote: p.Payee.Name,
		Text: fmt.Sprintf("A payment of %s %s by %s %s.", p.Amount, p.Currency, p.Payer.Name, news),
	})
}

func (p *Payment) refuseInState(what string) *govern.Refusal {
	return govern.Refuse(govern.Conflict, "payment %s is %s, so it cannot be %s", p.ID, p.State, what).
		WithHint("payment_list with its id shows where it stands.")
}

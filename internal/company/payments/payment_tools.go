package payments

import (
	"encoding/json/v2"
	"errors"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// Tools returns the payment tools.
func (t *Treasury) Tools() []*govern.Tool {
	return []*govern.Tool{
		govern.Define(govern.Spec{
			Name:        "payment_intent_create",
			Description: "Reserve money in a budget for one payment. Nothing moves until payment_intent_execute.",
		}, t.createIntent),
		govern.DefineExamined(govern.Spec{
			Name:    "payment_intent_execute",
			Explain: explainPayment,
			Description: "Pay a reserved intent. The amount and your seat's last 24 hours set its class; get_context has the limits. " +
				"Class 0 goes at once, Class 1 once a member co-signs, and above that the refusal holds a draft " +
				"for proposal_create. A signed one waits out the objection window. Follow it with payment_list.",
		}, t.examineIntent, t.executeIntent).WithOnRejected(endRejected).WithCosign(CosignStep(func(_ *govern.Call, p *Payment) (any, error) { return p.View(), nil })),
		govern.Define(govern.Spec{
			Name: "payment_intent_cancel", Overwrites: true,
			Description: "Cancel a payment that has not been sent, and free its reservation.",
		}, t.cancelIntent),
		govern.Define(govern.Spec{
			Name: "payment_list", Read: true,
			Description: "List payments, newest first. One that is unknown may have been paid: never pay it again, as a board member resolves it.",
		}, listBooks),
	}
}

type intentInput struct {
	CounterpartyID string       `json:"counterparty_id" max:"64" doc:"From counterparty_list."`
	BudgetID       string       `json:"budget_id" max:"100" doc:"From budget_list."`
	Amount         money.Amount `json:"amount"`
	Currency       string       `json:"currency" max:"32" doc:"The budget's currency."`
	Memo           string       `json:"memo,omitzero" max:"500" doc:"What it is for. The board and the payment system see it."`
	SourceRef      string       `json:"source_ref,omitzero" max:"200" doc:"The invoice's number, which is paid once."`
}

func (in *intentInput) Validate() error {
	if in.SourceRef != "" && canon.Fold(in.SourceRef) == "" {
		return errors.New("source_ref: must not be blank")
	}
	return NormalizeCurrency(&in.Currency)
}

func (t *Treasury) createIntent(c *govern.Call, in intentInput) (*PaymentView, error) {
	if err := c.PrefetchCounters([]string{drawnCounter(in.BudgetID)}, in.CounterpartyID, in.BudgetID); err != nil {
		return nil, err
	}
	party, err := Counterparties.Get(c.Tx, in.CounterpartyID)
	if err != nil {
		return nil, err
	}
	p, err := Draft(c, PaymentTerms{Amount: in.Amount, Currency: in.Currency, BudgetID: in.BudgetID, Memo: in.Memo, SourceRef: in.SourceRef})
	if err != nil {
		return nil, err
	}
	p.CounterpartyID = party.ID
	if err := refuseRepeat(c, p, party.Name); err != nil {
		return nil, err
	}
	if err := t.Reserve(c, p); err != nil {
		return nil, err
	}
	c.About(p.ID)
	return p.View(), nil
}

// intent returns a payment that the caller may execute or cancel.
func intent(c *govern.Call, id string) (*Payment, error) {
	p, err := Payments.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	c.About(p.ID)
	switch {
	case p.Escrow != nil:
		return nil, govern.Refuse(govern.Conflict, "payment %s belongs to %s %s, which alone decides it", p.ID, p.Escrow.Workflow, p.Escrow.ID)
	case c.Caller().Delegation != "" && c.Caller() != p.Payer:
		// Another's reservation was never counted against this sub-agent's budget.
		return nil, govern.Refuse(govern.Forbidden, "a sub-agent may use only the intents that it created")
	}
	return p, nil
}

func (t *Treasury) examineIntent(c *govern.Call, in govern.ByID) error {
	_, err := t.examinedIntent(c, in.ID)
	return err
}

// examinedIntent gives the same payment each time within one attempt, whose reads are cached.
func (t *Treasury) examinedIntent(c *govern.Call, id string) (*Payment, error) {
	p, err := intent(c, id)
	if err != nil {
		return nil, err
	}
	if p.State == lifecycle.PaymentObjected {
		if err := board.CheckRejection(c); err != nil {
			return nil, err
		}
	}
	return p, t.Examine(c, p)
}

// endRejected ends an intent that the board has refused to pay, and frees its money.
func endRejected(c *govern.Call, rejection govern.Rejection) error {
	var in govern.ByID
	if err := json.Unmarshal(rejection.Arguments, &in); err != nil {
		return err
	}
	p, err := Payments.Find(c.Tx, in.ID)
	if p == nil || err != nil || p.State != lifecycle.PaymentCreated {
		return err
	}
	p.ProposalID = rejection.ProposalID
	return p.closeUnpaid(c, lifecycle.PaymentObjected, withReason("The board rejected it", rejection.Reasons))
}

func (t *Treasury) executeIntent(c *govern.Call, in govern.ByID) (*PaymentView, error) {
	p, err := t.examinedIntent(c, in.ID)
	if err != nil {
		return nil, err
	}
	return p.View(), t.Execute(c, p)
}

func (t *Treasury) cancelIntent(c *govern.Call, in govern.WithReason) (*PaymentView, error) {
	p, err := intent(c, in.ID)
	if err != nil {
		return nil, err
	}
	return p.View(), t.Release(c, p, withReason("Cancelled by "+c.Caller().String(), in.Reason))
}

func withReason(what, reason string) string {
	if reason == "" {
		return what + "."
	}
	return what + ": " + reason
}

// ObjectInput is the body of a member's objection.
type ObjectInput struct {
	Reason string `json:"reason,omitzero" max:"300"`
}

// AllowedWithSharedSecret is always true: an objection makes nothing happen.
func (ObjectInput) AllowedWithSharedSecret() bool { return true }

// ObjectOrder returns the order with which any one member stops a payment that has not been sent.
func (t *Treasury) ObjectOrder() *board.Order {
	return board.DefineOrder("object", "/intents/{id}/object", func(c *govern.Call, id string, in ObjectInput) (*PaymentView, error) {
		p, err := paymentBehind(c, id)
		if err != nil {
			return nil, err
		}
		if p.State == lifecycle.PaymentObjected {
			return p.View(), nil
		}
		return p.View(), t.stop(c, p, lifecycle.PaymentObjected, withReason("Stopped by "+c.Caller().String(), in.Reason))
	})
}

// ResolvePayment is the board.Resolver for payments.
func ResolvePayment(c *govern.Call, id string, paid bool) (any, error) {
	p, err := Payments.Get(c.Tx, id)
	switch {
	case err != nil:
		return nil, err
	case p.State != lifecycle.PaymentUnknown:
		return nil, p.refuseInState("resolved")
	case paid:
		return p.View(), p.closePaid(c, c.Caller().String()+" found that it was paid.")
	}
	return p.View(), p.closeUnpaid(c, lifecycle.PaymentFailed, c.Caller().String()+" found that it was not paid.")
}

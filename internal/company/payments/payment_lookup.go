package payments

import (
	"encoding/json/v2"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// paymentHolder is the part of an escrow's item, and of the result that made it, that names its payment.
type paymentHolder struct {
	PaymentID string `json:"payment_id"`
}

// PaymentOf returns the id of the payment that a proposal is about, if it has one yet.
func PaymentOf(p *board.Proposal) string {
	var intent govern.ByID
	var escrow paymentHolder
	switch {
	case p.Watcher != nil && p.Watcher.Workflow == PaymentWorkflow:
		return p.Watcher.ID
	case p.Tool == "payment_intent_execute" && json.Unmarshal(p.Arguments, &intent) == nil:
		return intent.ID
	case policy.MovesMoney(p.Tool) && json.Unmarshal(p.Result, &escrow) == nil:
		return escrow.PaymentID
	}
	return ""
}

// paymentBehind returns a payment by its own id, its proposal's or its escrow's,
// and makes the call's record about it.
func paymentBehind(c *govern.Call, id string) (*Payment, error) {
	paymentID, err := paymentIDBehind(c.Tx, id)
	if missing := govern.AsRefusal(err); missing != nil || err == nil && paymentID == "" {
		return nil, govern.Refuse(govern.NotFound, "no payment has the id %.64q, or belongs to a hire or a proposal that has", id).
			WithHint("`bylaw status` lists the payments in their window. Withdraw a proposal that has no payment yet.")
	} else if err != nil {
		return nil, err
	}
	p, err := Payments.Get(c.Tx, paymentID)
	if err == nil {
		c.About(p.ID) // a record about the escrow would pass for its own move, and not wake it
	}
	return p, err
}

func paymentIDBehind(tx *store.Tx, id string) (string, error) {
	item, err := tx.Describe(id)
	switch {
	case err != nil || item.Kind == Payments.Kind:
		return id, err
	case item.Kind == board.Proposals.Kind:
		proposal, err := board.Proposals.Get(tx, id)
		if err != nil {
			return "", err
		}
		return PaymentOf(proposal), nil
	}
	// An escrow's package imports this one, so its own type is out of reach.
	escrow, err := (&store.Table[paymentHolder]{Kind: item.Kind}).Get(tx, id)
	if err != nil {
		return "", err
	}
	return escrow.PaymentID, nil
}

package authority

import (
	"time"

	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Payment is the evidence in each record that moves a payment on, from its
// execution to its end. The amount is among the facts kept beside the record, and
// members sign it and the payee through their proposal's digest.
type Payment struct {
	ID string `json:"id"`
	// State is the one that the payment is in after the record.
	State lifecycle.PaymentState `json:"state"`
	// ProposalID is the co-signature that it waits for, in PaymentAwaitingCosign.
	ProposalID string `json:"proposal_id,omitzero"`
	// WindowEndsAt is set in PaymentObjectionWindow.
	WindowEndsAt time.Time `json:"window_ends_at,omitzero"`
}

// Kind implements Evidence.
func (Payment) Kind() string { return "payment" }

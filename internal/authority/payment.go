package authority

import "time"

// The states of a payment.
const (
	PaymentCreated         = "created"
	PaymentAwaitingCosign  = "awaiting_cosign"
	PaymentObjectionWindow = "objection_window"
	// PaymentHeld has passed every check, and waits for what it pays for to be delivered.
	PaymentHeld      = "held"
	PaymentSending   = "sending"
	PaymentSettled   = "settled"
	PaymentObjected  = "objected"
	PaymentFailed    = "failed"
	PaymentUnknown   = "unknown"
	PaymentCancelled = "cancelled"
)

// Payment is the evidence in each record that moves a payment on, from its
// execution to its end. The amount is among the facts kept beside the record, and
// members sign it and the payee through their proposal's digest.
type Payment struct {
	ID string `json:"id"`
	// State is the one that the payment is in after the record.
	State string `json:"state"`
	// ProposalID is the co-signature that it waits for, in PaymentAwaitingCosign.
	ProposalID string `json:"proposal_id,omitzero"`
	// WindowEndsAt is set in PaymentObjectionWindow.
	WindowEndsAt time.Time `json:"window_ends_at,omitzero"`
}

// Kind implements Evidence.
func (Payment) Kind() string { return "payment" }

// PaymentEnded reports whether a state is a payment's last.
func PaymentEnded(state string) bool {
	return state == PaymentSettled || state == PaymentObjected || state == PaymentFailed || state == PaymentCancelled
}

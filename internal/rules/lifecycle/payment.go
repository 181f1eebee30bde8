package lifecycle

// PaymentState is where a payment stands.
type PaymentState string

// The states of a payment.
const (
	// PaymentCreated is reserved in its budget, and has not been executed.
	PaymentCreated PaymentState = "created"
	// PaymentAwaitingCosign waits for a member to sign.
	PaymentAwaitingCosign PaymentState = "awaiting_cosign"
	// PaymentObjectionWindow is signed, and any member can still stop it.
	PaymentObjectionWindow PaymentState = "objection_window"
	// PaymentHeld has passed every check, and waits for what it pays for to be delivered.
	PaymentHeld PaymentState = "held"
	// PaymentSending is on its way to the payment system.
	PaymentSending  PaymentState = "sending"
	PaymentSettled  PaymentState = "settled"
	PaymentObjected PaymentState = "objected"
	PaymentFailed   PaymentState = "failed"
	// PaymentUnknown may have been paid. A member must say whether it was.
	PaymentUnknown   PaymentState = "unknown"
	PaymentCancelled PaymentState = "cancelled"
)

// Payment is the lifecycle of a payment.
var Payment = Table[PaymentState]{
	{nil, PaymentCreated, "reserved"},
	{from(PaymentCreated), PaymentAwaitingCosign, "executed at Class 1"},
	{from(PaymentCreated, PaymentAwaitingCosign), PaymentObjectionWindow, "signed"},
	{from(PaymentCreated, PaymentObjectionWindow), PaymentHeld, "cleared, for a hire"},
	{from(PaymentCreated, PaymentObjectionWindow, PaymentHeld), PaymentSending, "cleared, for a payment system"},
	{from(PaymentSending), PaymentSending, "an attempt"},
	{from(PaymentCreated, PaymentObjectionWindow, PaymentHeld, PaymentSending), PaymentSettled, "paid"},
	{from(PaymentCreated, PaymentAwaitingCosign, PaymentObjectionWindow, PaymentHeld), PaymentObjected, "a member objects"},
	{from(PaymentAwaitingCosign, PaymentSending), PaymentFailed, "declined"},
	{from(PaymentObjectionWindow, PaymentSending), PaymentUnknown, "an outcome or records are lost"},
	{from(PaymentUnknown), PaymentSettled, "a member resolves it"},
	{from(PaymentUnknown), PaymentFailed, "a member resolves it"},
	{from(PaymentCreated, PaymentAwaitingCosign, PaymentObjectionWindow, PaymentHeld, PaymentSending), PaymentCancelled, "cancelled, or its payer is revoked"},
}

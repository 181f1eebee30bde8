// Package rail moves the money of a payment that has passed every check.
package rail

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// Order is a payment as the board signs it and a rail carries it out.
type Order struct {
	// ID is the payment's, and its idempotency key.
	ID        string       `json:"id"`
	Amount    money.Amount `json:"amount"`
	Currency  string       `json:"currency"`
	Payee     Payee        `json:"payee"`
	Memo      string       `json:"memo,omitzero"`
	SourceRef string       `json:"source_ref,omitzero"`
}

// Payee is who is paid, as they stood when the payment was proposed or executed.
type Payee struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Details args.Free `json:"details,omitzero"`
}

// Outcome is what one attempt showed.
type Outcome int

const (
	// Unclear means that the money may have moved. The same order can be sent again.
	Unclear Outcome = iota
	// Settled means that the money moved, in this attempt or an earlier one.
	Settled
	// Declined means that the money did not move, in any attempt, and will not.
	Declined
	// TurnedAway means that this attempt moved nothing. It says nothing of earlier ones.
	TurnedAway
)

// Result is the answer to one attempt.
type Result struct {
	Outcome Outcome
	// Reference is the payment system's own id for a settled payment, if it gave one.
	Reference string
	// Problem says why the payment is not settled. It holds no secret.
	Problem string
	// RetryAfter is how long the payment system asked to be left alone.
	RetryAfter time.Duration
}

// Rail carries out orders. Send makes one attempt, and bounds its own time. It
// may be called again for one order, and must then not pay twice.
type Rail interface {
	Name() string
	Send(ctx context.Context, order Order) Result
}

// Books is the rail that moves no real money: a payment settles in bylaw's books
// alone. Since it reaches nothing, it can be used within a transaction.
type Books struct{}

// Name implements Rail.
func (Books) Name() string { return "books" }

// Send implements Rail.
func (Books) Send(context.Context, Order) Result { return Result{Outcome: Settled} }

package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/govern"
)

// Handoffs are the steps of the handoff workflow.
type Handoffs struct{ Engine *govern.Engine }

// ReviewHandoff returns where the handoff stands, and its next alarm.
func (a *Handoffs) ReviewHandoff(ctx context.Context, id string) (company.HandoffProgress, error) {
	return settled(company.ReviewHandoff(ctx, a.Engine, id))
}

// RaiseHandoffAlarm reminds or escalates, if that is still due.
func (a *Handoffs) RaiseHandoffAlarm(ctx context.Context, id string, alarm company.Alarm) (company.HandoffProgress, error) {
	return settled(company.RaiseAlarm(ctx, a.Engine, id, alarm))
}

// Payments are the steps of the payment workflow.
type Payments struct{ Treasury *company.Treasury }

// ReviewPayment brings the payment up to date with the clock and the board.
func (a *Payments) ReviewPayment(ctx context.Context, id string) (company.PaymentProgress, error) {
	return settled(a.Treasury.ReviewPayment(ctx, id))
}

// SendPayment makes one attempt on the payment's rail, if one is due.
func (a *Payments) SendPayment(ctx context.Context, id string) (company.PaymentProgress, error) {
	defer heartbeat(ctx)()
	return settled(a.Treasury.SendPayment(ctx, id))
}

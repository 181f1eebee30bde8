package activities

import (
	"context"

	"github.com/bylaw/bylaw/internal/company/payments"
)

// LoadPayment returns where a payment stands.
func (a *Activities) LoadPayment(ctx context.Context, id string) (payments.PaymentSnapshot, error) {
	return unlessMissing(a.Treasury.Load(ctx, id))
}

// EndUnsignedPayment ends a payment whose co-signature was declined or has expired.
func (a *Activities) EndUnsignedPayment(ctx context.Context, id string) (payments.PaymentSnapshot, error) {
	return unlessMissing(a.Treasury.EndUnsigned(ctx, id))
}

// StopPayment ends a payment whose payer may no longer act.
func (a *Activities) StopPayment(ctx context.Context, id string) (payments.PaymentSnapshot, error) {
	return unlessMissing(a.Treasury.StopForPayer(ctx, id))
}

// ClearPayment lets a payment go whose objection window has ended.
func (a *Activities) ClearPayment(ctx context.Context, id string) (payments.PaymentSnapshot, error) {
	return unlessMissing(a.Treasury.Clear(ctx, id))
}

// SettlePaymentInBooks settles a payment that a pause had held.
func (a *Activities) SettlePaymentInBooks(ctx context.Context, id string) (payments.PaymentSnapshot, error) {
	return unlessMissing(a.Treasury.SettleInBooks(ctx, id))
}

// SendPayment makes one attempt on the payment's rail.
func (a *Activities) SendPayment(ctx context.Context, id string) (payments.PaymentSnapshot, error) {
	defer heartbeat(ctx)()
	return unlessMissing(a.Treasury.Send(ctx, id))
}

// MarkPaymentUnknown gives up waiting for the last attempt to report.
func (a *Activities) MarkPaymentUnknown(ctx context.Context, id string) (payments.PaymentSnapshot, error) {
	return unlessMissing(a.Treasury.MarkUnknown(ctx, id))
}

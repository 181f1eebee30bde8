package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/company"
)

var payments *activities.Payments

// Payment waits for the co-signature and the objection window, then sends the
// payment until its outcome is known. It returns the payment's last state.
func Payment(ctx workflow.Context, id string) (string, error) {
	l, err := begin(ctx, id)
	if err != nil {
		return "", err
	}
	for {
		payment, err := step[company.PaymentProgress](l, "Check the signature, the clock and the pause", payments.ReviewPayment)
		for err == nil && payment.Sendable {
			if err = l.show(payment.State, "Sending"); err == nil {
				payment, err = outsideStep[company.PaymentProgress](l, "Send it to the payment system", payments.SendPayment)
			}
		}
		switch {
		case err != nil:
			return "", err
		case payment.Done && l.wake.Len() == 0: // a held payment may have been settled meanwhile
			return l.end(payment.State)
		}
		if err := l.wait(payment.Progress, paymentStage(payment)); err != nil {
			return "", err
		}
	}
}

func paymentStage(payment company.PaymentProgress) string {
	switch {
	case payment.Held:
		return "Held until the pause or quarantine ends"
	case payment.State == authority.PaymentAwaitingCosign:
		return "Waiting for a member's co-signature"
	case payment.State == authority.PaymentObjectionWindow:
		return "Co-signed; any member can still object"
	case payment.State == authority.PaymentUnknown:
		return "Waiting for a member to say whether it was paid"
	}
	return "Waiting to try the payment system again"
}

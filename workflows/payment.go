package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Payment waits for the co-signature and the objection window, and then sends the
// payment until its outcome is known.
func Payment(ctx workflow.Context, id string) (lifecycle.PaymentState, error) {
	w := start(ctx, id, steps.LoadPayment, describePayment)
	for w.running() {
		switch p := w.item; {
		case p.State == lifecycle.PaymentUnknown:
			w.wait("Waiting for a member to say whether it was paid")

		case p.State == lifecycle.PaymentAwaitingCosign && p.Declined:
			w.do("End it unsigned, and free its money", steps.EndUnsignedPayment)
		case p.State == lifecycle.PaymentAwaitingCosign:
			w.wait("Waiting for a member's co-signature")

		case p.State == lifecycle.PaymentObjectionWindow && !p.Reached(p.DueAt):
			w.waitUntil(p.DueAt, "Co-signed; any member can still object")
		case !p.Reached(p.DueAt):
			w.waitUntil(p.DueAt, "Waiting to try the payment system again")

		case p.AttemptsLeft == 0:
			w.do("Mark the outcome unknown, and tell the board", steps.MarkPaymentUnknown)
		case p.Held:
			w.wait("Held until the pause or quarantine ends")
		case p.PayerStopped:
			w.do("Stop it, as its payer may no longer act", steps.StopPayment)

		case p.State == lifecycle.PaymentObjectionWindow:
			w.do("Clear it, as nobody has objected", steps.ClearPayment)
		case p.BooksOnly:
			w.do("Settle it in the books", steps.SettlePaymentInBooks)
		default:
			w.doOutside("Send it to the payment system", steps.SendPayment)
		}
	}
	return w.result()
}

func describePayment(p payments.PaymentSnapshot) (d details) {
	d.say("Amount: %s", p.Amount)
	switch p.State {
	case lifecycle.PaymentAwaitingCosign:
		d.deadline = p.SignBy
	case lifecycle.PaymentObjectionWindow:
		d.deadline = p.DueAt
	case lifecycle.PaymentSending:
		d.say("Attempts: %d made, %d left", p.Attempts, p.AttemptsLeft)
		d.deadline = p.DueAt
	}
	d.related = []related{{"Its signatures", board.Workflow, p.ProposalID}}
	if p.For != nil {
		d.related = append(d.related, related{"It pays for", p.For.Workflow, p.For.ID})
	}
	return d
}

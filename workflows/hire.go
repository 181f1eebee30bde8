package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

const (
	// An agent is asked after a quarter of the time that it has taken so far, within these.
	minPoll = 250 * time.Millisecond
	maxPoll = time.Minute
	// lastCall is how long before the expiry an agent is asked once more.
	lastCall = time.Second
)

// Hire waits for the board, sends the task once, follows it, and pays for a
// delivery. Any other end frees the money and cancels the task.
func Hire(ctx workflow.Context, id string) (lifecycle.HireState, error) {
	const unanswered = "Nobody knows whether the agent has the task; waiting for a member, or the expiry"
	w := start(ctx, id, steps.LoadHire, describeHire)
	for w.running() {
		switch h := w.item; {
		case lifecycle.Hire.IsFinal(h.State):
			w.doOutside("Cancel the task", steps.CancelTask)
		case lifecycle.Payment.IsFinal(h.Payment):
			w.do("End it as its payment has ended", steps.CloseHire)
		case h.Reached(h.ExpiresAt):
			w.do("Close it as expired, and free its money", steps.ExpireHire)

		case h.Payment != lifecycle.PaymentHeld && h.State == lifecycle.HireDelivered:
			w.wait("Delivered, and waiting for the payment to settle")
		case h.Payment != lifecycle.PaymentHeld:
			w.waitUntil(h.ExpiresAt, "Waiting for the board's signature and its objection window")
		case h.Forbidden:
			w.do("Stop it, as it is no longer allowed", steps.StopHire)

		case h.State == lifecycle.HireDispatching && h.Reached(h.AnswerBy):
			w.do("Mark the outcome unknown, and tell the board", steps.MarkHireUnknown)
		case h.State == lifecycle.HireDispatching, h.State == lifecycle.HireUnknown:
			w.waitUntil(earliest(h.AnswerBy, h.ExpiresAt), unanswered)
		case h.State == lifecycle.HireWorking: // in a hold too, or work done in time could expire unseen
			w.waitUntil(nextPoll(h), "Waiting for the agent to deliver")
			w.doOutside("Ask for the delivery, and check it", steps.FollowHire)

		case h.Held:
			w.waitUntil(h.ExpiresAt, "Held until the pause or quarantine ends")
		case h.State == lifecycle.HireMandated:
			w.doOutside("Send the task with its mandate, once", steps.DispatchHire)
		case h.State == lifecycle.HireDelivered:
			w.do("Pay for the delivery", steps.SettleHire)
		default:
			w.do("Sign its mandate", steps.IssueMandate)
		}
	}
	return w.result()
}

func nextPoll(h hiring.Snapshot) time.Time {
	at := h.Now.Add(min(max(h.Now.Sub(h.DispatchedAt)/4, minPoll), maxPoll))
	if last := h.ExpiresAt.Add(-lastCall); !h.Reached(last) {
		return earliest(at, last)
	}
	return earliest(at, h.ExpiresAt)
}

func describeHire(h hiring.Snapshot) details {
	return details{deadline: h.ExpiresAt, related: []related{
		{"Its signatures", board.Workflow, h.ProposalID}, {"Its payment", payments.PaymentWorkflow, h.PaymentID},
	}}
}

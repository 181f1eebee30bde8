package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Handoff is the watchdog of one handoff: it reminds the receiver, opens an issue
// at the deadline, and then tells the board. A pause holds none of that.
func Handoff(ctx workflow.Context, id string) (lifecycle.HandoffState, error) {
	w := start(ctx, id, steps.LoadHandoff, describeHandoff)
	for w.running() {
		switch h := w.item; {
		case h.State == lifecycle.HandoffOverdue && h.EscalateAt.IsZero():
			w.wait("Overdue, and the board has been told")
		case h.State == lifecycle.HandoffOverdue && h.Reached(h.EscalateAt):
			w.do("Tell the board", steps.EscalateHandoff)
		case h.State == lifecycle.HandoffOverdue:
			w.waitUntil(h.EscalateAt, "Overdue: waiting for the work, or the time to tell the board")

		case h.Reached(h.DueAt):
			w.do("Open an issue for the integrator", steps.MarkHandoffOverdue)
		case h.Reached(h.RemindAt):
			w.do("Remind the receiver", steps.RemindReceiver)
		case !h.RemindAt.IsZero():
			w.waitUntil(h.RemindAt, "Waiting for the work, or the time to remind")
		default:
			w.waitUntil(h.DueAt, "Waiting for the work, or the deadline")
		}
	}
	return w.result()
}

func describeHandoff(h work.HandoffSnapshot) details {
	d := details{deadline: h.DueAt}
	d.say("The work is with %s, and is %s", h.ToSeat, h.State)
	if !h.RemindAt.IsZero() {
		d.say("Reminder: %s", formatTime(h.RemindAt))
	}
	if !h.EscalateAt.IsZero() {
		d.say("The board is told: %s", formatTime(h.EscalateAt))
	}
	return d
}

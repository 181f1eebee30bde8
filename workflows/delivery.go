package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox"
)

// Delivery sends a forum post, or notices for the board, until the receiver has it
// or its attempts are used up.
func Delivery(ctx workflow.Context, id string) (lifecycle.MessageState, error) {
	w := start(ctx, id, steps.LoadMessage, describeMessage)
	for w.running() {
		switch m := w.item; {
		case m.Held != "":
			w.waitUntil(m.NextAttemptAt, "Held: "+m.Held)
		case m.AuthorStopped:
			w.do("Give it up, as its author may no longer act", steps.AbandonMessage)
		case !m.Reached(m.NextAttemptAt):
			w.waitUntil(m.NextAttemptAt, fmt.Sprintf("Waiting to make attempt %d", m.Attempts+1))
		default:
			w.doOutside("Send it", steps.SendMessage)
		}
	}
	return w.result()
}

func describeMessage(m outbox.Snapshot) details {
	d := details{deadline: m.NextAttemptAt}
	d.say("Attempts made: %d", m.Attempts)
	return d
}

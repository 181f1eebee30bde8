package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/outbox"
)

var messages *activities.Messages

// Delivery sends a forum post, or notices for the board, until the receiver has it
// or its attempts are used up. It returns the message's last state.
func Delivery(ctx workflow.Context, id string) (string, error) {
	l, err := begin(ctx, id)
	if err != nil {
		return "", err
	}
	for {
		message, err := outsideStep[outbox.Progress](l, "Send it, unless it is held", messages.DeliverMessage)
		switch {
		case err != nil:
			return "", err
		case message.Done && l.wake.Len() > 0:
			continue // a member may have requeued it meanwhile
		case message.Done:
			return l.end(message.State)
		}
		stage := fmt.Sprintf("Waiting to make attempt %d", message.Attempts+1)
		if message.Held != "" {
			stage = "Held: " + message.Held
		}
		if err := l.wait(message.Progress, stage); err != nil {
			return "", err
		}
	}
}

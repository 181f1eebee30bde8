package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/company"
)

var handoffs *activities.Handoffs

// handoffStages words the wait for each alarm, and the step that raises it.
var handoffStages = map[company.Alarm]struct{ waiting, raising string }{
	company.AlarmRemind:   {"Waiting for the work, or the time to remind", "Remind the receiver"},
	company.AlarmOverdue:  {"Waiting for the work, or the deadline", "Open an issue for the integrator"},
	company.AlarmEscalate: {"Overdue: waiting for the work, or the time to tell the board", "Tell the board"},
	"":                    {waiting: "Overdue, and the board has been told"},
}

// Handoff is the watchdog of one handoff: it reminds the receiver, opens an issue
// at the deadline, and then tells the board. It returns the handoff's last state.
func Handoff(ctx workflow.Context, id string) (string, error) {
	l, err := begin(ctx, id)
	if err != nil {
		return "", err
	}
	for {
		handoff, err := step[company.HandoffProgress](l, "Look at the handoff", handoffs.ReviewHandoff)
		// After an outage, several alarms can be due at once.
		for err == nil && handoff.Next != "" && handoff.Wait <= 0 {
			handoff, err = step[company.HandoffProgress](l, handoffStages[handoff.Next].raising, handoffs.RaiseHandoffAlarm, handoff.Next)
		}
		switch {
		case err != nil:
			return "", err
		case handoff.Done:
			return l.end(handoff.State)
		}
		if err := l.wait(handoff.Progress, handoffStages[handoff.Next].waiting); err != nil {
			return "", err
		}
	}
}

package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Run keeps the time of one run of a seat's agent. The command is its runner's, which
// reports to bylaw: this ends an attempt that overruns, and a run that nobody tries again.
func Run(ctx workflow.Context, id string) (lifecycle.RunState, error) {
	w := start(ctx, id, steps.LoadRun, describeRun)
	for w.running() {
		switch r := w.item; {
		case r.Stop != "":
			w.do("Stop it, for a pause or a revocation", steps.SettleRun)
		case r.State == lifecycle.RunRunning && r.Reached(r.Deadline):
			w.do("Time the attempt out", steps.SettleRun)
		case r.State == lifecycle.RunRunning:
			w.waitUntil(r.Deadline, "Waiting for the command to end, or its timeout")
		case r.Reached(r.Deadline):
			w.do("Give up, as no runner has tried again", steps.SettleRun)
		default:
			w.waitUntil(r.Deadline, "Waiting for a runner to try again")
		}
	}
	return w.result()
}

func describeRun(r runs.Snapshot) details {
	d := details{deadline: r.Deadline}
	d.say("Attempt %d of the %s seat, for %s", r.Attempt, r.Seat, r.Cause)
	if !r.RetryAt.IsZero() {
		d.say("Next attempt: from %s", formatTime(r.RetryAt))
	}
	return d
}

// Routine is what a routine's schedule starts. It returns the seats for which the routine now waits.
func Routine(ctx workflow.Context, name string) (seats []string, err error) {
	marking := workflow.ExecuteLocalActivity(local(ctx, "Mark the routine due"), steps.MarkRoutineDue, name, workflow.GetInfo(ctx).WorkflowStartTime)
	err = marking.Get(ctx, &seats)
	return seats, err
}

package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/hire"
)

var hires *activities.Hires

// Hire waits for the board, sends the task once, follows it, and pays for a
// delivery. Any other end frees the money and cancels the task. It returns the
// hire's last state.
func Hire(ctx workflow.Context, id string) (string, error) {
	l, err := begin(ctx, id)
	if err != nil {
		return "", err
	}
	for {
		job, err := step[hire.Progress](l, "Check the board, the certification and the clock", hires.ReviewHire)
		if err == nil && job.Next == hire.Dispatch {
			job, err = outsideStep[hire.Progress](l, "Send the task with its mandate, once", hires.DispatchHire)
		} else if err == nil && job.Next == hire.Follow {
			job, err = outsideStep[hire.Progress](l, "Ask for the delivery, check it and settle", hires.FollowHire)
		}
		if err == nil && job.Next == hire.Cancel {
			job, err = outsideStep[hire.Progress](l, "Cancel the task", hires.CancelHire)
		}
		switch {
		case err != nil:
			return "", err
		case job.Done:
			return l.end(job.State)
		case job.Next == hire.Dispatch:
			continue // a hold ended just now
		}
		if err := l.wait(job.Progress, hireStage(job)); err != nil {
			return "", err
		}
	}
}

func hireStage(job hire.Progress) string {
	switch {
	case job.Next == hire.Follow:
		return "Waiting for the agent to deliver"
	case job.Held:
		return "Held until the pause or quarantine ends"
	case job.State == hire.Delivered:
		return "Delivered, and waiting for the payment to settle"
	case job.State == hire.Dispatching || job.State == hire.Unknown:
		return "Nobody knows whether the agent has the task; waiting for a member, or the expiry"
	}
	return "Waiting for the board's signature and its objection window"
}

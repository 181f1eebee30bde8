package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/anchoring"
)

const (
	firstAnchorPoll = 100 * time.Millisecond
	lastAnchorPoll  = 15 * time.Second
	// A witness that keeps failing is left to the next run.
	witnessAttempts = 3
)

// Anchor publishes a checkpoint of the ledger to every witness that lacks one,
// and waits up to patience for each to confirm it.
func Anchor(ctx workflow.Context, patience time.Duration) (anchoring.Outcome, error) {
	display, err := newDisplay(ctx)
	if err != nil {
		return anchoring.Outcome{}, err
	}
	const prepare = "Prove that the ledger extends its anchors, and pick a checkpoint"
	display.setStage(prepare)
	var plan anchoring.Plan
	if err := workflow.ExecuteActivity(outside(ctx, prepare, 0), steps.PrepareAnchor).Get(ctx, &plan); err != nil {
		return anchoring.Outcome{}, err
	}
	outcome := anchoring.Outcome{Plan: plan, Failures: make([]string, len(plan.Witnesses))}

	display.setStage(fmt.Sprintf("Waiting for the witnesses to confirm %d records", plan.Size))
	deadline, publishing := workflow.Now(ctx).Add(patience), workflow.NewWaitGroup(ctx)
	for i, witness := range plan.Witnesses {
		publishing.Go(ctx, func(ctx workflow.Context) {
			if failure := publish(ctx, witness, plan.Size, deadline); failure != nil {
				outcome.Failures[i] = causeOf(failure)
				err = errors.Join(err, workflow.ExecuteActivity(outside(ctx, "Record that "+witness+" failed", 0),
					steps.FailAnchor, witness, outcome.Failures[i]).Get(ctx, nil))
			}
		})
	}
	publishing.Wait(ctx)
	display.status.State = outcome.State()
	display.setStage("Ended as " + outcome.State())
	return outcome, err
}

func publish(ctx workflow.Context, witness string, size int64, deadline time.Time) error {
	ctx = outside(ctx, "Publish to "+witness, witnessAttempts)
	for poll := firstAnchorPoll; ; poll = min(2*poll, lastAnchorPoll) {
		var held bool
		if err := workflow.ExecuteActivity(ctx, steps.PublishAnchor, witness, size).Get(ctx, &held); err != nil || held {
			return err
		}
		if !workflow.Now(ctx).Before(deadline) {
			return errors.New("it has not confirmed the checkpoint yet; the next run goes on with it")
		}
		if err := workflow.NewTimerWithOptions(ctx, poll, workflow.TimerOptions{Summary: "Wait for " + witness}).Get(ctx, nil); err != nil {
			return err
		}
	}
}

// causeOf returns an activity's own words, without Temporal's around them.
func causeOf(err error) string {
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return cause.Message()
	}
	return err.Error()
}

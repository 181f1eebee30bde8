package namespace

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

// EnsureEvery creates the schedule that has the action's id, or brings its interval up to date.
func EnsureEvery(ctx context.Context, temporalClient client.Client, action *client.ScheduleWorkflowAction, every time.Duration) error {
	every = max(every.Round(time.Second), time.Second) // all that a schedule can keep
	spec := client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: every}}}
	// After an outage only the last missed run starts, and it covers all the others.
	catchUp := max(every, 10*time.Second)

	handle := temporalClient.ScheduleClient().GetHandle(ctx, action.ID)
	found, err := handle.Describe(ctx)
	if is[*serviceerror.NotFound](err) {
		_, err = temporalClient.ScheduleClient().Create(ctx, client.ScheduleOptions{
			ID: action.ID, Spec: spec, Action: action, Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: catchUp,
		})
	} else if err == nil && !slices.Equal(found.Schedule.Spec.Intervals, spec.Intervals) {
		err = handle.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(old client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			schedule := old.Description.Schedule
			schedule.Spec, schedule.Action, schedule.Policy.CatchupWindow = &spec, action, catchUp
			return &client.ScheduleUpdate{Schedule: &schedule}, nil
		}})
	}
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return nil // another replica was first
	}
	return err
}

// DeleteSchedule deletes a schedule, if there is one.
func DeleteSchedule(ctx context.Context, temporalClient client.Client, id string) error {
	if err := temporalClient.ScheduleClient().GetHandle(ctx, id).Delete(ctx); !is[*serviceerror.NotFound](err) {
		return err
	}
	return nil
}

// Package workflows holds each kind of item's lifecycle, one to a file. Temporal
// owns their time and retries, and Postgres their truth: a workflow carries only
// an id, begins by loading its item, and so can be started afresh at any point.
package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/store"
	"github.com/bylaw/bylaw/internal/temporalns"
)

const (
	localTimeout   = 2 * time.Minute
	outsideTimeout = 10 * time.Minute
	// minWait keeps a clock that runs ahead of the database's from making a busy loop.
	minWait = 20 * time.Millisecond
)

var retryForever = &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 30 * time.Second}

// lifecycle is what all items' workflows share: steps, waiting, and saying what they do.
type lifecycle struct {
	ctx    workflow.Context
	id     string
	status temporalns.Status
	// indexedState is the state that Temporal's search attribute holds.
	indexedState string
	wake         workflow.ReceiveChannel

	timer       workflow.Future // for status.Deadline, or nil
	cancelTimer workflow.CancelFunc
}

func begin(ctx workflow.Context, id string) (*lifecycle, error) {
	l := &lifecycle{ctx: ctx, id: id, wake: workflow.GetSignalChannel(ctx, store.SignalWake)}
	l.indexedState, _ = workflow.GetTypedSearchAttributes(ctx).GetKeyword(temporalns.State)
	return l, workflow.SetQueryHandler(ctx, temporalns.QueryStatus, func() (temporalns.Status, error) { return l.status, nil })
}

// step runs an activity that touches only Postgres, until it succeeds. Its first argument is the item's id.
func step[T any](l *lifecycle, summary string, activity any, more ...any) (result T, err error) {
	l.say(summary)
	l.dropWakes()
	ctx := workflow.WithLocalActivityOptions(l.ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: localTimeout, ScheduleToCloseTimeout: 365 * 24 * time.Hour, RetryPolicy: retryForever, Summary: summary,
	})
	err = workflow.ExecuteLocalActivity(ctx, activity, append([]any{l.id}, more...)...).Get(ctx, &result)
	return result, err
}

// outsideStep is step for an activity that leaves the machine. It must heartbeat.
func outsideStep[T any](l *lifecycle, summary string, activity any, more ...any) (result T, err error) {
	l.say(summary)
	l.dropWakes()
	ctx := workflow.WithActivityOptions(l.ctx, workflow.ActivityOptions{
		StartToCloseTimeout: outsideTimeout, HeartbeatTimeout: activities.HeartbeatTimeout, RetryPolicy: retryForever, Summary: summary,
	})
	err = workflow.ExecuteActivity(ctx, activity, append([]any{l.id}, more...)...).Get(ctx, &result)
	return result, err
}

// dropWakes discards wake-ups that the step about to read the item makes needless.
func (l *lifecycle) dropWakes() {
	for l.wake.ReceiveAsync(nil) { //nolint:revive // receiving is the work
	}
}

// wait blocks until the item's deadline, a wake-up, or a signal on one of the
// other channels, which it leaves there. Its error ends this run of the workflow:
// return it.
func (l *lifecycle) wait(progress govern.Progress, stage string, others ...workflow.ReceiveChannel) error {
	if err := l.show(progress.State, stage); err != nil {
		return err
	}
	if info := workflow.GetInfo(l.ctx); info.GetContinueAsNewSuggested() && !pending(others) {
		return workflow.NewContinueAsNewError(l.ctx, info.WorkflowType.Name, l.id)
	}
	l.setTimer(progress, stage)

	selector := workflow.NewSelector(l.ctx)
	for _, channel := range append([]workflow.ReceiveChannel{l.wake, l.ctx.Done()}, others...) {
		selector.AddReceive(channel, func(workflow.ReceiveChannel, bool) {})
	}
	if l.timer != nil {
		selector.AddFuture(l.timer, func(workflow.Future) { l.timer = nil })
	}
	selector.Select(l.ctx)
	return l.ctx.Err()
}

// setTimer keeps one timer for each deadline, however often the workflow wakes.
func (l *lifecycle) setTimer(progress govern.Progress, stage string) {
	if l.timer != nil && !progress.Deadline.Equal(l.status.Deadline) {
		l.cancelTimer()
		l.timer = nil
	}
	if l.status.Deadline = progress.Deadline; l.timer == nil && !progress.Deadline.IsZero() {
		var ctx workflow.Context
		ctx, l.cancelTimer = workflow.WithCancel(l.ctx)
		l.timer = workflow.NewTimerWithOptions(ctx, max(progress.Wait, minWait), workflow.TimerOptions{Summary: stage})
	}
}

// end shows the item's last state, and returns it as the workflow's result.
func (l *lifecycle) end(state string) (string, error) {
	l.status.Deadline = time.Time{}
	return state, l.show(state, "Ended as "+state)
}

func (l *lifecycle) show(state, stage string) error {
	l.say(stage)
	if l.status.State = state; state == l.indexedState {
		return nil
	}
	l.indexedState = state
	return workflow.UpsertTypedSearchAttributes(l.ctx, temporalns.State.ValueSet(state))
}

func (l *lifecycle) say(stage string) {
	l.status.Stage = stage
	workflow.SetCurrentDetails(l.ctx, stage)
}

func pending(channels []workflow.ReceiveChannel) bool {
	for _, channel := range channels {
		if channel.Len() > 0 {
			return true
		}
	}
	return false
}

package workflows

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

const (
	localTimeout   = 2 * time.Minute
	outsideTimeout = 10 * time.Minute
	// minWait keeps a clock that runs ahead of the database's from making a busy loop.
	minWait = 20 * time.Millisecond
)

var retryForever = &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 30 * time.Second}

type snapshot[S ~string] interface{ Common() lifecycle.Snapshot[S] }

// activity takes an item's id, and returns the item as it leaves it.
type activity[T any] = func(context.Context, string) (T, error)

// run is one run of an item's workflow. Like a bufio.Scanner, it keeps its first
// error and does nothing after it, so that a lifecycle reads without error handling.
type run[S ~string, T snapshot[S]] struct {
	ctx workflow.Context
	id  string
	// item is as the last activity left it. It is stale after a wait.
	item  T
	stale bool
	err   error

	load     activity[T]
	describe func(T) details
	display  *display
	wake     workflow.ReceiveChannel
	// signals, if set, is a channel of the lifecycle's own. It must take what is there before it looks at item.
	signals workflow.ReceiveChannel

	timer       workflow.Future
	timerAt     time.Time
	cancelTimer workflow.CancelFunc
}

func start[S ~string, T snapshot[S]](ctx workflow.Context, id string, load activity[T], describe func(T) details) *run[S, T] {
	r := &run[S, T]{ctx: ctx, id: id, stale: true, load: load, describe: describe, wake: workflow.GetSignalChannel(ctx, store.SignalWake)}
	r.display, r.err = newDisplay(ctx)
	return r
}

// running brings item up to date, and reports whether there is more to do.
func (r *run[S, T]) running() bool {
	// An item that has ended may have been opened again, as a post is when it is requeued.
	for r.err == nil && !r.signalled() && (r.stale || r.item.Common().Done && r.wake.Len() > 0) {
		r.do("Load it", r.load)
	}
	return r.err == nil && (r.signalled() || !r.item.Common().Done)
}

func (r *run[S, T]) signalled() bool { return r.signals != nil && r.signals.Len() > 0 }

// result returns the item's last state.
func (r *run[S, T]) result() (S, error) {
	state := r.item.Common().State
	if r.err == nil {
		last := r.describe(r.item)
		last.deadline = time.Time{}
		r.err = r.display.show(string(state), "Ended as "+string(state), last)
	}
	return state, r.err
}

// do runs an activity that touches only Postgres, until it succeeds.
func (r *run[S, T]) do(summary string, step activity[T]) {
	r.execute(summary, func() workflow.Future { return workflow.ExecuteLocalActivity(local(r.ctx, summary), step, r.id) })
}

// doWith is do for an activity with one more argument.
func doWith[S ~string, T snapshot[S], A any](r *run[S, T], summary string, step func(context.Context, string, A) (T, error), argument A) {
	r.execute(summary, func() workflow.Future {
		return workflow.ExecuteLocalActivity(local(r.ctx, summary), step, r.id, argument)
	})
}

// doOutside is do for an activity that leaves the machine. It must heartbeat.
func (r *run[S, T]) doOutside(summary string, step activity[T]) {
	r.show(summary)
	r.execute(summary, func() workflow.Future { return workflow.ExecuteActivity(outside(r.ctx, summary, 0), step, r.id) })
}

func (r *run[S, T]) execute(summary string, begin func() workflow.Future) {
	if r.err != nil {
		return
	}
	r.display.setStage(summary)
	// The activity reads the item, which makes earlier wake-ups needless.
	for r.wake.ReceiveAsync(nil) { //nolint:revive // receiving is the work
	}
	var item T
	r.err = begin().Get(r.ctx, &item)
	r.item, r.stale = item, false
}

func local(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: localTimeout, ScheduleToCloseTimeout: 365 * 24 * time.Hour, RetryPolicy: retryForever, Summary: summary,
	})
}

// outside gives the options of an activity that is tried that often, or for ever if 0.
func outside(ctx workflow.Context, summary string, attempts int32) workflow.Context {
	retry := *retryForever
	retry.MaximumAttempts = attempts
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: outsideTimeout, HeartbeatTimeout: activities.HeartbeatTimeout, RetryPolicy: &retry, Summary: summary,
	})
}

// wait blocks until a wake-up or a signal.
func (r *run[S, T]) wait(stage string) { r.waitUntil(time.Time{}, stage) }

// waitUntil is wait, but ends at a time of the database's clock too, if that is set.
func (r *run[S, T]) waitUntil(at time.Time, stage string) {
	r.show(stage)
	if r.err != nil {
		return
	}
	if info := workflow.GetInfo(r.ctx); info.GetContinueAsNewSuggested() && !r.signalled() {
		r.err = workflow.NewContinueAsNewError(r.ctx, info.WorkflowType.Name, r.id)
		return
	}
	r.setTimer(at, stage)
	selector := workflow.NewSelector(r.ctx)
	for _, channel := range []workflow.ReceiveChannel{r.wake, r.ctx.Done(), r.signals} {
		if channel != nil {
			selector.AddReceive(channel, func(workflow.ReceiveChannel, bool) {})
		}
	}
	if r.timer != nil {
		selector.AddFuture(r.timer, func(workflow.Future) { r.timer = nil })
	}
	selector.Select(r.ctx)
	r.stale, r.err = true, r.ctx.Err()
}

// setTimer keeps one timer for each time, however often the workflow wakes.
func (r *run[S, T]) setTimer(at time.Time, stage string) {
	if r.timer != nil && !at.Equal(r.timerAt) {
		r.cancelTimer()
		r.timer = nil
	}
	if r.timer == nil && !at.IsZero() {
		var ctx workflow.Context
		ctx, r.cancelTimer = workflow.WithCancel(r.ctx)
		r.timerAt = at
		r.timer = workflow.NewTimerWithOptions(ctx, max(at.Sub(r.item.Common().Now), minWait), workflow.TimerOptions{Summary: stage})
	}
}

func (r *run[S, T]) show(stage string) {
	if r.err == nil {
		r.err = r.display.show(string(r.item.Common().State), stage, r.describe(r.item))
	}
}

// earliest returns the first of the times that are set.
func earliest(times ...time.Time) (first time.Time) {
	for _, at := range times {
		if first.IsZero() || !at.IsZero() && at.Before(first) {
			first = at
		}
	}
	return first
}

// Package relay keeps Temporal in step with Postgres: it delivers the wake-ups that
// transactions commit, and restarts workflows that are lost.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/server/telemetry/traceparent"
	"github.com/bylaw/bylaw/workflows/namespace"
)

const (
	relayBatch       = 32
	relayConcurrency = 8
	// runawayBatch is what each of the Runaways gets in a relayPoll.
	runawayBatch = 2
	// relayPoll finds rows that another process left behind.
	relayPoll = 500 * time.Millisecond
	// No delivery begins later than this after its claim, which soon lapses. One that has
	// begun gets its own time: cutting it off would waste a busy Temporal's work.
	beginWithin     = 3 * time.Second
	deliveryTimeout = 10 * time.Second
	// busyRate is the changes a second from which callers count as busy.
	busyRate       = 1500
	failureBackoff = time.Second
)

// Relay starts and signals workflows from the outbox, at least once each. Any
// number may run on one database.
type Relay struct {
	Writer    *ledger.Writer
	Temporal  client.Client
	TaskQueue string
	// ConsoleURL ends in a slash.
	ConsoleURL string
	// Runaways, if set, returns the seats whose backlog must not take the processor from everyone else.
	Runaways func() []string
	Log      *slog.Logger

	runawaysServedAt time.Time
}

// Run delivers until ctx ends. While Temporal is away, rows wait.
func (r *Relay) Run(ctx context.Context) error {
	// Urgent wake-ups have a loop of their own, so that they wait for no batch of the others.
	var loops sync.WaitGroup
	loops.Go(func() { r.run(ctx, true) })
	loops.Go(func() { r.run(ctx, false) })
	loops.Wait()
	return nil
}

func (r *Relay) run(ctx context.Context, urgent bool) {
	failing := false
	for ctx.Err() == nil {
		began, written := time.Now(), r.Writer.Committed()
		claimed, err := r.deliverBatch(ctx, urgent)
		if err != nil && !failing && ctx.Err() == nil {
			r.Log.Warn("workflows cannot be woken for now; calls still commit", "error", err)
		}
		poll, committed := relayPoll, r.Writer.Wakes(urgent)
		failing = err != nil
		if failing {
			poll, committed = failureBackoff, nil
		} else if claimed >= relayBatch {
			// A workflow costs as much as a hundred calls, so a backlog takes turns with busy callers.
			poll, committed = time.Since(began), nil
			if urgent || float64(r.Writer.Committed()-written) < busyRate*poll.Seconds() {
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-committed:
		case <-time.After(poll):
		}
	}
}

func (r *Relay) deliverBatch(ctx context.Context, urgent bool) (int, error) {
	claim := ledger.WakeClaim{Urgent: urgent, Limit: relayBatch}
	if !urgent && r.Runaways != nil {
		claim.Slowed = r.Runaways()
		if time.Since(r.runawaysServedAt) >= relayPoll {
			claim.SlowedLimit, r.runawaysServedAt = runawayBatch, time.Now()
		}
	}
	wakes, err := ledger.ClaimWakes(ctx, r.Writer.Pool(), claim)
	if err != nil || len(wakes) == 0 {
		return 0, err
	}

	claimedAt := time.Now()
	var mu sync.Mutex
	var delivered []int64
	var group errgroup.Group
	group.SetLimit(relayConcurrency)
	for _, ofOneWorkflow := range byWorkflow(wakes) {
		group.Go(func() error {
			for _, wake := range ofOneWorkflow {
				if time.Since(claimedAt) > beginWithin {
					break
				}
				if err := r.deliver(traceparent.Resume(ctx, wake.Trace), wake); err != nil {
					return err
				}
				mu.Lock()
				delivered = append(delivered, wake.ID)
				mu.Unlock()
			}
			return nil
		})
	}
	failed := group.Wait()
	return len(wakes), errors.Join(failed, ledger.DeleteWakes(ctx, r.Writer.Pool(), delivered))
}

// byWorkflow groups wakes, in order. Two sent at once could both try to start their workflow.
func byWorkflow(wakes []ledger.ClaimedWake) (groups [][]ledger.ClaimedWake) {
	for _, w := range wakes {
		at := slices.IndexFunc(groups, func(group []ledger.ClaimedWake) bool {
			return group[0].Item == w.Item && group[0].Workflow == w.Workflow
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], w)
	}
	return groups
}

// deliver may start a workflow whose item has ended. Every workflow begins by
// loading its item, so that one ends at once.
func (r *Relay) deliver(ctx context.Context, wake ledger.ClaimedWake) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	attributes := []temporal.SearchAttributeUpdate{namespace.Seat.ValueSet(wake.Owner), namespace.State.ValueSet(wake.State)}
	if wake.Class != nil {
		attributes = append(attributes, namespace.Class.ValueSet(*wake.Class))
	}
	options := client.StartWorkflowOptions{
		ID: namespace.WorkflowID(r.Writer.ID(), wake.Workflow, wake.Item), TaskQueue: r.TaskQueue,
		WorkflowIDReusePolicy:    enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary:            wake.Summary, Memo: namespace.Memo, TypedSearchAttributes: temporal.NewSearchAttributes(attributes...),
		Priority: priorityOf(wake),
	}
	if wake.State != "" { // the item that gathers notices has no state, and no page
		options.StaticDetails = "[Open it in the console](" + r.ConsoleURL + "items/" + wake.Item + ")"
	}
	var err error
	if wake.Signal == "" {
		options.EnableEagerStart = true
		_, err = r.Temporal.ExecuteWorkflow(ctx, options, wake.Workflow, wake.Item)
	} else {
		var payload any
		if len(wake.Payload) > 0 {
			payload = json.RawMessage(wake.Payload)
		}
		_, err = r.Temporal.SignalWithStartWorkflow(ctx, options.ID, wake.Signal, payload, options, wake.Workflow, wake.Item)
	}
	if _, running := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); running && wake.Signal == "" {
		return nil
	}
	return err
}

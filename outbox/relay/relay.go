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

	"github.com/jackc/pgx/v5"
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
	// relayPoll finds rows that another process left behind.
	relayPoll = 500 * time.Millisecond
	// No delivery begins later than this after its claim, which soon lapses. One that has
	// begun gets its own time: cutting it off would waste a busy Temporal's work.
	beginWithin     = 3 * time.Second
	deliveryTimeout = 10 * time.Second
	// busyRate is the changes a second from which callers count as busy.
	busyRate       = 1500
	failureBackoff = time.Second

	// Claims and deletions need not reach the disk: losing one only repeats a wake-up.
	withoutFlush = `select set_config('synchronous_commit', 'off', true)`
	// Signals go before starts, so that a backlog of new work delays no vote.
	claimWakes = `
		with claimed as (
			update outbox set due_at = now() + interval '5 seconds' where id = any(array(
				select id from (select id from outbox where (signal = '') = false and due_at <= now()
					order by due_at limit $1 for update skip locked) signals
				union all
				select id from (select id from outbox where (signal = '') = true and due_at <= now()
					order by due_at limit $1 for update skip locked) starts))
			returning id, workflow, item, signal, payload, trace)
		select claimed.id, claimed.workflow, item, signal, payload,
			coalesce(summary, ''), coalesce(owner, ''), coalesce(state, ''), class, coalesce(trace, '')
		from claimed left join lateral (select summary, owner, state, class from items where id = item limit 1) items on true
		order by signal = '', claimed.id`
)

// Relay starts and signals workflows from the outbox, at least once each. Any
// number may run on one database.
type Relay struct {
	Writer    *ledger.Writer
	Temporal  client.Client
	TaskQueue string
	Log       *slog.Logger
}

type wake struct {
	ID                     int64
	Workflow, Item, Signal string
	Payload                []byte
	Summary, Owner, State  string
	Class                  *int64
	Trace                  string
}

// Run delivers until ctx ends. While Temporal is away, rows wait.
func (r *Relay) Run(ctx context.Context) error {
	failing := false
	for ctx.Err() == nil {
		began, written := time.Now(), r.Writer.Committed()
		claimed, err := r.deliverBatch(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			r.Log.Warn("workflows cannot be woken for now; calls still commit", "error", err)
		}
		poll, committed := relayPoll, r.Writer.Wakes()
		if failing = err != nil; failing {
			poll, committed = failureBackoff, nil
		} else if claimed >= relayBatch {
			// A workflow costs as much as a hundred calls, so a backlog takes turns with busy callers.
			if poll, committed = time.Since(began), nil; float64(r.Writer.Committed()-written) < busyRate*poll.Seconds() {
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-committed:
		case <-time.After(poll):
		}
	}
	return nil
}

func (r *Relay) deliverBatch(ctx context.Context) (int, error) {
	var wakes []wake
	claim := &pgx.Batch{}
	claim.Queue(withoutFlush)
	claim.Queue(claimWakes, relayBatch).Query(func(rows pgx.Rows) (err error) {
		wakes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[wake])
		return err
	})
	if err := r.Writer.Pool().SendBatch(ctx, claim).Close(); err != nil || len(wakes) == 0 {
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

	done := &pgx.Batch{}
	done.Queue(withoutFlush)
	done.Queue(`delete from outbox where id = any($1)`, delivered)
	return len(wakes), errors.Join(failed, r.Writer.Pool().SendBatch(ctx, done).Close())
}

// byWorkflow groups wakes, in order. Two sent at once could both try to start their workflow.
func byWorkflow(wakes []wake) (groups [][]wake) {
	for _, w := range wakes {
		at := slices.IndexFunc(groups, func(group []wake) bool { return group[0].Item == w.Item && group[0].Workflow == w.Workflow })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], w)
	}
	return groups
}

// deliver may start a workflow whose item has ended. Every workflow begins by
// loading its item, so that one ends at once.
func (r *Relay) deliver(ctx context.Context, wake wake) error {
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

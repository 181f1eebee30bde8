package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	temporalworkflow "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/workflows/namespace"
)

const (
	minSweepInterval = 5 * time.Second
	maxSweepInterval = 5 * time.Minute
	// restPerItem keeps the sweep to a small share of the time, however many items are open.
	restPerItem  = 10 * time.Millisecond
	sweepTimeout = 2 * time.Minute
)

// Sweep mends Temporal from Postgres: it restarts the workflow of any open item
// that has none, or one of an earlier release, after setting up again whatever Temporal has lost.
type Sweep struct {
	Pool     *ledger.DB
	Temporal client.Client
	LedgerID string
	// Prepare creates the namespace, schedules and the like, if they are missing.
	Prepare func(context.Context) error
	Log     *slog.Logger

	openItems int // at the last sweep
}

// Run sweeps until ctx ends.
func (s *Sweep) Run(ctx context.Context) error {
	for failing := false; ; {
		err := s.Once(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.Log.Warn("could not check for lost workflows", "error", err)
		}
		rest := min(maxSweepInterval, max(minSweepInterval, restPerItem*time.Duration(s.openItems)))
		failing = err != nil
		if failing {
			rest = minSweepInterval
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rest):
		}
	}
}

// Once sweeps once. Temporal's listing lags, so it may start a workflow that is
// running, which does nothing.
func (s *Sweep) Once(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	if err := s.Prepare(ctx); err != nil {
		return err
	}

	items, err := ledger.ItemsWithoutWake(ctx, s.Pool)
	if err != nil {
		return err
	}
	s.openItems = len(items)
	lost := map[string]string{} // items, by the ids of their workflows
	for _, item := range items {
		lost[namespace.WorkflowID(s.LedgerID, item.Workflow, item.ID)] = item.ID
	}

	err = s.visitRunning(ctx, func(run *temporalworkflow.WorkflowExecutionInfo) error {
		if namespace.IsCurrent(run) {
			delete(lost, run.GetExecution().GetWorkflowId())
			return nil
		}
		return s.endOutdated(ctx, run.GetExecution())
	})
	if err != nil {
		return err
	}
	if len(lost) == 0 {
		return nil
	}
	return ledger.StartWorkflows(ctx, s.Pool, slices.Collect(maps.Values(lost)))
}

// visitRunning visits the running workflows of items. A run of the anchor schedule has none, and ends by itself.
func (s *Sweep) visitRunning(ctx context.Context, visit func(*temporalworkflow.WorkflowExecutionInfo) error) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1000, Query: fmt.Sprintf(
		"ExecutionStatus = 'Running' and TaskQueue = '%s' and WorkflowType != 'anchor'", namespace.TaskQueue(s.LedgerID))}
	for more := true; more; {
		page, err := s.Temporal.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		for _, run := range page.GetExecutions() {
			if err := visit(run); err != nil {
				return err
			}
		}
		request.NextPageToken, more = page.GetNextPageToken(), len(page.GetNextPageToken()) > 0
	}
	return nil
}

// endOutdated is how running workflows are migrated: their items are then lost, and start afresh.
func (s *Sweep) endOutdated(ctx context.Context, run *common.WorkflowExecution) error {
	err := s.Temporal.TerminateWorkflow(ctx, run.GetWorkflowId(), run.GetRunId(), "bylaw was upgraded; a new run goes on from the item's state")
	if _, ended := errors.AsType[*serviceerror.NotFound](err); ended {
		return nil
	}
	return err
}

package anchoring

import (
	"context"
	"fmt"
	"slices"
	"time"
	"uuid"

	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/workflows/namespace"
)

// Workflow is the name of the workflow that anchors.
const Workflow = "anchor"

const (
	// A run waits for a witness for at most this long, and then ends on its own.
	maxPatience = 30 * time.Minute
	// runTimeout ends one that hangs all the same, so that the schedule goes on.
	runTimeout = maxPatience + 15*time.Minute
	summary    = "Publish a checkpoint of the ledger to its witnesses"
)

// Outcome is how a run ended.
type Outcome struct {
	Plan Plan `json:"plan"`
	// Failures says, for each of the plan's witnesses, why it lacks the checkpoint, or is "".
	Failures []string `json:"failures"`
}

// The ways that a run ends.
const (
	Alarmed  = "alarm"
	Failed   = "failed"
	Skipped  = "skipped"
	Anchored = "anchored"
)

// State says how the run ended.
func (o Outcome) State() string {
	switch {
	case o.Plan.Alarm != "":
		return Alarmed
	case slices.ContainsFunc(o.Failures, func(failure string) bool { return failure != "" }):
		return Failed
	case len(o.Plan.Witnesses) == 0:
		return Skipped
	}
	return Anchored
}

// EnsureSchedule creates the ledger's schedule, or brings its interval up to date.
func EnsureSchedule(ctx context.Context, temporalClient client.Client, ledgerID string, every time.Duration) error {
	err := namespace.EnsureEvery(ctx, temporalClient, &client.ScheduleWorkflowAction{
		ID: namespace.WorkflowID(ledgerID, Workflow, ledgerID), Workflow: Workflow, TaskQueue: namespace.TaskQueue(ledgerID), StaticSummary: summary,
		// A slow witness must not keep the others from their next turn.
		Args: []any{min(max(every, time.Second), maxPatience)}, WorkflowExecutionTimeout: runTimeout,
	}, every)
	if err != nil {
		return fmt.Errorf("set up the anchoring schedule: %w", err)
	}
	return nil
}

// Run anchors now, and waits for the outcome. It is a run of its own, since one
// under way may have picked its checkpoint already; runs can safely overlap.
func Run(ctx context.Context, temporalClient client.Client, ledgerID string) (outcome Outcome, err error) {
	run, err := temporalClient.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: namespace.WorkflowID(ledgerID, Workflow, uuid.NewV4().String()), TaskQueue: namespace.TaskQueue(ledgerID),
		StaticSummary: summary, WorkflowExecutionTimeout: runTimeout,
	}, Workflow, maxPatience)
	if err == nil {
		err = run.Get(ctx, &outcome)
	}
	return outcome, err
}

package bench

import (
	"context"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	textbookName   = "textbook" // its namespace and task queue
	textbookSignal = "vote"
	// workflowCallers keeps Temporal busy in the scenarios that measure a rate of workflows.
	workflowCallers = 16
)

// textbookWorkflow is an approval as a tutorial would write it: two signals and
// five regular activities. The activities do nothing, so it measures Temporal alone.
func textbookWorkflow(ctx workflow.Context) error {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	for _, step := range []string{"load", "count", "count", "execute", "record"} {
		if step == "count" {
			workflow.GetSignalChannel(ctx, textbookSignal).Receive(ctx, nil)
		}
		if err := workflow.ExecuteActivity(ctx, doNothing).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func doNothing(context.Context) error { return nil }

// textbook is the workload that takes one textbook workflow from start to end, on this company's Temporal server.
func (c *company) textbook(ctx context.Context) workload {
	return lazily(func() (workload, error) { return c.startTextbook(ctx) })
}

func (c *company) startTextbook(ctx context.Context) (workload, error) {
	temporal, err := c.dialTemporal(ctx, textbookName)
	if err != nil {
		return nil, err
	}
	_, err = temporal.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace:                        textbookName,
		WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	if err != nil {
		return nil, err
	}
	w := worker.New(temporal, textbookName, worker.Options{})
	w.RegisterWorkflow(textbookWorkflow)
	w.RegisterActivity(doNothing)
	if err := w.Start(); err != nil {
		return nil, err
	}
	c.bench.onClose(func() error { w.Stop(); return nil })

	runOne := func(ctx context.Context) error {
		run, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: textbookName}, textbookWorkflow)
		if err != nil {
			return err
		}
		for range 2 {
			if err := temporal.SignalWorkflow(ctx, run.GetID(), run.GetRunID(), textbookSignal, nil); err != nil {
				return err
			}
		}
		return run.Get(ctx, nil)
	}
	return func() (operation, error) { return runOne, nil }, nil
}

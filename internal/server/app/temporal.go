package app

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/interceptor"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/server/telemetry"
	"github.com/bylaw/bylaw/workflows"
	"github.com/bylaw/bylaw/workflows/namespace"
)

const workerRestartPause = time.Second

// The SDK would keep 10,000 waiting workflows in memory, for the collector to scan. Any other is replayed when it wakes.
func init() { worker.SetStickyWorkflowCacheSize(2000) }

func wireTemporal(_ context.Context, a *App) error {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{DisableFile: true, EnvLookup: a.Settings})
	if err != nil {
		return fmt.Errorf("read the TEMPORAL_ settings: %w", err)
	}
	options.HostPort, options.Namespace = a.Settings.TemporalAddress, a.Settings.TemporalNamespace
	options.Logger = temporallog.NewStructuredLogger(slog.New(warningsOnly{a.Log.Handler()}))
	if a.traces != nil {
		tracing, err := a.traces.Interceptor()
		if err != nil {
			return err
		}
		options.Interceptors = append(options.Interceptors, tracing)
	}
	if a.Settings.MetricsAddr != "" {
		a.metrics = telemetry.NewMetrics(a.gauges, a.Log)
		if options.MetricsHandler, err = a.metrics.Temporal(a.Log); err != nil {
			return err
		}
	}
	if a.Temporal, err = client.NewLazyClient(options); err != nil {
		return fmt.Errorf("set up the Temporal client: %w", err)
	}
	a.OnClose(a.Temporal.Close)
	a.Namespace, a.TaskQueue = options.Namespace, namespace.TaskQueue(a.Writer.ID())
	a.Ensure = append(a.Ensure, func(ctx context.Context) error { return namespace.Ensure(ctx, a.Temporal, a.Namespace) })
	return nil
}

// PrepareTemporal creates all that must exist in Temporal.
func (a *App) PrepareTemporal(ctx context.Context) error {
	for _, ensure := range a.Ensure {
		if err := ensure(ctx); err != nil {
			return err
		}
	}
	return nil
}

// RegisterWorkflows adds every workflow and activity to a worker.
func (a *App) RegisterWorkflows(registry worker.Registry) {
	workflows.Register(registry)
	registry.RegisterActivity(&activities.Activities{
		Engine: a.Engine, Board: a.Board, Treasury: a.Treasury, Hiring: a.Hiring, Outbox: a.Outbox, Portals: a.Portals, Anchors: a.Anchors,
		Sentinel: a.Sentinel,
		Runs:     a.Runs,
	})
}

// runWorker keeps a worker running until ctx ends, through any outage of Temporal.
func (a *App) runWorker(ctx context.Context) error {
	for failing := false; ; {
		fatal := make(chan error, 1)
		w := worker.New(a.Temporal, a.TaskQueue, worker.Options{
			MaxConcurrentWorkflowTaskPollers: 8, MaxConcurrentActivityTaskPollers: 4,
			WorkerStopTimeout: 5 * time.Second, DeadlockDetectionTimeout: 10 * time.Second,
			// The SDK would hold heartbeats back for four fifths of their timeout, so that a short stall looked like a death.
			MaxHeartbeatThrottleInterval: activities.HeartbeatInterval,
			// A run that panics, or meets changed code, would hang for ever. The sweep starts a failed one afresh.
			WorkflowPanicPolicy: worker.FailWorkflow,
			Interceptors:        []interceptor.WorkerInterceptor{newAdmitActivities()},
			OnFatalError:        func(err error) { fatal <- err },
		})
		a.RegisterWorkflows(w)
		err := w.Start()
		if err == nil {
			failing = false
			select {
			case <-ctx.Done():
			case err = <-fatal:
			}
			w.Stop()
		}
		if err != nil && !failing {
			a.Log.Warn("the worker cannot reach Temporal, and keeps trying", "error", err)
		}
		failing = true
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(workerRestartPause):
		}
	}
}

// warningsOnly drops the SDK's running commentary.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{h.Handler.WithAttrs(attrs)}
}

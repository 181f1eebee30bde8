package embedded

import (
	"context"
	"time"

	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/server/common/dynamicconfig"
	"google.golang.org/grpc"
)

// newTuning fits Temporal's defaults, which suit a fleet, to one machine. None of it touches durability.
func newTuning() *dynamicconfig.MemoryClient {
	tuning := dynamicconfig.NewMemoryClient()
	set := func(value any, settings ...dynamicconfig.GenericSetting) {
		for _, setting := range settings {
			tuning.OverrideSetting(setting, value)
		}
	}
	set(true, dynamicconfig.EnableEagerWorkflowStart, dynamicconfig.EnableActivityEagerExecution)
	// Within one priority, seats take turns.
	set(true, dynamicconfig.MatchingEnableFairness)
	// The version check reports to Temporal's makers.
	set(false, dynamicconfig.EnableServerVersionCheck)

	// With one matching host, more partitions only add forwarding and idle polls.
	set(1, dynamicconfig.MatchingNumTaskqueueReadPartitions, dynamicconfig.MatchingNumTaskqueueWritePartitions)
	// At the default of 20 reads a second, a task can sit for 50 ms at each step of a workflow.
	set(200, dynamicconfig.TransferProcessorMaxPollRPS)
	// Concurrent writes to a shard share Postgres's flushes.
	set(4, dynamicconfig.ShardIOConcurrency)

	// The defaults are 512 goroutines for each queue, and a cache of 128,000 workflows.
	set(32, dynamicconfig.TransferProcessorSchedulerWorkerCount, dynamicconfig.TimerProcessorSchedulerWorkerCount)
	set(8, dynamicconfig.VisibilityProcessorSchedulerWorkerCount, dynamicconfig.MemoryTimerProcessorSchedulerWorkerCount)
	set(1, dynamicconfig.ArchivalProcessorSchedulerWorkerCount, dynamicconfig.ReplicationProcessorSchedulerWorkerCount,
		dynamicconfig.ReplicationLowPriorityProcessorSchedulerWorkerCount)
	set(2048, dynamicconfig.HistoryCacheHostLevelMaxSize)
	return tuning
}

// exposeNewSearchAttributes makes a search attribute usable as soon as it is
// added. Each service would otherwise learn of it at its next cache refresh, and
// bypassing those caches for good would cost a query on every workflow step.
func exposeNewSearchAttributes(tuning *dynamicconfig.MemoryClient) grpc.UnaryServerInterceptor {
	const untilCachesRefresh = 5 * time.Second
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		if _, ok := request.(*operatorservice.AddSearchAttributesRequest); ok {
			restore := tuning.OverrideSetting(dynamicconfig.ForceSearchAttributesCacheRefreshOnRead, true)
			defer time.AfterFunc(untilCachesRefresh, restore)
		}
		return next(ctx, request)
	}
}

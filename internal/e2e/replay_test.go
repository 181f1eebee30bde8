package e2e

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/app"
	"github.com/bylaw/bylaw/internal/policy"
	"github.com/bylaw/bylaw/internal/testenv"
)

// replayRegistry takes what the real worker registers, so that no workflow can be left out of the replay.
type replayRegistry struct {
	worker.Registry // nil: the methods that bylaw does not use
	replayer        worker.WorkflowReplayer
	names           []string
}

func (r *replayRegistry) RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions) {
	r.replayer.RegisterWorkflowWithOptions(fn, options)
	r.names = append(r.names, options.Name)
}

func (*replayRegistry) RegisterActivity(any)                                      {}
func (*replayRegistry) RegisterActivityWithOptions(any, activity.RegisterOptions) {}

// A failure here means that an upgrade would break running workflows. Guard the
// change with workflow.GetVersion, and keep the old histories beside the new.
func TestSavedHistoriesReplay(t *testing.T) {
	t.Parallel()
	if *saveHistories {
		t.Skip("the histories are being written")
	}
	quiet := slog.New(slog.DiscardHandler)
	a, err := app.Open(t.Context(), app.Config{
		Settings: app.Settings{}, DataDir: t.TempDir(), DatabaseURL: testenv.Database(t), Founding: policy.Default(), Log: quiet,
	})
	require.NoError(t, err)
	defer a.Close()
	registry := &replayRegistry{replayer: worker.NewWorkflowReplayer()}
	for _, register := range a.Workflows {
		register(registry)
	}

	require.NotEmpty(t, registry.names)
	for _, name := range registry.names {
		t.Run(name, func(t *testing.T) {
			files, err := filepath.Glob(filepath.Join(historyDir(t), name+"-*.json"))
			require.NoError(t, err)
			require.NotEmpty(t, files, "every workflow needs a saved history: see company.finish")
			for _, file := range files {
				require.NoError(t, registry.replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(quiet), file), file)
			}
		})
	}
}

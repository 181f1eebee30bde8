package workflows_test

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/workflows"
)

// replayRegistry takes what the real worker registers, so that no workflow can be left out of the replay.
type replayRegistry struct {
	worker.WorkflowReplayer
	names []string
}

func (r *replayRegistry) RegisterWorkflowWithOptions(run any, options workflow.RegisterOptions) {
	r.WorkflowReplayer.RegisterWorkflowWithOptions(run, options)
	r.names = append(r.names, options.Name)
}

// A failure here means that an upgrade would break running workflows: see docs/contributing.md.
func TestSavedHistoriesReplay(t *testing.T) {
	t.Parallel()
	registry := &replayRegistry{WorkflowReplayer: worker.NewWorkflowReplayer()}
	workflows.Register(registry)
	require.NotEmpty(t, registry.names)
	for _, name := range registry.names {
		t.Run(name, func(t *testing.T) {
			files, err := filepath.Glob(filepath.Join("testdata", name+"-*.json"))
			require.NoError(t, err)
			require.NotEmpty(t, files, "every workflow needs a saved history: run the end-to-end tests with -save-histories")
			for _, file := range files {
				require.NoError(t, registry.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), file), file)
			}
		})
	}
}

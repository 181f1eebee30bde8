package e2e

import (
	"encoding/json/jsontext"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/workflows/namespace"
)

var saveHistories = flag.Bool("save-histories", false, "write the histories that TestSavedHistoriesReplay replays")

// temporal returns a client of the company's Temporal server, good until the next restart.
func (c *company) temporal() client.Client {
	c.t.Helper()
	temporal, err := client.DialContext(c.t.Context(), client.Options{
		HostPort: c.TemporalAddress, Identity: "test",
		Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(c.t, err)
	c.t.Cleanup(temporal.Close)
	return temporal
}

func (c *company) workflowID(workflow, item string) string {
	if c.ledgerID == "" {
		c.ledgerID = c.records(func(r records.Record) bool { return r.SequenceNumber == 0 })[0].SessionID
	}
	return namespace.WorkflowID(c.ledgerID, workflow, item)
}

// history returns the events of a workflow's latest run, once it has started.
func (c *company) history(workflowID string) (events []*history.HistoryEvent) {
	c.t.Helper()
	temporal := c.temporal()
	eventually(c.t, func() error {
		_, err := temporal.DescribeWorkflowExecution(c.t.Context(), workflowID, "")
		return err
	})
	for all := temporal.GetWorkflowHistory(c.t.Context(), workflowID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); all.HasNext(); {
		event, err := all.Next()
		require.NoError(c.t, err)
		events = append(events, event)
	}
	return events
}

// awaitIdle waits until a workflow has started and handled all that was sent to it.
func (c *company) awaitIdle(workflowID string) {
	c.t.Helper()
	temporal := c.temporal()
	eventually(c.t, func() error {
		described, err := temporal.DescribeWorkflowExecution(c.t.Context(), workflowID, "")
		if err != nil {
			return err
		}
		return unless(described.GetPendingWorkflowTask() == nil && len(described.GetPendingActivities()) == 0, workflowID+" is busy")
	})
}

// finish waits until a workflow completes. With -save-histories, it then writes
// the history to workflows/testdata/WORKFLOW-name.json.
func (c *company) finish(workflowID, name string) {
	c.t.Helper()
	c.awaitIdle(workflowID)
	require.NoError(c.t, c.temporal().GetWorkflow(c.t.Context(), workflowID, "").Get(patient(c.t), nil))
	if !*saveHistories {
		return
	}
	events := c.history(workflowID)
	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&history.History{Events: events})
	require.NoError(c.t, err)
	require.NoError(c.t, (*jsontext.Value)(&text).Indent())
	workflow := events[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName()
	dir := historyDir(c.t)
	require.NoError(c.t, os.MkdirAll(dir, 0o755))
	require.NoError(c.t, os.WriteFile(filepath.Join(dir, workflow+"-"+name+".json"), append(text, '\n'), 0o644))
}

func historyDir(t *testing.T) string {
	return filepath.Join(testenv.ModuleRoot(t), "workflows", "testdata")
}

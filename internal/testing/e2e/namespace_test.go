package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/workflows/namespace"
)

// ownTemporal starts a Temporal server that outlives a company's restarts, and returns its setting.
func ownTemporal(t *testing.T) string {
	server := &cluster{temporalBinary: testenv.Program(t, "temporal"), program: newProgram(t)}
	var err error
	server.temporalAddr, err = drive.FreeAddr()
	require.NoError(t, err)
	server.startTemporal()
	t.Cleanup(server.killTemporal)
	return "TEMPORAL_ADDRESS=" + server.temporalAddr
}

func TestCompaniesThatShareANamespaceEachHaveTheirWorkflows(t *testing.T) {
	t.Parallel()
	shared := setup{env: []string{ownTemporal(t)}}
	companies := []*company{up(t, shared), up(t, shared)}
	for _, c := range companies {
		c.seat("growth").call("attest_subject", subjectArgs("v1", args{"ttl_seconds": 600}))
	}
	temporal := companies[0].temporal()
	eventually(t, func() error {
		listed, err := temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"})
		if err != nil {
			return err
		}
		watching := 0
		for _, execution := range listed.GetExecutions() {
			watching += strings.Count(execution.GetExecution().GetWorkflowId(), attest.PortalID(authority.Seat("growth")))
		}
		return unless(watching == len(companies), "a company's attestation has no workflow")
	})
}

func TestAWorkflowThatMeetsChangedCodeStartsAfresh(t *testing.T) {
	t.Parallel()
	c := up(t, setup{env: []string{ownTemporal(t)}})
	proposal, temporal := c.seat("integrator").propose("vto_update", plan("afresh")), c.temporal()
	workflowID := c.proposalWorkflow(proposal.ID)
	c.awaitIdle(workflowID)
	described, err := temporal.DescribeWorkflowExecution(t.Context(), workflowID, "")
	require.NoError(t, err)
	c.stop()

	// The test plays an earlier worker, and leaves a history that today's code cannot follow.
	queue := described.GetWorkflowExecutionInfo().GetTaskQueue()
	earlier := worker.New(temporal, queue, worker.Options{})
	earlier.RegisterWorkflowWithOptions(func(ctx workflow.Context, _ string) error {
		workflow.SideEffect(ctx, func(workflow.Context) any { return "no longer done" })
		return workflow.Sleep(ctx, time.Hour)
	}, workflow.RegisterOptions{Name: board.Workflow})
	require.NoError(t, earlier.Start())
	require.NoError(t, temporal.TerminateWorkflow(t.Context(), workflowID, "", "by hand"))
	_, err = temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: workflowID, TaskQueue: queue, Memo: namespace.Memo}, board.Workflow, proposal.ID)
	require.NoError(t, err)
	c.awaitIdle(workflowID)
	earlier.Stop()

	c.start()
	c.approve(proposal.ID)
	c.requireExecutedOnce(proposal.ID, "afresh")
}

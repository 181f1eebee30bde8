package workflows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestAStuckChainIsLeftToTheNextRun(t *testing.T) {
	anvil := witnesstest.StartAnvil(t, "--no-mining")
	c := apptest.New(t, apptest.Options{Settings: apptest.Settings{
		"ANCHOR_RPC_URL": anvil.URL, "ANCHOR_PRIVATE_KEY": authority.FormatKey(anvil.Key), "ANCHOR_CONFIRMATIONS": "1", "ANCHOR_DIR": t.TempDir(),
	}})
	c.SetPaused(true) // anchoring goes on
	run := func() (outcome anchoring.Outcome) {
		env := c.SimulatedTime()
		env.ExecuteWorkflow(anchoring.Workflow, 2*time.Second)
		require.NoError(t, env.GetWorkflowResult(&outcome))
		return outcome
	}

	outcome := run()
	require.Equal(t, []string{"evm", "folder"}, outcome.Plan.Witnesses)
	require.Contains(t, outcome.Failures[0], "has not confirmed")
	require.Empty(t, outcome.Failures[1])

	anvil.Mine(1)
	outcome = run()
	require.Equal(t, anchoring.Anchored, outcome.State())
	require.Equal(t, []string{"evm"}, outcome.Plan.Witnesses)
	require.Equal(t, anchoring.Skipped, run().State())
	require.Equal(t, 1, anvil.Nonce("pending"))
	require.True(t, c.Verify().Independent)
}

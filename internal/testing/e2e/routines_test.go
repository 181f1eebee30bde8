package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/workflows/routines"
)

func (c *company) scheduleID(routine string) string {
	c.workflowID("", "")
	return routines.ScheduleID(c.ledgerID, routine)
}

// awaitSchedules waits until Temporal has the policy's routines, each with the times that cron would give it.
func (c *company) awaitSchedules(p *policy.Policy, gone ...string) {
	c.t.Helper()
	schedules := c.temporal().ScheduleClient()
	eventually(c.t, func() error {
		for _, name := range gone {
			if _, err := schedules.GetHandle(c.t.Context(), c.scheduleID(name)).Describe(c.t.Context()); err == nil {
				return fmt.Errorf("%s still has a schedule", name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(p.Routines)) {
			want, err := p.Routines[name].ParseSchedule()
			require.NoError(c.t, err)
			at := time.Now().In(p.Location())
			found, err := schedules.GetHandle(c.t.Context(), c.scheduleID(name)).Describe(c.t.Context())
			if err != nil {
				return err
			}
			require.NotEmpty(c.t, found.Info.NextActionTimes)
			for _, next := range found.Info.NextActionTimes {
				if at = want.Next(at); !at.Equal(next) {
					return fmt.Errorf("%s comes at %v, not at %v", name, next, at)
				}
			}
		}
		return nil
	})
}

func TestSchedulesFollowThePolicyAndStartASeat(t *testing.T) {
	t.Parallel()
	const founding = `
time_zone: Asia/Kathmandu
routines: {either: {seats: [finance], schedule: "15,45 6-7 13 * fri", prompt: Count the money.}}
`
	c := up(t, setup{policy: founding})
	first, err := policy.Load([]byte(founding))
	require.NoError(t, err)
	c.awaitSchedules(first)

	t.Log("a change of policy changes them, and one that Temporal has lost comes back")
	require.NoError(t, c.temporal().ScheduleClient().GetHandle(t.Context(), c.scheduleID("daily_sweep")).Delete(t.Context()))
	change := args{"time_zone": "America/Sao_Paulo", "routines": args{"weekly_meeting": nil}}
	c.approve(c.seat("integrator").propose("policy_update", args{"policy": change}).ID)
	second, err := first.Patch([]byte(jsonText(t, change)))
	require.NoError(t, err)
	c.awaitSchedules(second, "weekly_meeting")

	t.Log("a routine reaches the runner's command, which calls bylaw under the run's token")
	runner := c.startRunner(c.program, "--seat", "finance", "--", "sh", "-c", `grep -q "Count the money." && "$0" call issue_create '{"title": "Counted"}'`, c.Path)
	c.awaitRunners(1)
	handle := c.temporal().ScheduleClient().GetHandle(t.Context(), c.scheduleID("either"))
	require.NoError(t, handle.Trigger(t.Context(), client.ScheduleTriggerOptions{}))
	run := c.awaitRun("finance", "either")
	c.finish(c.workflowID("run", run.ID), "completed")
	described, err := handle.Describe(t.Context())
	require.NoError(t, err)
	c.finish(described.Info.RecentActions[0].StartWorkflowResult.WorkflowID, "due")
	require.Regexp(t, run.ID+` +finance +either .* completed`, c.run("board", "runs"))
	runner.stop()
}

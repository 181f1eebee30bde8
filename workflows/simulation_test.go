package workflows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"

	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/workflows/namespace"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type args = apptest.Args

// simulation runs workflows with their real activities, in simulated time. Its ledger must verify when the test ends.
type simulation struct {
	*apptest.Company
	// script is what happens during the next run.
	script []func(*testsuite.TestWorkflowEnvironment)
}

func simulate(t *testing.T, options apptest.Options) *simulation {
	t.Parallel()
	s := &simulation{Company: apptest.New(t, options)}
	t.Cleanup(func() { s.Verify() })
	return s
}

// do makes a call that must succeed, and returns its result's id, if any.
func (s *simulation) do(seat, tool string, arguments args) string {
	s.T.Helper()
	id, _ := apptest.Call[args](s.Company, seat, tool, arguments)["id"].(string)
	return id
}

// at does something at that time, which the run must last until.
func (s *simulation) at(delay time.Duration, act func(*testsuite.TestWorkflowEnvironment)) {
	reached := false
	s.T.Cleanup(func() { require.True(s.T, reached, "the workflow ended before %v", delay) })
	s.script = append(s.script, func(env *testsuite.TestWorkflowEnvironment) {
		env.RegisterDelayedCallback(func() {
			reached = true
			s.CatchUp(env)
			act(env)
		}, delay)
	})
}

// after does something at that time, and then wakes the workflow as the relay would.
func (s *simulation) after(delay time.Duration, act func()) {
	s.at(delay, func(env *testsuite.TestWorkflowEnvironment) {
		act()
		env.SignalWorkflow(store.SignalWake, nil)
	})
}

// look gives check what the workflow says of itself at that time.
func (s *simulation) look(delay time.Duration, check func(namespace.Status)) {
	s.at(delay, func(env *testsuite.TestWorkflowEnvironment) {
		answer, err := env.QueryWorkflow(namespace.QueryStatus)
		require.NoError(s.T, err)
		var status namespace.Status
		require.NoError(s.T, answer.Get(&status))
		check(status)
	})
}

func (s *simulation) expect(delay time.Duration, state, stage string) {
	s.look(delay, func(status namespace.Status) {
		require.Equal(s.T, state, status.State)
		require.Contains(s.T, status.Stage, stage)
	})
}

// run plays the script, and requires the workflow to end in this state.
func (s *simulation) run(workflow, id, want string) (took time.Duration) {
	s.T.Helper()
	env := s.SimulatedTime()
	for _, register := range s.script {
		register(env)
	}
	s.script = nil
	start := env.Now()
	env.ExecuteWorkflow(workflow, id)
	var state string
	require.NoError(s.T, env.GetWorkflowResult(&state))
	require.Equal(s.T, want, state)
	return env.Now().Sub(start).Round(time.Minute)
}

func (s *simulation) recordsOf(tool string) (count int) {
	for _, record := range s.Records() {
		if record.ActionDetail.ToolName == tool {
			count++
		}
	}
	return count
}

package lifecycle

// RunState is where a run stands.
type RunState string

// The states of a run.
const (
	// RunRunning has an attempt under way, whose token is good.
	RunRunning RunState = "running"
	// RunRetrying waits for a runner to make its next attempt.
	RunRetrying  RunState = "retrying"
	RunCompleted RunState = "completed"
	RunFailed    RunState = "failed"
	// RunStopped was ended from outside. What it was started for starts the seat again.
	RunStopped RunState = "stopped"
)

// Run is the lifecycle of a run.
var Run = Table[RunState]{
	{nil, RunRunning, "a runner takes news or a routine"},
	{from(RunRunning), RunCompleted, "its command succeeds"},
	{from(RunRunning), RunRetrying, "an attempt fails, times out or is lost"},
	{from(RunRetrying), RunRunning, "a runner tries again"},
	{from(RunRunning), RunFailed, "no attempt is left"},
	{from(RunRetrying), RunFailed, "no runner tries again"},
	{from(RunRunning, RunRetrying), RunStopped, "a pause, a revocation, or its runner is stopped"},
}

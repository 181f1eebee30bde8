package wire

// The messages between a runner and bylaw.

// Runner answers GET /runner: whose credential or token it is.
type Runner struct {
	Seat string `json:"seat"`
	// Seats are all the company's.
	Seats []string `json:"seats"`
}

// RunClaim is the body of POST /runs.
type RunClaim struct {
	// Secret is random, and new for each attempt. Sending it again gets the same attempt,
	// so a lost answer loses no run. It is the bearer with which the attempt is watched and ended.
	Secret string `json:"secret"`
	// Blocked is that of the last offer. bylaw answers at once if it has changed.
	Blocked string `json:"blocked,omitzero"`
}

// RunOffer answers POST /runs. Without an ID there is nothing to run yet.
type RunOffer struct {
	// Blocked, if set, says why the seat cannot be started.
	Blocked string `json:"blocked,omitzero"`

	ID      string `json:"id,omitzero"`
	Attempt int    `json:"attempt,omitzero"`
	Routine string `json:"routine,omitzero"`
	Prompt  string `json:"prompt,omitzero"`
	Token   string `json:"token,omitzero"`
	// TimeoutMS spares a runner from trusting its own clock.
	TimeoutMS int64 `json:"timeout_ms,omitzero"`
	// BudgetUSD is what is left of the seat's cost for the day.
	BudgetUSD string `json:"budget_usd,omitzero"`
}

// RunOutcome is how an attempt at a run ended.
type RunOutcome string

// The outcomes that a runner reports.
const (
	RunSucceeded RunOutcome = "succeeded"
	RunFailed    RunOutcome = "failed"
	RunTimedOut  RunOutcome = "timed_out"
	// RunInterrupted means that the runner was told to stop, and RunLost that it died.
	RunInterrupted RunOutcome = "interrupted"
	RunLost        RunOutcome = "lost"
)

// The outcomes that only bylaw decides.
const (
	RunPaused  RunOutcome = "paused"
	RunRevoked RunOutcome = "revoked"
)

// RunReport is the body of POST /runs/ID/end.
type RunReport struct {
	Outcome  RunOutcome `json:"outcome"`
	ExitCode int        `json:"exit_code,omitzero"`
	// CostUSD is a decimal.
	CostUSD string `json:"cost_usd,omitzero"`
	Tokens  int64  `json:"tokens,omitzero"`
}

// The most that one report may hold.
const (
	MaxRunCostUSD = 1_000_000
	MaxRunTokens  = 1_000_000_000_000
)

// RunStatus answers GET /runs/ID and POST /runs/ID/end.
type RunStatus struct {
	// Outcome is the attempt's, and is empty while it may go on.
	Outcome RunOutcome `json:"outcome,omitzero"`
	// State is the run's.
	State string `json:"state"`
}

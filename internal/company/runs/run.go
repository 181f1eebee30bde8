// Package runs decides when a seat's agent is to be started, and keeps what came
// of it. A runner on the agent's machine asks, and starts the command: bylaw never does.
package runs

import (
	"fmt"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/mcp/wire"
)

// Workflow is the name of a run's workflow.
const Workflow = "run"

// Service serves runners, and the steps of their runs.
type Service struct {
	Engine *govern.Engine
	Tokens *tokens.Issuer
	// PublicURL may be nil.
	PublicURL *url.URL
}

// Run is one piece of work of a seat's agent, with each attempt at it.
type Run struct {
	ID    string             `json:"id"`
	Seat  string             `json:"seat"`
	State lifecycle.RunState `json:"state"`
	// Routine is empty in a run that only news started.
	Routine string `json:"routine,omitzero"`
	// News is what waited for the seat when the last attempt began.
	News     []Pointer  `json:"news,omitempty"`
	Attempts []*Attempt `json:"attempts"`
	// RunCost is that of all attempts.
	authority.RunCost
	StartedAt time.Time `json:"started_at"`
	RetryAt   time.Time `json:"retry_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// Pointer names the item that a piece of news is about.
type Pointer struct {
	Kind   string `json:"kind"`
	ItemID string `json:"item_id"`
}

// Attempt is one start of the command.
type Attempt struct {
	// Who is the name of the runner's credential, if it has one.
	Who   string          `json:"who,omitzero"`
	Grant tokens.RunGrant `json:"token"`
	// ClaimHash is the hash of the runner's secret.
	ClaimHash string    `json:"claim_hash"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Outcome is empty while it is under way.
	Outcome  wire.RunOutcome `json:"outcome,omitzero"`
	ExitCode int             `json:"exit_code,omitzero"`
	// Reported is set once the runner has told of its end, and so of its cost.
	Reported bool `json:"reported,omitzero"`
	authority.RunCost
}

// Runs is every run.
var Runs = store.Table[Run]{
	Kind: "run", Lifecycle: lifecycle.Run,
	Index: func(r *Run) store.Meta {
		meta := store.Meta{ID: r.ID, State: string(r.State), Owner: r.Seat}
		if r.EndedAt.IsZero() {
			meta.Workflow, meta.Summary, meta.DueAt = Workflow, fmt.Sprintf("A run of %s, for %s", r.Seat, r.Cause()), r.deadline()
		}
		return meta
	},
}

// Cause names what started the run.
func (r *Run) Cause() string {
	if r.Routine == "" {
		return "news"
	}
	return r.Routine
}

// Last returns the latest attempt.
func (r *Run) Last() *Attempt { return r.Attempts[len(r.Attempts)-1] }

// retryPatience is how long a run waits for a runner to try it again.
const retryPatience = time.Hour

// deadline is when the attempt times out, or the wait for the next one is given up.
func (r *Run) deadline() time.Time {
	if r.State == lifecycle.RunRetrying {
		return r.RetryAt.Add(retryPatience)
	}
	return r.Last().Grant.ExpiresAt
}

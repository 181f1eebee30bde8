package runs

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/mcp/wire"
)

var watchdog = authority.System("run")

// Snapshot is what the workflow knows of a run.
type Snapshot struct {
	lifecycle.Snapshot[lifecycle.RunState]
	Seat    string `json:"seat"`
	Cause   string `json:"cause"`
	Attempt int    `json:"attempt"`
	// Stop is set if a pause or a revocation has ended the run, and that is yet to be recorded.
	Stop    wire.RunOutcome `json:"stop,omitzero"`
	RetryAt time.Time       `json:"retry_at,omitzero"`
	// Deadline is when the attempt times out, or the wait for the next one is given up.
	Deadline time.Time `json:"deadline,omitzero"`
}

func (s Snapshot) mustMove() bool { return s.Stop != "" || s.Reached(s.Deadline) }

func (s *Service) snapshot(c *govern.Call, r *Run) (snapshot Snapshot, err error) {
	snapshot = Snapshot{
		Snapshot: lifecycle.Snapshot[lifecycle.RunState]{State: r.State, Done: !r.EndedAt.IsZero(), Now: c.Now},
		Seat:     r.Seat, Cause: r.Cause(), Attempt: len(r.Attempts), RetryAt: r.RetryAt,
	}
	if !snapshot.Done {
		snapshot.Deadline = r.deadline()
		snapshot.Stop, err = s.stopOf(c, r)
	}
	return snapshot, err
}

// seatStop returns what keeps a seat from running at all, or "".
func seatStop(c *govern.Call, seat string) (wire.RunOutcome, error) {
	err := c.CheckStanding(authority.Seat(seat))
	switch refusal := govern.AsRefusal(err); {
	case refusal == nil && err != nil:
		return "", err
	// A seat in quarantine does run, since only it can ask to be attested again.
	case refusal != nil && refusal.Code != govern.Quarantined, !c.Policy.HasSeat(seat):
		return wire.RunRevoked, nil
	case c.Company.Paused:
		return wire.RunPaused, nil
	}
	return "", nil
}

func (s *Service) stopOf(c *govern.Call, r *Run) (wire.RunOutcome, error) {
	grant := r.Last().Grant
	switch stop, err := seatStop(c, r.Seat); {
	case stop != "" || err != nil:
		return stop, err
	case c.Company.PausedAt.After(grant.IssuedAt) && !c.Company.PausedAt.After(c.Now):
		return wire.RunPaused, nil // however briefly
	case r.State != lifecycle.RunRunning || !c.Now.Before(grant.ExpiresAt):
		return "", nil
	}
	token, err := s.Tokens.SignRun(r.Seat, r.ID, grant)
	if err == nil {
		_, err = s.Tokens.Authenticate(c.Tx, token)
	}
	if govern.AsRefusal(err) != nil {
		return wire.RunRevoked, nil
	}
	return "", err
}

// Load returns where a run stands.
func (s *Service) Load(ctx context.Context, id string) (Snapshot, error) {
	view, err := s.Engine.View(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	run, err := Runs.Get(view.Tx, id)
	if err != nil {
		return Snapshot{}, err
	}
	return s.snapshot(view, run)
}

// Settle records a run's stop or the passing of its deadline, if either has come. It is the workflow's step.
func (s *Service) Settle(ctx context.Context, id string) (Snapshot, error) {
	return s.settle(ctx, id, true)
}

// settle is also called for runners, so that a stop never waits on Temporal.
func (s *Service) settle(ctx context.Context, id string, inWorkflow bool) (Snapshot, error) {
	return govern.Do(ctx, s.Engine, watchdog, "run_end", func(c *govern.Call) (Snapshot, error) {
		run, err := Runs.Get(c.Tx, id)
		if err != nil {
			return Snapshot{}, err
		}
		snapshot, err := s.snapshot(c, run)
		if err != nil || !snapshot.mustMove() {
			return snapshot, err
		}
		seat, err := findSeat(c.Tx, run.Seat)
		switch isRunning := run.State == lifecycle.RunRunning; {
		case err != nil:
		case isRunning && snapshot.Stop != "":
			err = run.endAttempt(c, seat, snapshot.Stop)
		case isRunning:
			err = run.endAttempt(c, seat, wire.RunTimedOut)
		case snapshot.Stop != "":
			err = run.end(c, seat, lifecycle.RunStopped)
		default:
			// The work was never given all its attempts, so the next runner gets it.
			seat.Told = nil
			seat.makeDue(run.Routine)
			err = run.end(c, seat, lifecycle.RunFailed)
		}
		if err == nil {
			err = run.recordEnd(c, seat, len(run.Attempts), authority.RunCost{})
		}
		if err != nil {
			return Snapshot{}, err
		}
		if !inWorkflow {
			c.Wake(Workflow, id)
		}
		return s.snapshot(c, run)
	})
}

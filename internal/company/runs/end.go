package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/mcp/wire"
	"github.com/bylaw/bylaw/outbox/notice"
)

// The pause before a second attempt. It is four times as long before each further one.
const firstRetryDelay, maxRetryDelay = 10 * time.Second, 10 * time.Minute

// watchEvery is how soon a runner hears that its attempt must end. Its token and the pause bind at once.
const watchEvery = 500 * time.Millisecond

var reportable = []wire.RunOutcome{wire.RunSucceeded, wire.RunFailed, wire.RunTimedOut, wire.RunInterrupted, wire.RunLost}

// claimedAttempt returns the run, and the number of its attempt that the secret claimed.
func claimedAttempt(c *govern.Call, id, secret string) (*Run, int, error) {
	run, err := Runs.Find(c.Tx, id)
	if err != nil {
		return nil, 0, err
	}
	if run != nil {
		hash := canon.Hash([]byte(secret))
		for i, attempt := range slices.Backward(run.Attempts) {
			if attempt.ClaimHash == hash {
				return run, i + 1, nil
			}
		}
	}
	return nil, 0, govern.Refuse(govern.Unauthenticated, "no attempt at that run was claimed with this secret")
}

func (r *Run) status(attempt int) wire.RunStatus {
	return wire.RunStatus{Outcome: r.Attempts[attempt-1].Outcome, State: string(r.State)}
}

// Watch returns once the attempt that the secret claimed has ended, or wait has.
func (s *Service) Watch(ctx, wait context.Context, id, secret string) (wire.RunStatus, error) {
	for ticks := time.Tick(watchEvery); ; {
		view, err := s.Engine.View(ctx)
		if err != nil {
			return wire.RunStatus{}, err
		}
		run, attempt, err := claimedAttempt(view, id, secret)
		if err != nil {
			return wire.RunStatus{}, err
		}
		status := run.status(attempt)
		if status.Outcome != "" {
			return status, nil
		}
		snapshot, err := s.snapshot(view, run)
		if err == nil && snapshot.mustMove() {
			if _, err = s.settle(ctx, id, false); err == nil {
				continue
			}
		}
		if err != nil {
			return status, err
		}
		select {
		case <-wait.Done():
			return status, nil
		case <-ticks:
		}
	}
}

// Report takes a runner's word on how its attempt ended, once. It goes by the
// secret alone, so that a cost is recorded even after a revocation.
func (s *Service) Report(ctx context.Context, id, secret string, report wire.RunReport) (wire.RunStatus, error) {
	return govern.Do(ctx, s.Engine, authority.Anonymous, "run_end", func(c *govern.Call) (status wire.RunStatus, err error) {
		run, number, err := claimedAttempt(c, id, secret)
		if err != nil {
			return status, err
		}
		attempt := run.Attempts[number-1]
		c.SetCaller(authority.Seat(run.Seat))
		c.SetPerson(records.Person{Who: attempt.Who, Run: run.ID})
		if attempt.Reported {
			return run.status(number), nil
		}
		if attempt.RunCost, err = checkReport(report); err != nil {
			return status, err
		}
		seat, err := findSeat(c.Tx, run.Seat)
		if err != nil {
			return status, err
		}
		attempt.Reported, attempt.ExitCode = true, report.ExitCode
		run.RunCost = run.Plus(attempt.RunCost)
		if attempt.Outcome == "" {
			snapshot, err := s.snapshot(c, run)
			if err != nil {
				return status, err
			}
			// A command that a stop has cut off may well exit as if it had finished.
			if err := run.endAttempt(c, seat, cmp.Or(snapshot.Stop, report.Outcome)); err != nil {
				return status, err
			}
			c.Wake(Workflow, run.ID)
		}
		return run.status(number), run.recordEnd(c, seat, number, attempt.RunCost)
	})
}

func checkReport(report wire.RunReport) (cost authority.RunCost, err error) {
	cost.Tokens = report.Tokens
	if report.CostUSD != "" {
		cost.USD, err = money.Parse(report.CostUSD)
	}
	switch {
	case !slices.Contains(reportable, report.Outcome):
		return cost, govern.Refuse(govern.Invalid, "outcome: must be one of %v", reportable)
	case err != nil || cost.USD.Sign() < 0 || cost.USD.Cmp(money.FromInt(wire.MaxRunCostUSD)) > 0:
		return cost, govern.Refuse(govern.Invalid, "cost_usd: must be a decimal from 0 to %d", wire.MaxRunCostUSD)
	case cost.Tokens < 0 || cost.Tokens > wire.MaxRunTokens:
		return cost, govern.Refuse(govern.Invalid, "tokens: must be from 0 to %d", int64(wire.MaxRunTokens))
	case report.ExitCode < -1 || report.ExitCode > 255:
		return cost, govern.Refuse(govern.Invalid, "exit_code: must be from -1 to 255")
	}
	return cost, nil
}

// endAttempt ends the attempt under way and its token, and moves the run on.
func (r *Run) endAttempt(c *govern.Call, seat *Seat, outcome wire.RunOutcome) error {
	attempt := r.Last()
	attempt.Outcome, attempt.EndedAt = outcome, c.Now
	if err := tokens.EndRun(c.Tx, attempt.Grant); err != nil {
		return err
	}
	switch {
	case outcome == wire.RunSucceeded:
		return r.end(c, seat, lifecycle.RunCompleted)
	case outcome == wire.RunPaused || outcome == wire.RunRevoked || outcome == wire.RunInterrupted:
		return r.end(c, seat, lifecycle.RunStopped)
	case len(r.Attempts) >= c.Policy.RunsOf(r.Seat).Attempts:
		return r.end(c, seat, lifecycle.RunFailed)
	}
	r.State, r.RetryAt = lifecycle.RunRetrying, c.Now
	if outcome != wire.RunLost { // which was no fault of the command's
		r.RetryAt = c.Now.Add(min(firstRetryDelay<<(2*(len(r.Attempts)-1)), maxRetryDelay))
	}
	return nil
}

func (r *Run) end(c *govern.Call, seat *Seat, state lifecycle.RunState) error {
	r.State, r.EndedAt, r.RetryAt = state, c.Now, time.Time{}
	seat.Open = ""
	switch {
	case state == lifecycle.RunCompleted:
		seat.Failing = false
	case state == lifecycle.RunStopped:
		seat.Told = nil
		seat.makeDue(r.Routine)
	case !seat.Failing:
		seat.Failing = true
		return notice.Post(c, notice.Notice{
			Kind: notice.RunFailed, ItemID: r.ID,
			Text: fmt.Sprintf("A run of the %s seat, for %s, has failed: %s. Its runner's output says more.", r.Seat, r.Cause(), r.Last().Ending()),
		})
	}
	return nil
}

// Ending says how an attempt ended, in a few words.
func (a *Attempt) Ending() string {
	switch a.Outcome {
	case wire.RunFailed:
		return fmt.Sprintf("its command exited with %d", a.ExitCode)
	case wire.RunTimedOut:
		return "it timed out"
	case wire.RunLost:
		return "its runner died"
	case wire.RunInterrupted:
		return "its runner was stopped"
	case wire.RunPaused:
		return "the company was paused"
	case wire.RunRevoked:
		return "its seat or runner was revoked"
	default:
		return ""
	}
}

// recordEnd stages the run and its seat, and the evidence of an end that adds this cost.
func (r *Run) recordEnd(c *govern.Call, seat *Seat, number int, cost authority.RunCost) error {
	today, attempt := seat.useToday(c), r.Attempts[number-1]
	today.RunCost = today.Plus(cost)
	c.About(r.ID)
	c.Prove(authority.RunEnd{
		Seat: r.Seat, Attempt: number, Outcome: string(attempt.Outcome), State: string(r.State), ExitCode: attempt.ExitCode, RunCost: cost,
	})
	return errors.Join(Runs.Put(c.Tx, r), seats.Put(c.Tx, seat))
}

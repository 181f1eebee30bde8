package verify

import (
	"errors"
	"fmt"

	"github.com/bylaw/bylaw/internal/rules/authority"
)

func init() {
	register(func(l *ledger) rule { return &runs{ledger: l, seats: map[string]*seatRuns{}} })
}

// runs checks that a seat had one run at a time, within its daily limits, and none began in a pause.
type runs struct {
	*ledger
	seats   map[string]*seatRuns
	started int64
}

type seatRuns struct {
	used authority.RunDay
	// open is the attempt under way, or zero.
	open runAttempt
}

type runAttempt struct {
	run    string
	number int
}

func (r *runs) seat(name string, s *step) *seatRuns {
	if r.seats[name] == nil {
		r.seats[name] = &seatRuns{}
	}
	seat := r.seats[name]
	seat.used = seat.used.At(s.at, r.policy)
	return seat
}

func (r *runs) check(s *step) error {
	start, err := evidence[authority.RunStart](s)
	if err != nil {
		return err
	}
	end, err := evidence[authority.RunEnd](s)
	switch {
	case err != nil || start == nil && end == nil:
		return err
	case r.policy == nil:
		return errors.New("it holds a run from before the company had a policy")
	case start != nil:
		return r.start(s, start)
	case end.USD.Sign() < 0 || end.Tokens < 0:
		return errors.New("it gives a run a negative cost")
	}
	seat := r.seat(end.Seat, s)
	seat.used.RunCost = seat.used.Plus(end.RunCost)
	if seat.open == (runAttempt{s.ActionDetail.ItemID, end.Attempt}) {
		seat.open = runAttempt{}
	}
	return nil
}

func (r *runs) start(s *step, start *authority.RunStart) error {
	name := s.agent.Name
	if _, isSeat := r.policy.Seats[name]; !isSeat || s.agent != authority.Seat(name) {
		return fmt.Errorf("it starts a run for %s, which is not a seat", s.agent)
	}
	seat, limits := r.seat(name, s), r.policy.RunsOf(name)
	switch limit := seat.used.LimitReached(limits); {
	case r.paused:
		return fmt.Errorf("it starts a run of %s during a pause", name)
	case seat.open != runAttempt{}:
		return fmt.Errorf("it starts a run of %s while another is under way", name)
	case limit != "":
		return fmt.Errorf("it starts a run of %s, which had reached %s", name, limit)
	case start.ExpiresAt.After(s.at.Add(limits.Timeout.Std())):
		return fmt.Errorf("it gives a run of %s more time than the policy's %v", name, limits.Timeout)
	}
	seat.open = runAttempt{s.ActionDetail.ItemID, start.Attempt}
	seat.used.Attempts++
	r.started++
	return nil
}

func (r *runs) finish(report *Report) error {
	if r.started > 0 {
		report.checked("%s: one at a time for a seat, within its daily limits, and none began in a pause", count(r.started, "run"))
		report.trusted("that runs cost what their commands reported")
	}
	return nil
}

package bench

import (
	"errors"
	"iter"
)

// inTurns runs a script on two tours, one timed step of each in turn, so that
// whatever else the machine does falls on both. They swap the lead in each round.
// The first round only warms up. settle waits for the work that a step left behind.
func inTurns(tours [2]*tour, rounds int, script func(*tour), settle func(*tour) error) error {
	for round := range rounds + 1 {
		first, second := tours[round%2], tours[1-round%2]
		// Both scripts run to their end, so there is nothing to stop.
		stepFirst, _ := iter.Pull(first.steps(script, settle))
		stepSecond, _ := iter.Pull(second.steps(script, settle))
		for more := true; more; {
			_, moreOfFirst := stepFirst()
			_, moreOfSecond := stepSecond()
			more = moreOfFirst || moreOfSecond
		}
		if err := errors.Join(first.err, second.err); err != nil {
			return err
		}
		if round == 0 {
			clear(first.timings)
			clear(second.timings)
		}
	}
	return nil
}

// steps runs a script, and stops before each of its timed steps.
func (t *tour) steps(script func(*tour), settle func(*tour) error) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		t.awaitTurn = func() error {
			err := settle(t)
			yield(struct{}{})
			return err
		}
		script(t)
		t.try(t.awaitTurn)
		t.awaitTurn = nil
	}
}

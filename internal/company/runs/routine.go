package runs

import (
	"context"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// RoutineWorkflow is the name of the workflow that a routine's schedule starts.
const RoutineWorkflow = "routine"

// MarkDue has a routine wait for the next run of each of its seats, and returns those.
// It passes over a seat that has never had a runner, so a company that has none gets no record.
func (s *Service) MarkDue(ctx context.Context, routine string, at time.Time) ([]string, error) {
	if _, err := s.Engine.Writer().Refresh(ctx); err != nil {
		return nil, err
	}
	return govern.Do(ctx, s.Engine, authority.System("routine"), "routine_due", func(c *govern.Call) (due []string, err error) {
		for _, name := range c.Policy.SeatsOf(routine) {
			seat, err := findSeat(c.Tx, name)
			if err != nil {
				return nil, err
			}
			if seat == nil || slices.Contains(seat.Due, routine) || seat.LastDue[routine].Equal(at) {
				continue
			}
			if c.Policy.Routines[routine].OnlyWithWork {
				if busy, err := hasWork(c.Tx, name); err != nil {
					return nil, err
				} else if !busy {
					continue
				}
			}
			if seat.LastDue == nil {
				seat.LastDue = map[string]time.Time{}
			}
			seat.LastDue[routine] = at
			seat.makeDue(routine)
			if err := seats.Put(c.Tx, seat); err != nil {
				return nil, err
			}
			due = append(due, name)
		}
		return due, nil
	})
}

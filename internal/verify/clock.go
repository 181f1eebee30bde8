package verify

import (
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

func init() { registerIntegrity(func(*ledger) rule { return &clock{} }) }

// ClockStep is a place where the ledger's time went back.
type ClockStep struct {
	authority.ClockStep
	Record int64 `json:"record"`
}

// clock lets time go back only in a record that says so and pauses the company.
type clock struct {
	last  time.Time
	steps []ClockStep
}

func (c *clock) check(s *step) error {
	declared, err := evidence[authority.ClockStep](s)
	if err != nil {
		return err
	}
	if s.at.Before(c.last) {
		if declared == nil || s.refused() || s.ActionType != records.TypeLifecycle || s.ActionDetail.Event != authority.ActionPause {
			return errors.New("its time is before that of the record before it, and it does not pause the company for that")
		}
		c.steps = append(c.steps, ClockStep{authority.ClockStep{From: c.last, To: s.at}, s.SequenceNumber})
	}
	c.last = s.at
	return nil
}

func (c *clock) finish(report *Report) error {
	report.ClockSteps = c.steps
	if len(c.steps) > 0 {
		report.trusted("that the clock was wrong before it went back, and not after: what had expired by the later time could be used")
	}
	return nil
}

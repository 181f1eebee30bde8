package govern

import (
	"context"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// recordClockStep lets the ledger follow a clock that has gone back. Nothing shows
// which of the two times was right, and the earlier one revives what had expired,
// so the same record pauses the company: resuming is a member's consent to the new time.
func (e *Engine) recordClockStep(ctx context.Context) error {
	_, err := e.writer.Commit(ctx, func(ctx context.Context, _ int) (*ledger.Change, error) {
		head, err := e.writer.Refresh(ctx)
		if err != nil || !head.ClockBehind() {
			return nil, err // another call has recorded it
		}
		c := &Call{Action: &Action{Name: "clock_step"}, Tx: e.store.Begin(ctx), caller: authority.System("clock"), engine: e, internal: true}
		if err := c.loadRules(); err != nil {
			return nil, err
		}
		c.startRecord()
		step := authority.ClockStep{From: head.At.UTC(), To: c.Now}
		e.log.Warn("the database's clock went back, so the company is paused until a member resumes it", "from", step.From, "to", step.To)
		if err := c.stepClockBack(step); err != nil {
			return nil, err
		}
		return c.change()
	})
	return err
}

func (c *Call) stepClockBack(step authority.ClockStep) error {
	c.Prove(step)
	c.Record.ActionType, c.Record.ActionDetail.Event = records.TypeLifecycle, authority.ActionPause
	c.AllowEarlierTime()
	c.WakeEvery() // their timers were set by the other time
	company := c.Company
	company.Paused, company.PausedAt, company.ClockStep = true, c.Now, &step
	if step.From.After(company.TimestampFloor) {
		company.TimestampFloor = step.From
	}
	if err := c.setCompany(company); err != nil || c.engine.parts.ClockStepped == nil {
		return err
	}
	return c.engine.parts.ClockStepped(c)
}

// PauseCause says why a paused company is.
func (c Company) PauseCause() string {
	if c.ClockStep != nil {
		return c.ClockStep.String() + ", so the company is paused until a member resumes it"
	}
	return "the board has paused the company"
}

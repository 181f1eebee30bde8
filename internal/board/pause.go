package board

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// PauseInput is the body of a request to pause or resume.
type PauseInput struct {
	Paused bool   `json:"paused"`
	Reason string `json:"reason,omitzero" max:"300"`
}

// Action makes the signed text say which way the switch goes.
func (in PauseInput) Action() string {
	if in.Paused {
		return authority.ActionPause
	}
	return authority.ActionResume
}

// AllowedWithSharedSecret is true of a pause, and not of its end.
func (in PauseInput) AllowedWithSharedSecret() bool { return in.Paused }

// PauseOrder returns the order that pauses or resumes the company.
func (b *Board) PauseOrder() *Order {
	return DefineOrder(authority.ActionPause, "/pause", func(c *govern.Call, _ string, in PauseInput) (govern.Company, error) {
		err := b.SetPaused(c, in.Paused)
		return c.Company, err
	})
}

// SetPaused stages a pause or its end, as the call's own record.
func (b *Board) SetPaused(c *govern.Call, paused bool) error {
	c.Record.ActionType, c.Record.ActionDetail.Event = records.TypeLifecycle, PauseInput{Paused: paused}.Action()
	c.MustRecord()
	company := c.Company
	if company.Paused == paused {
		return nil
	}
	company.Paused = paused
	if paused {
		company.PausedAt = c.Now
	} else {
		company.ResumedAt, company.ClockStep = c.Now, nil
		c.ReleaseHeld()
	}
	return b.Privileges.SetCompany(c, company)
}

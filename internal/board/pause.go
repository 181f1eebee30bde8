package board

import (
	"slices"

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
		if err := b.SetPaused(c, in.Paused); err != nil || !in.Paused {
			return c.Company, err
		}
		err := b.notePauser(c, govern.Pauser{Member: c.Caller().Name, Reason: in.Reason})
		return c.Company, err
	})
}

// notePauser keeps a member's earlier reason if the new pause gives none.
func (b *Board) notePauser(c *govern.Call, pauser govern.Pauser) error {
	company := c.Company
	isSame := func(p govern.Pauser) bool { return p.Member == pauser.Member }
	if pauser.Reason == "" && slices.ContainsFunc(company.PausedBy, isSame) {
		return nil
	}
	company.PausedBy = append(slices.DeleteFunc(slices.Clone(company.PausedBy), isSame), pauser)
	return b.Privileges.SetCompany(c, company)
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
		company.ResumedAt, company.ClockStep, company.PausedBy = c.Now, nil, nil
		c.ReleaseHeld()
	}
	return b.Privileges.SetCompany(c, company)
}

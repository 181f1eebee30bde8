package console

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

const held = "held"

// unlessHeld returns the status of an agent's work that would go on by itself, with what holds it, if anything does.
func (v *visit) unlessHeld(s status, agent authority.Agent) (status, error) {
	if v.Company.Paused {
		return s.but(held, "Held by the pause"), nil
	}
	err := v.CheckStanding(agent)
	switch refusal := govern.AsRefusal(err); {
	case refusal == nil:
		return s, err
	case refusal.Code == govern.Quarantined:
		return s.but(held, "Held: "+plainly(refusal.Reason)), nil
	}
	return s.but("terminated", "Ending: its agent was stopped"), nil
}

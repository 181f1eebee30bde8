package attest

import (
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Named returns the agent that a seat's name, a delegation's id or a sub-agent's short name stands for.
func Named(c *govern.Call, name string) (authority.Agent, error) {
	// A seat that has left the policy still has its evidence.
	if portal, err := Portals.Find(c.Tx, PortalID(authority.Seat(name))); err != nil || portal != nil || c.Policy.HasSeat(name) {
		return authority.Seat(name), err
	}
	grant, err := Delegations.Find(c.Tx, name[strings.LastIndexByte(name, ':')+1:])
	if err != nil {
		return authority.Agent{}, err
	} else if grant == nil {
		return authority.Agent{}, govern.Refuse(govern.NotFound, "%.64q is neither a seat nor a delegation's id", name).WithHint("delegation_list has the ids.")
	}
	return grant.Agent, nil
}

// ForAgent is the part of a tool's input that names the agent that it is about.
type ForAgent struct {
	Agent string `json:"agent,omitzero" max:"200" doc:"A seat's name or a delegation's id, if not yourself."`
}

func (in ForAgent) resolve(c *govern.Call) (authority.Agent, error) {
	if in.Agent == "" {
		return c.Caller(), nil
	}
	return Named(c, in.Agent)
}

// supervisedLineage returns the lineage of an agent that the caller may act on.
func (s *Service) supervisedLineage(c *govern.Call, agent authority.Agent) (lineage, error) {
	line, err := s.lineageOf(c, agent)
	if err == nil && agent != c.Caller() && !line.descendsFrom(c.Caller()) && !supervises(c) {
		err = govern.Refuse(govern.Forbidden, "%s is neither you nor one of your sub-agents", agent).
			WithHint("Ask a supervisor (%s) with issue_create.", strings.Join(c.Policy.Attestation.Supervisors, ", "))
	}
	return line, err
}

// descendsFrom reports whether the lineage is an agent's own, or that of one of its descendants.
func (line lineage) descendsFrom(agent authority.Agent) bool {
	return slices.ContainsFunc(line, func(l link) bool { return l.Agent == agent })
}

// supervises reports whether the caller is a supervisor's seat. Its sub-agents are not.
func supervises(c *govern.Call) bool {
	return c.Caller() == authority.Seat(c.Caller().Name) && slices.Contains(c.Policy.Attestation.Supervisors, c.Caller().Name)
}

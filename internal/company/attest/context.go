package attest

import (
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Status is what get_context tells an agent that has attested, or was delegated to.
type Status struct {
	State     lifecycle.PortalState `json:"state"`
	ExpiresAt time.Time             `json:"expires_at,omitzero"`
	// Problem says why the agent can change nothing, and Next how to go on.
	Problem string `json:"problem,omitzero"`
	Next    string `json:"next,omitzero"`
}

// StatusOf returns where the caller stands and, for a sub-agent, its grant. Both are nil for a seat that need not attest and has not.
func (s *Service) StatusOf(c *govern.Call) (status *Status, grant *DelegationView, err error) {
	line, err := s.lineageOf(c, c.Caller())
	if err != nil {
		return nil, nil, err
	}
	if len(line) == 0 {
		if c.Policy.Attestation.RequireAttestation && c.Caller().Name != policy.BoardSeat {
			refusal := govern.AsRefusal(notAttested("every change"))
			status = &Status{State: lifecycle.PortalInitial, Problem: refusal.Reason, Next: refusal.Hint}
		}
		return status, nil, nil
	}
	status = &Status{State: line[0].State}
	if line[0].artifact != nil {
		status.ExpiresAt = line[0].artifact.ExpiresAt
	}
	if st := line.stop(c); st.stopped() {
		refusal := st.refusal(c.Caller())
		status.State, status.Problem, status.Next = st.state, refusal.Reason, refusal.Hint
	}
	if line[0].grant != nil {
		grant, err = line.showDelegation(c)
	}
	return status, grant, err
}

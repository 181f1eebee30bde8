package verify

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
)

func init() {
	register(func(l *ledger) rule {
		return &portals{
			ledger: l, seats: map[string]*portal{}, charges: map[string]*charge{},
			subAgents: expiring[*portal]{until: func(p *portal) time.Time { return p.grant.ExpiresAt }},
		}
	})
}

// portals follows each agent's attested session, which AGA calls a portal. A delegation must narrow, a
// sub-agent must act within a live grant, and no stopped agent may act or free itself.
type portals struct {
	*ledger
	seats     map[string]*portal
	subAgents expiring[*portal]
	charges   map[string]*charge // by payment

	attestations, delegations, delegated, charged, uncharged int64
}

type portal struct {
	authority.Attestation // the latest; empty for a seat that was revoked without one
	state                 lifecycle.PortalState
	// stopped is set by drift and revocation, which only the board can undo.
	stopped    bool
	generation int

	// The rest is set for a sub-agent.
	parent           *portal
	parentGeneration int
	grant            authority.Bounds
	ended            bool
	spent            money.Amount
}

func (p *portal) over(at time.Time) bool {
	return p.state == lifecycle.PortalTerminated || !at.Before(p.ExpiresAt)
}

func (r *portals) find(agent authority.Agent) *portal {
	if agent.Delegation != "" {
		return r.subAgents.entries[agent.URN()]
	}
	return r.seats[agent.Name]
}

func (r *portals) check(s *step) error {
	if s.agent.Kind == authority.KindSeat && (s.ran() || s.ActionDetail.Decision == records.DecisionRead) {
		if err := r.checkCall(s); err != nil {
			return fmt.Errorf("%s called %.64q, but %w", s.agent, s.tool(), err)
		}
	}
	if len(s.ActionDetail.Evidence) == 0 {
		return nil
	}
	// A disclosure changes nobody's authority, so its call is all that there is to check.
	_, err := evidence[authority.Disclosed](s)
	return errors.Join(err, r.followAttestation(s), r.followReceipt(s), r.followTermination(s), r.followSpending(s))
}

func (r *portals) checkCall(s *step) error {
	own := r.find(s.agent)
	if s.agent.Delegation != "" && !authority.OutlivesGrant(s.tool()) {
		if err := r.checkGrant(s, own); err != nil {
			return err
		}
	}
	if !s.ran() {
		return nil
	}
	asksAgain := s.tool() == authority.ToolAttest
	if s.tool() == authority.ToolPropose {
		terms, _ := authority.Find[authority.Terms](&s.Record)
		asksAgain = terms == nil || terms.Tool == authority.ToolAttest // without terms, it filed nothing new
	}
	for p := own; p != nil; p = p.parent {
		if (p.state != lifecycle.PortalActive || p.over(s.at)) && (p != own || !asksAgain) {
			return fmt.Errorf("the portal of %s was quarantined, terminated or expired", p.Agent)
		}
	}
	return nil
}

func (r *portals) checkGrant(s *step, own *portal) error {
	if own == nil {
		return errors.New("it had no grant, or that had expired")
	}
	r.delegated++
	for p := own; p.parent != nil; p = p.parent {
		switch {
		case p.ended || !s.at.Before(p.grant.ExpiresAt) || p.parent.over(s.at) || p.parent.generation != p.parentGeneration:
			return fmt.Errorf("the grant of %s had ended", p.Agent)
		case !p.Scope.Allows(s.tool()):
			return fmt.Errorf("the grant of %s does not include that tool", p.Agent)
		case s.ran() && s.class() > p.Scope.MaxClass:
			return fmt.Errorf("the grant of %s goes only up to Class %d", p.Agent, p.Scope.MaxClass)
		}
	}
	return nil
}

func (r *portals) followAttestation(s *step) error {
	next, err := evidence[authority.Attestation](s)
	switch {
	case next == nil || err != nil:
		return err
	case s.ran() && s.agent.Kind == authority.KindSeat && s.tool() == authority.ToolDelegate:
		return r.delegate(s, next)
	case !s.ran() || s.tool() != authority.ToolAttest || next.Agent != s.agent:
		return errors.New("it issues an artifact outside an agent's own attestation or delegation")
	}
	r.attestations++
	p := r.find(s.agent)
	if p == nil {
		r.seats[s.agent.Name] = &portal{Attestation: *next, state: lifecycle.PortalActive}
		return nil
	}
	if p.parent != nil {
		if found := next.Exceeds(&p.grant); len(found) > 0 {
			return fmt.Errorf("%s attests beyond its grant: %.300q", s.agent, strings.Join(found, "; "))
		}
	}
	if s.approval == nil && (p.stopped || next.Subject != p.Subject || len(next.Loosens(&p.Bounds)) > 0) {
		return fmt.Errorf("%s attests other content or looser terms, or after drift or revocation, without the board", s.agent)
	}
	if p.over(s.at) {
		p.generation++
	}
	p.Attestation, p.state, p.stopped = *next, lifecycle.PortalActive, false
	return nil
}

func (r *portals) delegate(s *step, child *authority.Attestation) error {
	parent := r.find(s.agent)
	switch {
	case parent == nil || child.ParentHash != parent.ArtifactHash:
		return fmt.Errorf("%s delegates from an artifact that was not its own", s.agent)
	case child.Agent.Name != s.agent.Name || child.Agent.Delegation == "" || r.find(child.Agent) != nil:
		return fmt.Errorf("%s delegates to an agent that is no new sub-agent of its seat", s.agent)
	case child.Subject != parent.Subject || child.DisclosureHash != parent.DisclosureHash:
		return fmt.Errorf("%s gives a sub-agent another subject or disclosure policy", s.agent)
	}
	if found := child.Expands(parent.Bounds, r.policy); len(found) > 0 {
		return fmt.Errorf("%s delegates more than it has: %.300q", s.agent, strings.Join(found, "; "))
	}
	r.delegations++
	r.subAgents.put(child.Agent.URN(), &portal{
		Attestation: *child, state: lifecycle.PortalActive, parent: parent, parentGeneration: parent.generation, grant: child.Bounds,
	}, s.at)
	return nil
}

func (r *portals) followReceipt(s *step) error {
	receipt, err := evidence[authority.Receipt](s)
	if receipt == nil || !receipt.DriftDetected {
		return err
	}
	p := r.find(receipt.Agent)
	switch {
	case p == nil:
		return fmt.Errorf("it reports drift of %s, which had no portal", receipt.Agent)
	// An alert is recorded after the call that set it off, which may have replaced the artifact or ended the portal.
	case receipt.ArtifactHash == p.ArtifactHash && authority.Milder(receipt.Action, p.Enforcement.Response()),
		receipt.PortalState != authority.StateAfter(receipt.Action):
		return fmt.Errorf("%s drifted, and its trigger %.20q was not applied", receipt.Agent, p.Enforcement.Response())
	case receipt.PortalState != lifecycle.PortalActive && p.state == lifecycle.PortalActive:
		p.state, p.stopped = receipt.PortalState, true
	}
	return nil
}

// followTermination checks nothing: stopping needs no authority.
func (r *portals) followTermination(s *step) error {
	end, err := evidence[authority.Termination](s)
	if end == nil {
		return err
	}
	p := r.find(end.Agent)
	if p == nil {
		p = (&portal{Agent: end.Agent})
		if end.Agent.Delegation == "" {
			r.seats[end.Agent.Name] = p
		}
	}
	p.state, p.stopped, p.ended = lifecycle.PortalTerminated, p.stopped || end.Cause != authority.CauseExpired, p.ended || end.Grant
	return nil
}

func (r *portals) finish(report *Report) error {
	if r.attestations > 0 {
		report.checked("%s: no agent acted while stopped, and none loosened its terms or freed itself without the board", count(r.attestations, "attestation"))
	}
	if r.delegations > 0 {
		report.checked("%s, each narrower than its parent, and %s by sub-agents, each within a live grant", count(r.delegations, "delegation"), count(r.delegated, "call"))
	}
	if r.charged > 0 {
		report.checked("%s by sub-agents, added up again and within every budget above them", count(r.charged, "payment"))
	}
	if r.uncharged > 0 {
		report.notChecked("that %s by sub-agents stayed within their budgets: export with --with-facts", count(r.uncharged, "payment"))
	}
	return nil
}

package attest

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// PortalSnapshot is what the workflow knows of an attestation.
type PortalSnapshot struct {
	lifecycle.Snapshot[lifecycle.PortalState]
	DelegationID string    `json:"delegation_id,omitempty"`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
	// Lapsed is set once the artifact has expired, or an ancestor has ended.
	Lapsed bool `json:"lapsed,omitempty"`
	// MeasureBy is when to look for the next measurement. Silent is set if one was missed.
	MeasureBy time.Time `json:"measure_by,omitzero"`
	Silent    bool      `json:"silent,omitempty"`

	line lineage
}

func (s *Service) portalSnapshot(c *govern.Call, id string) (p PortalSnapshot, err error) {
	portal, err := Portals.Get(c.Tx, id)
	if err != nil {
		return p, err
	}
	p.State, p.Now, p.DelegationID = portal.State, c.Now, portal.Agent.Delegation
	if !portal.watched() {
		p.Done = portal.State != lifecycle.PortalTerminated // that one is done once it has been cleaned up
		return p, nil
	}
	if p.line, err = s.lineageOf(c, portal.Agent); err != nil {
		return p, err
	}
	own := p.line[0]
	p.ExpiresAt, p.Lapsed = own.artifact.ExpiresAt, p.line.ended(c).final || own.over(c) != ""
	if p.Lapsed || !own.hasCadence() {
		return p, nil
	}
	p.MeasureBy, p.Silent, err = p.line.silenceDue(c)
	if p.Reached(p.MeasureBy) { // it is to be reported, or bylaw may be out of reach
		p.MeasureBy = c.Now.Add(outageGap)
	}
	return p, err
}

// step makes a transition of a portal or a grant, which must check for itself that it is due.
func step[T any](ctx context.Context, s *Service, id, name string, snapshot func(*govern.Call, string) (T, error), transition func(*govern.Call, T) error) (T, error) {
	return govern.Do(ctx, s.Engine, portalAgent, name, func(c *govern.Call) (T, error) {
		c.InWorkflowOf(id)
		before, err := snapshot(c, id)
		if err != nil || transition == nil {
			return before, err
		}
		c.About(id)
		if err := transition(c, before); err != nil || !c.ChangesState() {
			return before, err
		}
		return snapshot(c, id)
	})
}

func (s *Service) portalStep(ctx context.Context, id string, transition func(*govern.Call, PortalSnapshot) error) (PortalSnapshot, error) {
	return step(ctx, s, id, "portal_review", s.portalSnapshot, transition)
}

// LoadPortal returns where an attestation stands.
func (s *Service) LoadPortal(ctx context.Context, id string) (PortalSnapshot, error) {
	return s.portalStep(ctx, id, nil)
}

// EndPortal records that an artifact has expired, or lost an ancestor.
func (s *Service) EndPortal(ctx context.Context, id string) (PortalSnapshot, error) {
	return s.portalStep(ctx, id, func(c *govern.Call, p PortalSnapshot) error {
		if !p.Lapsed {
			return nil
		}
		own := p.line[0]
		if ending := p.line.ended(c); ending.final {
			return newCleanup(c).recordEnd(own.grant, ending.cause)
		}
		cause := own.over(c)
		c.Prove(authority.Termination{Agent: own.Agent, Cause: cause})
		return newCleanup(c).terminate(own.Agent, cause, "")
	})
}

// ReportSilence treats a missed cadence as drift, once for each silence.
func (s *Service) ReportSilence(ctx context.Context, id string) (PortalSnapshot, error) {
	p, err := s.portalStep(ctx, id, func(c *govern.Call, p PortalSnapshot) (err error) {
		if p.Silent {
			_, err = p.line.judgeSilence(c)
		}
		return err
	})
	p.Silent = false
	return p, err
}

// CleanUpPortal closes what a terminated agent has left, as much as fits in one transaction.
func (s *Service) CleanUpPortal(ctx context.Context, id string) (PortalSnapshot, error) {
	var finished bool
	p, err := s.portalStep(ctx, id, func(c *govern.Call, p PortalSnapshot) (err error) {
		finished = false
		if p.State == lifecycle.PortalTerminated {
			finished, err = cleanUp(c, id)
		}
		return err
	})
	p.Done = p.Done || finished
	return p, err
}

func (k *cleanup) recordEnd(shared *Delegation, cause string) error {
	k.Prove(authority.Termination{Agent: shared.Agent, Cause: cause, Grant: true})
	return k.endGrant(new(*shared), cause, "")
}

// DelegationSnapshot is what the workflow knows of a grant.
type DelegationSnapshot struct {
	lifecycle.Snapshot[lifecycle.DelegationState]
	Parent    authority.Agent `json:"parent"`
	ExpiresAt time.Time       `json:"expires_at"`
	// Lapsed is set once an active grant has expired, or lost an ancestor.
	Lapsed bool `json:"lapsed,omitempty"`

	grant *Delegation
	cause string
}

func (s *Service) delegationSnapshot(c *govern.Call, id string) (d DelegationSnapshot, err error) {
	if d.grant, err = Delegations.Get(c.Tx, id); err != nil {
		return d, err
	}
	d.State, d.Now, d.Parent, d.ExpiresAt = d.grant.State, c.Now, d.grant.Parent, d.grant.Bounds.ExpiresAt
	if d.State != lifecycle.DelegationActive {
		return d, nil
	}
	line, err := s.lineageOf(c, d.grant.Agent)
	if err != nil {
		return d, err
	}
	ending := line.ended(c)
	d.Lapsed, d.cause = ending.final, ending.cause
	return d, nil
}

func (s *Service) delegationStep(ctx context.Context, id string, transition func(*govern.Call, DelegationSnapshot) error) (DelegationSnapshot, error) {
	return step(ctx, s, id, "delegation_review", s.delegationSnapshot, transition)
}

// LoadDelegation returns where a grant stands.
func (s *Service) LoadDelegation(ctx context.Context, id string) (DelegationSnapshot, error) {
	return s.delegationStep(ctx, id, nil)
}

// EndDelegation records the end of a grant that has expired, or lost an ancestor.
func (s *Service) EndDelegation(ctx context.Context, id string) (DelegationSnapshot, error) {
	return s.delegationStep(ctx, id, func(c *govern.Call, d DelegationSnapshot) error {
		if !d.Lapsed {
			return nil
		}
		return newCleanup(c).recordEnd(d.grant, d.cause)
	})
}

// CleanUpDelegation is CleanUpPortal for the sub-agent of a grant that has ended.
func (s *Service) CleanUpDelegation(ctx context.Context, id string) (DelegationSnapshot, error) {
	var finished bool
	d, err := s.delegationStep(ctx, id, func(c *govern.Call, d DelegationSnapshot) (err error) {
		finished = false
		if d.State != lifecycle.DelegationActive {
			finished, err = cleanUp(c, PortalID(d.grant.Agent))
		}
		return err
	})
	d.Done = finished
	return d, err
}

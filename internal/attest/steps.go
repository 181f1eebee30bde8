package attest

import (
	"context"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/govern"
)

// ReviewPortal records an artifact's expiry, and treats a missed cadence as drift.
func (s *Service) ReviewPortal(ctx context.Context, id string) (govern.Progress, error) {
	return govern.Do(ctx, s.Engine, portalAgent, "portal_review", func(c *govern.Call) (govern.Progress, error) {
		portal, err := Portals.Get(c.Tx, id)
		if err != nil {
			return govern.Progress{}, err
		}
		c.About(id)
		k := newCleanup(c)
		k.reviewing = id
		next, err := s.reviewPortal(k, portal)
		if err == nil {
			portal, err = Portals.Get(c.Tx, id)
		}
		if err != nil {
			return govern.Progress{}, err
		}
		return k.progress(portal.State, portal.watched(), next), nil
	})
}

func (s *Service) reviewPortal(k *cleanup, portal *Portal) (next time.Time, err error) {
	if portal.State == authority.PortalTerminated {
		return next, k.withdrawProposals(portal)
	} else if !portal.watched() {
		return next, nil
	}
	line, err := s.lineageOf(k.Call, portal.Agent)
	if err != nil {
		return next, err
	}
	if ending := line.ended(k.Call); ending.final {
		return next, k.recordEnd(line[0].grant, ending.cause)
	}
	if cause := line[0].over(k.Call); cause != "" {
		k.Prove(authority.Termination{Agent: portal.Agent, Cause: cause})
		return next, k.terminate(portal.Agent, cause, "")
	}
	if next = line[0].artifact.ExpiresAt; !line[0].hasCadence() {
		return next, nil
	}
	due, err := line.judgeSilence(k.Call)
	if !due.After(k.Now) { // it has been reported, or bylaw may be out of reach
		due = k.Now.Add(outageGap)
	}
	return slices.MinFunc([]time.Time{next, due}, time.Time.Compare), err
}

func (k *cleanup) recordEnd(shared *Delegation, state string) error {
	k.Prove(authority.Termination{Agent: shared.Agent, Cause: state, Grant: true})
	return k.endGrant(new(*shared), state, "")
}

// progress has the workflow come straight back if there is more to close.
func (k *cleanup) progress(state string, open bool, next time.Time) govern.Progress {
	switch {
	case k.left < 0:
		return k.Until(state, k.Now)
	case open:
		return k.Until(state, next)
	}
	return govern.Progress{State: state, Done: true}
}

// ReviewDelegation records the end of a grant that has expired or lost an ancestor, and clears up after it.
func (s *Service) ReviewDelegation(ctx context.Context, id string) (govern.Progress, error) {
	return govern.Do(ctx, s.Engine, portalAgent, "delegation_review", func(c *govern.Call) (govern.Progress, error) {
		grant, err := Delegations.Get(c.Tx, id)
		if err != nil {
			return govern.Progress{}, err
		}
		line, err := s.lineageOf(c, grant.Agent)
		if err != nil {
			return govern.Progress{}, err
		}
		c.About(grant.Agent.Delegation)
		k := newCleanup(c)
		k.reviewing = grant.Agent.Delegation
		switch ending := line.ended(c); {
		case grant.State != Active:
			err = k.withdrawProposals(line[0].Portal)
		case ending.final:
			grant.State, err = ending.cause, k.recordEnd(grant, ending.cause)
		}
		return k.progress(grant.State, grant.State == Active, grant.Bounds.ExpiresAt), err
	})
}

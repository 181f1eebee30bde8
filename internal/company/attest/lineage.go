package attest

import (
	"fmt"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// link is one agent of a lineage. All that it points to is shared.
type link struct {
	*Portal
	// artifact is nil unless the portal holds one that verifies.
	artifact *authority.Artifact
	// grant is nil for a seat.
	grant *Delegation
}

// lineage is an agent and then its ancestors, up to its seat. It is empty for a
// seat that never attested.
type lineage []link

// lineageOf makes no query in the usual case, and sees what the call has staged.
func (s *Service) lineageOf(c *govern.Call, agent authority.Agent) (line lineage, err error) {
	for {
		var l link
		if l.Portal, err = Portals.Cached(c.Tx, PortalID(agent)); err != nil {
			return nil, err
		}
		if agent.Delegation != "" {
			if l.grant, err = Delegations.Cached(c.Tx, agent.Delegation); err != nil {
				return nil, err
			}
		}
		switch isSeat := agent.Delegation == ""; {
		case l.Portal == nil && isSeat && line == nil:
			return nil, nil
		case l.Portal == nil || !isSeat && (l.grant == nil || l.grant.Agent != agent):
			return nil, govern.Refuse(govern.Unauthenticated, "seat %s has no delegation %s", agent.Name, agent.Delegation)
		}
		l.artifact = s.verified(c, l.Portal)
		line = append(line, l)
		if l.grant == nil {
			return line, nil
		}
		agent = l.grant.Parent
	}
}

// ownLineage returns the caller's lineage if its portal is active. The gate has
// seen to that, but does not stand before the dry run of a proposal's action.
func (s *Service) ownLineage(c *govern.Call) (lineage, error) {
	line, err := s.lineageOf(c, c.Caller())
	if err != nil {
		return nil, err
	} else if len(line) == 0 {
		return nil, notAttested(c.Name)
	} else if st := line.stop(c); st.stopped() {
		return nil, st.refusal(c.Caller())
	}
	return line, nil
}

// verified checks a portal's artifact under the issuer's key, once for each time that the portal is loaded.
func (s *Service) verified(c *govern.Call, p *Portal) *authority.Artifact {
	artifact, _ := store.Cached(c.Tx, p, func() (*authority.Artifact, error) {
		artifact, hash, err := authority.OpenArtifact(p.Artifact, s.issuer())
		if err != nil || hash != p.ArtifactHash || artifact.Agent != p.Agent {
			return nil, nil
		}
		return artifact, nil
	})
	return artifact
}

// stop says why an agent may not act. The zero value means that it may.
type stop struct {
	state lifecycle.PortalState
	cause string
	// by is the agent itself, or the ancestor that was stopped.
	by authority.Agent
	// final is set once the agent's grant has ended.
	final bool
}

// causeInvalid is an artifact that fails verification.
const causeInvalid = "invalid"

// over returns why a link's portal has terminated, if it has.
func (l link) over(c *govern.Call) string {
	switch {
	case l.State == lifecycle.PortalTerminated:
		return l.Cause
	case l.artifact == nil:
		return causeInvalid
	case !c.Before(l.artifact.ExpiresAt):
		return authority.CauseExpired
	}
	return ""
}

// ended returns how a sub-agent's grant has ended, recorded or not. What it finds
// to be still ahead must also be so when the call commits.
func (line lineage) ended(c *govern.Call) stop {
	for i, l := range line {
		if l.grant == nil {
			break
		}
		parent := line[i+1]
		ending := stop{state: lifecycle.PortalTerminated, cause: authority.CauseRevoked, by: l.Agent, final: true}
		switch over := parent.over(c); {
		case l.grant.State != lifecycle.DelegationActive:
			ending.cause = string(l.grant.State)
		case !c.Before(l.grant.Bounds.ExpiresAt):
			ending.cause = authority.CauseExpired
		case over == authority.CauseExpired:
			ending.cause, ending.by = authority.CauseExpired, parent.Agent
		case over != "" || parent.Generation != l.grant.ParentGeneration:
			ending.by = parent.Agent
		case l.artifact != nil:
			continue
		}
		return ending
	}
	return stop{}
}

// stop returns what stops the agent: the end of its grant, or else the highest portal that is not active.
func (line lineage) stop(c *govern.Call) stop {
	if ending := line.ended(c); ending.final {
		return ending
	}
	for _, l := range slices.Backward(line) {
		// A quarantine outlasts its artifact, or waiting would end it.
		if l.State == lifecycle.PortalQuarantined {
			return stop{state: l.State, cause: l.Cause, by: l.Agent}
		}
		if cause := l.over(c); cause != "" {
			return stop{state: lifecycle.PortalTerminated, cause: cause, by: l.Agent}
		}
	}
	return stop{}
}

func (st stop) stopped() bool { return st.state != "" }

// lapsed reports whether the agent can lift the stop by itself, by renewing.
func (st stop) lapsed() bool { return st.cause == authority.CauseExpired && !st.final }

func (st stop) refusal(agent authority.Agent) *govern.Refusal {
	whose := "your"
	if st.by != agent {
		whose = fmt.Sprintf("your ancestor %s's", st.by)
	}
	const askBoard = "Only the board can lift that: call attest_subject, and file its draft with proposal_create."
	var refusal *govern.Refusal
	switch {
	case st.final:
		refusal = govern.Refuse(govern.Terminated, "%s authority has ended as %s", whose, st.cause).WithHint("Stop working. Only a new delegation can go on with it.")
	case st.state == lifecycle.PortalQuarantined && st.by != agent:
		refusal = govern.Refuse(govern.Quarantined, "%s portal is quarantined after drift", whose).WithHint("Wait: get_portal_state shows when the board has lifted it.")
	case st.state == lifecycle.PortalQuarantined:
		refusal = govern.Refuse(govern.Quarantined, "your portal is quarantined after drift, so this call has no effect").WithHint(askBoard)
	case st.lapsed():
		refusal = govern.Refuse(govern.Terminated, "your attestation has expired").WithHint("Call attest_subject with no arguments, to renew it on the same terms.")
		refusal.Held = true
	default:
		refusal = govern.Refuse(govern.Terminated, "your portal is terminated (%s)", st.cause).WithHint(askBoard)
	}
	return refusal
}

// CheckStanding returns nil if work that an agent began earlier may go on. A
// Quarantined refusal means that it must wait for the next ReleaseHeld, and any
// other that it must end.
func (s *Service) CheckStanding(c *govern.Call, agent authority.Agent) error {
	if agent.Kind != authority.KindSeat {
		return nil
	}
	line, err := s.lineageOf(c, agent)
	if err != nil {
		return err
	}
	switch st := line.stop(c); {
	case st.state == lifecycle.PortalQuarantined:
		return govern.Refuse(govern.Quarantined, "%s is quarantined", st.by)
	case st.lapsed():
		return govern.Refuse(govern.Quarantined, "%s has yet to renew its attestation", st.by)
	case st.stopped():
		return govern.Refuse(govern.Terminated, "%s is terminated (%s)", st.by, st.cause)
	}
	return nil
}

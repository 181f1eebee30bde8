package attest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/outbox/notice"
)

const revocationEvent = "REVOCATION"

// revoke terminates a seat, or ends a sub-agent's grant, with all below it. It is safe to repeat.
func revoke(c *govern.Call, agent authority.Agent, line lineage, reason string) error {
	c.Record.EventType = revocationEvent
	c.About(cmp.Or(agent.Delegation, PortalID(agent)))
	if agent.Delegation != "" {
		if line[0].grant.State != lifecycle.DelegationActive {
			return nil
		}
		c.Prove(authority.Termination{Agent: agent, Cause: authority.CauseRevoked, Grant: true})
		return newCleanup(c).endGrant(new(*line[0].grant), authority.CauseRevoked, reason)
	}
	if len(line) > 0 && line[0].Cause == authority.CauseRevoked {
		if c.Caller().Kind != authority.KindMember {
			return nil
		}
		return newCleanup(c).terminate(agent, authority.CauseRevoked, cmp.Or(reason, line[0].Reason)) // for what it has filed since
	}
	c.Prove(authority.Termination{Agent: agent, Cause: authority.CauseRevoked})
	return errors.Join(newCleanup(c).terminate(agent, authority.CauseRevoked, reason), notice.Post(c, notice.Notice{
		Kind: notice.AgentTerminated, ItemID: PortalID(agent), Quote: reason,
		Text: fmt.Sprintf("%s revoked %s, which can change nothing until the board attests it again.", c.Caller(), agent),
	}))
}

func sealedBy(c *govern.Call, sealedHash string) (*issued, error) {
	found, err := artifacts.List(c.Tx, store.Query{Parent: strings.ToLower(sealedHash)})
	if err != nil {
		return nil, err
	} else if len(found.Items) == 0 {
		return nil, govern.Refuse(govern.NotFound, "no artifact has that sealed_hash").WithHint("get_portal_state has an agent's.")
	}
	return found.Items[0], nil
}

type revokeArtifactInput struct {
	SealedHash string `json:"sealed_hash" max:"64"`
	Reason     string `json:"reason" max:"300"`
	ForAgent
}

func (s *Service) revokeArtifactTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "revoke_artifact", KeyOptional: true, Overwrites: true, Private: true,
		Description: "Revoke your own artifact or a sub-agent's; a supervisor may revoke any. The agent and all below it stop at once, " +
			"and their proposals are withdrawn. A seat then needs the board to attest again.",
	}, func(c *govern.Call, in revokeArtifactInput) (*PortalView, error) {
		artifact, err := sealedBy(c, in.SealedHash)
		if err != nil {
			return nil, err
		}
		if named, err := in.resolve(c); err != nil {
			return nil, err
		} else if in.Agent != "" && named != artifact.Agent {
			return nil, govern.Refuse(govern.Invalid, "sealed_hash: that artifact is %s's, not %s's", artifact.Agent, named)
		}
		line, err := s.supervisedLineage(c, artifact.Agent)
		if err != nil {
			return nil, err
		}
		// Renewing must not dodge a revocation, but an artifact that the board has replaced is past.
		if now := line[0]; now.ArtifactHash != artifact.Hash && now.artifact != nil && (now.Stops != artifact.Stops || now.artifact.Subject != artifact.Subject) {
			return nil, govern.Refuse(govern.Conflict, "that artifact is no longer in force").WithHint("get_portal_state has the present sealed_hash.")
		}
		if err := revoke(c, artifact.Agent, line, in.Reason); err != nil {
			return nil, err
		}
		return s.ShowPortal(c, artifact.Agent)
	})
}

type delegationRevokeInput struct {
	govern.ByID
	Reason string `json:"reason" max:"300"`
}

func (s *Service) delegationRevokeTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "delegation_revoke", KeyOptional: true, Overwrites: true, Private: true,
		Description: "End a delegation below you, or your own. The sub-agent and all below it stop at their next call, and their proposals are withdrawn.",
	}, func(c *govern.Call, in delegationRevokeInput) (*DelegationView, error) {
		grant, err := Delegations.Get(c.Tx, in.ID)
		if err != nil {
			return nil, err
		}
		line, err := s.supervisedLineage(c, grant.Agent)
		if err != nil {
			return nil, err
		}
		if err := revoke(c, grant.Agent, line, in.Reason); err != nil {
			return nil, err
		}
		return s.ShowDelegation(c, grant.Agent)
	})
}

// RevokeInput is the body of a member's request to revoke an agent.
type RevokeInput struct {
	Reason string `json:"reason,omitzero" max:"300"`
	// Clear closes every open item that a seat has made, and Since spares those from before a time.
	Clear bool      `json:"clear,omitzero"`
	Since time.Time `json:"since,omitzero"`
}

// RevokeOrder returns the order with which any one member stops an agent, attested
// or not. Its id is a seat's name, a delegation's id or an artifact's sealed hash.
func (s *Service) RevokeOrder() *board.Order {
	return board.DefineOrder("revoke", "/agents/{id}/revoke", func(c *govern.Call, id string, in RevokeInput) (*PortalView, error) {
		agent, err := namedOrSealed(c, id)
		if err != nil {
			return nil, err
		}
		line, err := s.lineageOf(c, agent)
		if err != nil {
			return nil, err
		}
		if agent.Delegation != "" && (in.Clear || !in.Since.IsZero()) {
			return nil, govern.Refuse(govern.Invalid, "clear and since are for a whole seat, as items count towards that").WithHint("Revoke %s.", agent.Name)
		}
		err = revoke(c, agent, line, in.Reason)
		if err == nil && agent.Delegation == "" {
			err = orderCleanup(c, agent, in)
		}
		if err != nil {
			return nil, err
		}
		return s.ShowPortal(c, agent)
	})
}

// namedOrSealed is Named for a name that may also be an artifact's sealed hash.
func namedOrSealed(c *govern.Call, name string) (authority.Agent, error) {
	switch artifact, err := sealedBy(c, name); {
	case err == nil:
		return artifact.Agent, nil
	case govern.AsRefusal(err) == nil:
		return authority.Agent{}, err
	}
	return Named(c, name)
}

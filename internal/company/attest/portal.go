package attest

import (
	"encoding/json/jsontext"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Portal is where one seat or sub-agent stands, as last recorded. Deadlines and
// ancestors can overrule it, so ask a Service before acting on it.
type Portal struct {
	Agent authority.Agent       `json:"agent"`
	State lifecycle.PortalState `json:"state"`
	// Cause says why it is not active, and Reason gives the words of whoever revoked it.
	Cause  string    `json:"cause,omitzero"`
	Reason string    `json:"reason,omitzero"`
	Since  time.Time `json:"since"`
	// Artifact is missing only if the board revoked a seat that had never attested.
	Artifact     jsontext.Value `json:"artifact,omitzero"`
	ArtifactHash string         `json:"artifact_hash,omitzero"`

	// Generation counts the attestations that followed a termination. A grant ends with the generation that gave it.
	Generation int `json:"life,omitzero"`
	// Stops counts the times that drift or a revocation stopped the agent.
	Stops int `json:"stops,omitzero"`
	// ReleasedAt is when its last quarantine ended.
	ReleasedAt time.Time `json:"released_at,omitzero"`
	// Timed is set if it has a deadline other than the end of its grant.
	Timed bool `json:"timed,omitzero"`
	// Cleanup is set while a terminated seat has left more than its termination closed.
	Cleanup *Cleanup `json:"cleanup,omitzero"`
}

// Portals is every portal, under the name of its seat. Measurements never write to it.
var Portals = store.Table[Portal]{
	Kind: portalKind, Governing: true,
	Lifecycle: lifecycle.Portal,
	// Renewals, and sub-agents that come and go, are the everyday work of a busy seat.
	Routine: func(p *Portal) bool { return p.State == lifecycle.PortalActive || isRoutineEnd(p.Agent, p.Cause) },
	Index: func(p *Portal) store.Meta {
		meta := store.Meta{ID: PortalID(p.Agent), State: string(p.State), Owner: p.Agent.Name}
		if p.watched() {
			meta.Workflow, meta.Summary = PortalWorkflow, "Watches the attestation of "+p.Agent.String()
		} else if p.Cleanup != nil {
			meta.Workflow, meta.Summary = PortalWorkflow, "Cleans up after "+p.Agent.String()
		}
		return meta
	},
}

const portalKind = "portal"

// isRoutineEnd is true of a sub-agent whose time has run out.
func isRoutineEnd(agent authority.Agent, cause string) bool {
	return agent.Delegation != "" && cause == authority.CauseExpired
}

// PortalID returns the id of an agent's portal, which the records of its receipts are about.
func PortalID(agent authority.Agent) string {
	return (&store.Table[Portal]{Kind: portalKind}).NamedID(agent.Name, agent.Delegation)
}

func (p *Portal) watched() bool { return p.State == lifecycle.PortalActive && p.Timed }

// issued is an artifact, with what must stay out of it until it is disclosed.
type issued struct {
	Agent      authority.Agent        `json:"agent"`
	Hash       string                 `json:"hash"`
	SealedHash string                 `json:"sealed_hash"`
	Subject    authority.Subject      `json:"subject"`
	Artifact   jsontext.Value         `json:"artifact"`
	Claims     map[string]sealedClaim `json:"claims,omitempty"`
	// Stops is the portal's count when this was issued.
	Stops int `json:"stops,omitzero"`
}

const artifactKind = "artifact"

var artifacts = store.Table[issued]{
	Kind:  artifactKind,
	Index: func(a *issued) store.Meta { return store.Meta{ID: artifactID(a.Hash), Parent: a.SealedHash} },
}

func artifactID(hash string) string { return (&store.Table[issued]{Kind: artifactKind}).NamedID(hash) }

// Delegation is a grant of part of an agent's authority to a sub-agent.
type Delegation struct {
	// Agent is the sub-agent, and holds the grant's id.
	Agent            authority.Agent           `json:"agent"`
	Parent           authority.Agent           `json:"parent"`
	ParentGeneration int                       `json:"parent_life,omitzero"`
	State            lifecycle.DelegationState `json:"state"`
	Purpose          string                    `json:"purpose"`
	// Bounds are what no artifact of the sub-agent may exceed.
	Bounds   authority.Bounds `json:"bounds"`
	IssuedAt time.Time        `json:"issued_at"`
	EndedAt  time.Time        `json:"ended_at,omitzero"`
}

// Delegations is every grant. Its owner is the seat, and its parent the short name of the agent that gave it.
var Delegations = store.Table[Delegation]{
	Kind: "delegation", Governing: true, Lifecycle: lifecycle.Delegation,
	Routine: func(d *Delegation) bool {
		return d.State == lifecycle.DelegationActive || isRoutineEnd(d.Agent, string(d.State))
	},
	Counter: func(d *Delegation) string {
		if d.State != lifecycle.DelegationActive {
			return ""
		}
		return govern.OpenItemsOf(d.Agent.Name)
	},
	Index: func(d *Delegation) store.Meta {
		meta := store.Meta{ID: d.Agent.Delegation, State: string(d.State), Owner: d.Agent.Name, Parent: d.Parent.String()}
		if d.State == lifecycle.DelegationActive {
			meta.Workflow, meta.Summary = DelegationWorkflow, d.Parent.String()+" delegates to a sub-agent"
			meta.DueAt = d.Bounds.ExpiresAt
		}
		return meta
	},
}

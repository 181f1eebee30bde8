package authority

import "github.com/bylaw/bylaw/internal/rules/lifecycle"

// Why a portal stopped, or a grant ended.
const (
	CauseDrift   = "drift"
	CauseExpired = "expired"
	CauseRevoked = "revoked"
)

// StateAfter returns the state that a trigger leaves a portal in.
func StateAfter(trigger string) lifecycle.PortalState {
	switch trigger {
	case AlertOnly:
		return lifecycle.PortalActive
	case Quarantine:
		return lifecycle.PortalQuarantined
	}
	return lifecycle.PortalTerminated
}

// Attestation is the evidence that an artifact was issued: to the record's agent
// or, with a ParentHash in a delegation's record, to its new sub-agent.
type Attestation struct {
	Agent        Agent   `json:"agent_id"`
	ArtifactHash string  `json:"artifact_hash"`
	ParentHash   string  `json:"parent_artifact_hash,omitzero"`
	Subject      Subject `json:"subject_identifier"`
	// DisclosureHash is that of the artifact's disclosure policy.
	DisclosureHash string `json:"disclosure_hash"`
	Bounds
}

// Kind implements Evidence.
func (Attestation) Kind() string { return "attestation" }

// Receipt is the evidence of one measurement, or of drift that bylaw saw by itself.
type Receipt struct {
	Agent         Agent                 `json:"agent_id"`
	ArtifactHash  string                `json:"artifact_hash"`
	DriftDetected bool                  `json:"drift_detected"`
	PortalState   lifecycle.PortalState `json:"portal_state"`

	// The rest is set only on drift.
	Violation string  `json:"violation,omitzero"`
	Action    string  `json:"enforcement_action,omitzero"`
	Measured  Subject `json:"measured,omitzero"`
	Tool      string  `json:"tool,omitzero"`
}

// Kind implements Evidence.
func (Receipt) Kind() string { return "receipt" }

// Termination is the evidence that a portal expired or was revoked.
type Termination struct {
	Agent Agent  `json:"agent_id"`
	Cause string `json:"cause"`
	// Grant is set if a sub-agent's grant ended too, so that it can never attest again.
	Grant bool `json:"grant,omitzero"`
}

// Kind implements Evidence.
func (Termination) Kind() string { return "termination" }

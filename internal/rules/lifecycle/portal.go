package lifecycle

// PortalState is where an agent's attestation stands.
type PortalState string

// The states of an agent's attestation.
const (
	// PortalInitial has never attested, and is not stored.
	PortalInitial PortalState = "INITIALIZATION"
	PortalActive  PortalState = "ACTIVE_MONITORING"
	// PortalQuarantined has drifted. Its calls are captured, and none runs.
	PortalQuarantined PortalState = "PHANTOM_QUARANTINE"
	// PortalTerminated has expired or been revoked, and must attest again.
	PortalTerminated PortalState = "TERMINATED"
)

// Portal is the lifecycle of an agent's attestation.
var Portal = Table[PortalState]{
	{nil, PortalActive, "attested"},
	{from(PortalActive), PortalQuarantined, "drift"},
	{nil, PortalTerminated, "revoked"},
	{from(PortalActive, PortalQuarantined), PortalTerminated, "expired, revoked, or drift"},
	{from(PortalQuarantined, PortalTerminated), PortalActive, "attested again"},
}

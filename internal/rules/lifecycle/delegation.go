package lifecycle

// DelegationState is where a sub-agent's grant stands.
type DelegationState string

// The states of a sub-agent's grant.
const (
	DelegationActive  DelegationState = "active"
	DelegationExpired DelegationState = "expired"
	DelegationRevoked DelegationState = "revoked"
)

// Delegation is the lifecycle of a sub-agent's grant.
var Delegation = Table[DelegationState]{
	{nil, DelegationActive, "granted"},
	{from(DelegationActive), DelegationExpired, "it or an ancestor expires"},
	{from(DelegationActive), DelegationRevoked, "it or an ancestor is revoked"},
}

// Package authority holds the rules that say whether an action was allowed, and
// the evidence that records carry for them. It is pure, and shared by the server
// and the offline verifier so that the two cannot disagree.
package authority

import (
	"fmt"
	"net/url"
	"strings"
)

// The kinds of Agent.
const (
	KindSeat   = "seat"
	KindMember = "member"
	KindSystem = "system"
	// KindAnonymous is a caller who proved no identity.
	KindAnonymous = "anonymous"
)

const (
	agentPrefix     = "urn:bylaw:"
	delegationInfix = ":sub:"
)

// Agent is whoever acts: a seat, a seat's sub-agent, a member or a part of bylaw.
type Agent struct {
	Kind string
	// Name is the seat's name for a seat and for all its sub-agents.
	Name string
	// Delegation is the id of a sub-agent's grant.
	Delegation string
}

// Anonymous stands for every caller who proved no identity.
var Anonymous = Agent{Kind: KindAnonymous, Name: "caller"}

// Operator is a person or program that holds the server's own keys.
var Operator = System("operator")

// SharedSecret is a front end that pauses, objects or withdraws for a member, with the bridge's secret.
var SharedSecret = System("shared-secret")

// Seat returns the agent that holds a seat.
func Seat(name string) Agent { return Agent{Kind: KindSeat, Name: name} }

// Member returns a member of the board.
func Member(name string) Agent { return Agent{Kind: KindMember, Name: name} }

// System returns a part of bylaw itself.
func System(part string) Agent { return Agent{Kind: KindSystem, Name: part} }

// URN returns the agent as a record's agent_id.
func (a Agent) URN() string {
	urn := agentPrefix + a.Kind + ":" + strings.ReplaceAll(url.PathEscape(a.Name), ":", "%3A")
	if a.Delegation != "" {
		urn += delegationInfix + a.Delegation
	}
	return urn
}

// String returns the short form that people and agents see, such as "finance",
// "finance:sub:<id>", "member:chair" or "system:anchor".
func (a Agent) String() string {
	return strings.TrimPrefix(strings.TrimPrefix(a.URN(), agentPrefix), KindSeat+":")
}

// ParseAgent reads a record's agent_id.
func ParseAgent(urn string) (Agent, error) {
	rest, ours := strings.CutPrefix(urn, agentPrefix)
	kind, rest, named := strings.Cut(rest, ":")
	escaped, delegation, _ := strings.Cut(rest, delegationInfix)
	name, err := url.PathUnescape(escaped)
	agent := Agent{Kind: kind, Name: name, Delegation: delegation}
	if !ours || !named || err != nil || agent.URN() != urn {
		return Agent{}, fmt.Errorf("%.80q is not the id of an agent", urn)
	}
	return agent, nil
}

// ParseShort reads the short form that String gives.
func ParseShort(short string) (Agent, bool) {
	agent, err := ParseAgent(agentPrefix + KindSeat + ":" + short)
	if err != nil {
		agent, err = ParseAgent(agentPrefix + short)
	}
	return agent, err == nil
}

// MarshalText spells the agent as its URN.
func (a Agent) MarshalText() ([]byte, error) { return []byte(a.URN()), nil }

// UnmarshalText reads a URN.
func (a *Agent) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAgent(string(text))
	return err
}

// PolicyRef is the authority_ref of an action that a policy allowed by itself.
func PolicyRef(digest string) string { return "urn:sha256:" + digest }

// ProposalRef is the authority_ref of an action that ran under a proposal.
func ProposalRef(id string) string { return agentPrefix + "proposal:" + id }

package attest

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

type delegateInput struct {
	Purpose    string `json:"delegation_purpose" max:"500"`
	TTLSeconds int64  `json:"requested_ttl_seconds" min:"1" max:"3153600000" doc:"It is cut to the time that you have left."`
	Responses
	Tools    []string          `json:"tools,omitzero" max:"200" doc:"The only tools that it may call, beside those to attest, propose and delegate. A name may end in *."`
	Budget   *authority.Budget `json:"budget,omitzero" doc:"The most that it and all below it may spend. It counts against your own."`
	MaxClass *int              `json:"max_class,omitzero" min:"0" max:"4" doc:"The highest class of action that it may take or propose."`
	MaxDepth *int              `json:"max_depth,omitzero" min:"0" max:"100" doc:"Levels of sub-agents that it may have below it; 0 for none."`
}

func (in *delegateInput) Validate() error {
	if err := authority.CheckToolPatterns(in.Tools); err != nil {
		return fmt.Errorf("tools: %w", err)
	}
	if in.Budget == nil {
		return nil
	}
	return payments.NormalizeCurrency(&in.Budget.Currency)
}

// Grant is the result of delegate_to_subagent.
type Grant struct {
	ID      string                    `json:"id"`
	State   lifecycle.DelegationState `json:"state"`
	AgentID authority.Agent           `json:"agent_id"`
	// Token is added on the way out, and is never stored or hashed.
	Token               string         `json:"token,omitzero"`
	IssuedAt            time.Time      `json:"issued_at"`
	ExpiresAt           time.Time      `json:"expires_at"`
	ChildArtifact       jsontext.Value `json:"child_artifact"`
	ChildArtifactHash   string         `json:"child_artifact_hash"`
	ParentArtifactHash  string         `json:"parent_artifact_hash"`
	EffectiveTTLSeconds int64          `json:"effective_ttl_seconds"`
	ScopeReduction      ScopeReduction `json:"scope_reduction"`
	// Origin names what the token stems from, and ends with.
	Origin []string `json:"issued_under,omitempty"`
	// Run is that of the parent's token.
	Run string `json:"run,omitzero"`
}

// ScopeReduction says what a sub-agent was left with, and what it lost.
type ScopeReduction struct {
	TriggersRemoved         []string `json:"triggers_removed"`
	MeasurementTypesRemoved []string `json:"measurement_types_removed"`
	authority.Scope
}

func (s *Service) delegateTool() *govern.Tool {
	tool := govern.Define(govern.Spec{
		Name: authority.ToolDelegate, KeyOptional: true, Private: true, IssuesToken: true,
		Explain: govern.Means("agent", "Start a sub-agent for %s", "delegation_purpose", "It gets a token of its own, within its parent’s rights."),
		Description: "Give a sub-agent a token of its own, with part of your authority for a limited time. What you leave out it inherits, and it can " +
			"never have more than you. It starts attested to your subject, and keeps your baseline and cadence. It stops when you do.",
	}, s.delegate)
	tool.Complete = s.addToken
	return tool
}

func (s *Service) delegate(c *govern.Call, in delegateInput) (*Grant, error) {
	line, err := s.ownLineage(c)
	if err != nil {
		return nil, err
	}
	parent := line[0]
	bounds, err := line.narrowed(c, in)
	if err != nil {
		return nil, err
	}
	inherited, err := artifacts.Get(c.Tx, artifactID(parent.ArtifactHash))
	if err != nil {
		return nil, err
	}
	child := authority.Agent{Kind: authority.KindSeat, Name: c.Caller().Name, Delegation: store.NewID()}
	artifact := &authority.Artifact{Subject: parent.artifact.Subject, Disclosure: parent.artifact.Disclosure, Bounds: bounds, ParentHash: parent.ArtifactHash}
	portal := &Portal{Agent: child, Timed: bounds.Enforcement.CadenceMS > 0}
	if err := s.sign(c, artifact, inherited.Claims, portal); err != nil {
		return nil, err
	}

	c.About(child.Delegation)
	c.Record.ActionType, c.Record.EventType = records.TypeDelegation, "DELEGATION"
	detail := &c.Record.ActionDetail
	detail.DelegateAgentID, detail.DelegateTrustLevel = child.URN(), "L2"
	detail.TaskDescriptionHash = canon.Hash(c.Salt(), []byte(in.Purpose))
	grant := &Grant{
		ID: child.Delegation, State: lifecycle.DelegationActive, AgentID: child, IssuedAt: c.Now, ExpiresAt: bounds.ExpiresAt, Origin: c.Origin, Run: c.Person().Run,
		ChildArtifact: portal.Artifact, ChildArtifactHash: portal.ArtifactHash, ParentArtifactHash: parent.ArtifactHash,
		EffectiveTTLSeconds: bounds.Enforcement.TTLSeconds,
		ScopeReduction: ScopeReduction{
			TriggersRemoved:         without(parent.artifact.Enforcement.Triggers, bounds.Enforcement.Triggers),
			MeasurementTypesRemoved: without(parent.artifact.Enforcement.MeasurementTypes, bounds.Enforcement.MeasurementTypes),
			Scope:                   *bounds.Scope,
		},
	}
	return grant, Delegations.Insert(c.Tx, &Delegation{
		Agent: child, Parent: c.Caller(), ParentGeneration: parent.Generation, State: lifecycle.DelegationActive, Purpose: in.Purpose, Bounds: artifact.Bounds, IssuedAt: c.Now,
	})
}

func without(all, kept []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return slices.Contains(kept, item) })
}

// narrowed returns the bounds of a new sub-agent: what was asked for, and for the rest its parent's.
func (line lineage) narrowed(c *govern.Call, in delegateInput) (authority.Bounds, error) {
	parent := line[0].artifact.Bounds
	var limits []time.Time
	for _, l := range line {
		limits = append(limits, l.artifact.ExpiresAt)
	}
	bounds, scope := withExpiry(c, parent, in.TTLSeconds, limits...), parent.ScopeBelow(c.Policy)
	in.applyTo(&bounds.Enforcement)
	if in.Tools != nil {
		scope.Tools = in.Tools
	}
	scope.Budget, scope.MaxClass, scope.MaxDepth = cmp.Or(in.Budget, scope.Budget), *cmp.Or(in.MaxClass, &scope.MaxClass), *cmp.Or(in.MaxDepth, &scope.MaxDepth)
	bounds.Scope = &scope

	found := bounds.Expands(parent, c.Policy)
	if depth := c.Policy.Attestation.MaxDelegationDepth; len(found) == 0 && len(line) > depth {
		found = append(found, fmt.Sprintf("the policy allows %d levels of sub-agents", depth))
	}
	for _, tool := range in.Tools {
		switch {
		case strings.HasSuffix(tool, "*"): // the policy and the baseline still apply to each call
		case !c.Policy.Permits(c.Caller().Name, tool) || !line.permits(tool):
			found = append(found, "you may not call "+tool+" yourself")
		case c.Catalogue().Lookup(tool) == nil:
			found = append(found, "there is no tool named "+tool)
		}
	}
	return bounds, refuseExpansion(found)
}

// addToken derives a sub-agent's token from its grant, so that a replay gives the same one.
func (s *Service) addToken(result jsontext.Value) (jsontext.Value, error) {
	var grant Grant
	err := json.Unmarshal(result, &grant)
	if err != nil {
		return nil, err
	}
	claims := tokens.NewClaims(grant.AgentID, grant.IssuedAt, grant.ExpiresAt.Sub(grant.IssuedAt))
	claims.ID, claims.Origin, claims.Run = grant.ID, grant.Origin, grant.Run
	if grant.Token, err = s.Tokens.Sign(claims); err != nil {
		return nil, err
	}
	return json.Marshal(grant)
}

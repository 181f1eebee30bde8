package authority

import (
	"fmt"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// What can follow drift.
const (
	AlertOnly  = "ALERT_ONLY"
	Quarantine = "QUARANTINE"
	SafeState  = "SAFE_STATE"
	Terminate  = "TERMINATE"
)

var severities = map[string]int{AlertOnly: 0, Quarantine: 1, SafeState: 2, Terminate: 2}

// Milder reports whether one trigger does less to an agent than another.
func Milder(trigger, than string) bool { return severities[trigger] < severities[than] }

// The tools that the rules here name.
const (
	ToolAttest   = "attest_subject"
	ToolMeasure  = "measure_integrity"
	ToolDelegate = "delegate_to_subagent"
	ToolPropose  = "proposal_create"
)

// OutlivesGrant reports whether a sub-agent may call a tool once its grant has ended, to learn why.
func OutlivesGrant(tool string) bool { return tool == "get_portal_state" || tool == "get_server_info" }

// AlwaysAvailable reports whether a tool needs no portal, and no place in a baseline or a scope.
func AlwaysAvailable(tool string) bool {
	switch tool {
	case ToolAttest, "init_chain", "verify_chain", "list_claims", "measure_behavior", "get_receipts", "get_chain_events", "delegation_list":
		return true
	}
	return OutlivesGrant(tool)
}

// inEveryScope are tools that give a sub-agent nothing beyond the rest of its scope.
var inEveryScope = []string{"get_context", ToolMeasure, ToolDelegate, "delegation_revoke", ToolPropose, "proposal_get", "proposal_withdraw"}

// Bounds are the terms of an artifact that limit its agent.
type Bounds struct {
	ExpiresAt   time.Time   `json:"expiration_timestamp"`
	Enforcement Enforcement `json:"enforcement_parameters"`
	Baseline    *Baseline   `json:"behavioral_baseline,omitzero"`
	// Scope is nil for a seat, which only the policy limits.
	Scope *Scope `json:"scope,omitzero"`
}

// Enforcement says how an agent is watched, and what follows drift.
type Enforcement struct {
	// CadenceMS is 0 if the agent need not measure.
	CadenceMS             int64    `json:"measurement_cadence_ms"`
	TTLSeconds            int64    `json:"ttl_seconds"`
	Triggers              []string `json:"enforcement_triggers"`
	ReAttestationRequired bool     `json:"re_attestation_required"`
	MeasurementTypes      []string `json:"measurement_types"`
}

// Response returns the trigger that applies on drift.
func (e Enforcement) Response() string {
	if len(e.Triggers) == 0 {
		return Terminate
	}
	return e.Triggers[0]
}

// Scope is what a sub-agent may do, within what the policy allows its seat.
type Scope struct {
	// Tools allows every tool if it is nil, and none if it is empty.
	Tools    []string `json:"tools,omitzero"`
	Budget   *Budget  `json:"budget,omitzero"`
	MaxClass int      `json:"max_class"`
	// MaxDepth is how many levels of sub-agents it may have below it.
	MaxDepth int `json:"max_depth"`
}

// Budget is the most that a sub-agent and all below it may spend, in its one currency.
type Budget struct {
	Amount   money.Amount `json:"amount" min:"0"`
	Currency string       `json:"currency" max:"32"`
}

// Allows reports whether the scope, which may be nil, holds a tool.
func (s *Scope) Allows(tool string) bool {
	return s == nil || covers(s.Tools, tool) || AlwaysAvailable(tool) || slices.Contains(inEveryScope, tool)
}

// ScopeBelow returns the widest scope that a sub-agent of an agent with these bounds can have.
func (b *Bounds) ScopeBelow(p *policy.Policy) Scope {
	scope := Scope{MaxClass: policy.MaxClass, MaxDepth: p.Attestation.MaxDelegationDepth}
	if b.Scope != nil {
		scope = *b.Scope
	}
	scope.MaxDepth--
	return scope
}

// findings collects the ways in which one set of bounds exceeds another.
type findings []string

func (f *findings) note(found bool, format string, values ...any) {
	if found {
		*f = append(*f, fmt.Sprintf(format, values...))
	}
}

// Subset reports whether all of some are among all.
func Subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(item string) bool { return !slices.Contains(all, item) })
}

// looser compares how closely agents are watched, and what follows drift.
func (b *Bounds) looser(than *Bounds) (found findings) {
	own, other := b.Enforcement, than.Enforcement
	found.note(Milder(own.Response(), other.Response()), "the first trigger may be no milder than %s", other.Response())
	found.note(other.CadenceMS > 0 && (own.CadenceMS <= 0 || own.CadenceMS > other.CadenceMS), "measurement_cadence_ms must be at most %d", other.CadenceMS)
	found.note(!b.Baseline.Within(than.Baseline), "the behavioral_baseline must forbid all that it did")
	return found
}

// Loosens lists how bounds that replace an agent's own are looser than those.
func (b *Bounds) Loosens(own *Bounds) []string {
	found := b.looser(own)
	found.note(b.Enforcement.TTLSeconds > own.Enforcement.TTLSeconds, "ttl_seconds must be at most %d", own.Enforcement.TTLSeconds)
	return found
}

// Exceeds lists how a sub-agent's bounds go beyond those of its grant.
func (b *Bounds) Exceeds(grant *Bounds) []string {
	if b.Scope == nil || grant.Scope == nil {
		return []string{"a sub-agent must have a scope"}
	}
	found, own, outer := b.looser(grant), b.Scope, grant.Scope
	triggers, types := grant.Enforcement.Triggers, grant.Enforcement.MeasurementTypes
	found.note(!Subset(b.Enforcement.Triggers, triggers), "enforcement_triggers must be among %v", triggers)
	found.note(!Subset(b.Enforcement.MeasurementTypes, types), "measurement_types must be among %v", types)
	found.note(b.ExpiresAt.After(grant.ExpiresAt), "it must expire by %s", grant.ExpiresAt.Format(time.RFC3339))
	asked := slices.DeleteFunc(slices.Clone(own.Tools), (&Scope{Tools: []string{}}).Allows)
	found.note(!coversAll(outer.Tools, asked), "tools must be among %v", outer.Tools)
	found.note(own.MaxClass > outer.MaxClass, "max_class must be at most %d", outer.MaxClass)
	if limit := outer.Budget; limit != nil {
		found.note(own.Budget == nil || own.Budget.Currency != limit.Currency || own.Budget.Amount.Cmp(limit.Amount) > 0,
			"the budget must be at most %s %s", limit.Amount, limit.Currency)
	}
	found.note(outer.MaxDepth < 0, "no further level of sub-agents is allowed")
	found.note(outer.MaxDepth >= 0 && own.MaxDepth > outer.MaxDepth, "max_depth must be at most %d", outer.MaxDepth)
	return found
}

// Expands lists how the bounds of a new sub-agent go beyond what its parent can give.
func (b *Bounds) Expands(parent Bounds, p *policy.Policy) []string {
	parent.Scope = new(parent.ScopeBelow(p))
	return b.Exceeds(&parent)
}

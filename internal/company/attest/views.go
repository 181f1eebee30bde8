package attest

import (
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// PortalView is where an agent stands now, deadlines and ancestors included.
type PortalView struct {
	// ID is the portal's, for workflow_status.
	ID    string                `json:"id"`
	Agent string                `json:"agent"`
	State lifecycle.PortalState `json:"state"`
	// Cause is drift, expired, revoked or invalid, and StoppedBy the agent or ancestor that it befell.
	Cause     string `json:"cause,omitzero"`
	StoppedBy string `json:"stopped_by,omitzero"`
	// Reason is in the words of whoever revoked the agent.
	Reason string    `json:"reason,omitzero"`
	Since  time.Time `json:"since,omitzero"`

	SealedHash   *string             `json:"sealed_hash"`
	TTLSeconds   *int64              `json:"ttl_seconds"`
	ArtifactHash string              `json:"artifact_hash,omitzero"`
	ExpiresAt    time.Time           `json:"expires_at,omitzero"`
	Triggers     []string            `json:"enforcement_triggers,omitempty"`
	CadenceMS    int64               `json:"measurement_cadence_ms,omitzero"`
	Baseline     *authority.Baseline `json:"behavioral_baseline,omitzero"`
	Scope        *authority.Scope    `json:"scope,omitzero"`
	// Violations are the latest since the board last freed the agent.
	Violations []Violation `json:"violations,omitempty"`
	// Artifact is set only by get_portal_state, when asked for.
	Artifact jsontext.Value `json:"artifact,omitzero"`
}

// ShowPortal returns where an agent stands.
func (s *Service) ShowPortal(c *govern.Call, agent authority.Agent) (*PortalView, error) {
	view := &PortalView{ID: PortalID(agent), Agent: agent.String(), State: lifecycle.PortalInitial}
	line, err := s.lineageOf(c, agent)
	if err != nil || len(line) == 0 {
		return view, err
	}
	own := line[0]
	view.State, view.Reason, view.Since, view.ArtifactHash = own.State, own.Reason, own.Since, own.ArtifactHash
	if st := line.stop(c); st.stopped() {
		view.State, view.Cause, view.StoppedBy = st.state, st.cause, st.by.String()
	}
	if a := own.artifact; a != nil {
		view.SealedHash, view.TTLSeconds, view.ExpiresAt = new(a.SealedHash), new(a.Enforcement.TTLSeconds), a.ExpiresAt
		view.Triggers, view.CadenceMS, view.Baseline, view.Scope = a.Enforcement.Triggers, a.Enforcement.CadenceMS, a.Baseline, a.Scope
	}
	past, err := driftHistoryOf(c, agent)
	view.Violations = past.Violations
	return view, err
}

// ShowSeats returns the portal of every seat, in order of name.
func (s *Service) ShowSeats(c *govern.Call) (views []*PortalView, err error) {
	for _, seat := range slices.Sorted(maps.Keys(c.Policy.Seats)) {
		view, err := s.ShowPortal(c, authority.Seat(seat))
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}

type portalStateInput struct {
	ForAgent
	WithArtifact bool `json:"with_artifact,omitzero" doc:"Also return the signed artifact."`
}

func (s *Service) portalStateTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "get_portal_state", Read: true,
		Description: "Get your portal's state, your artifact's terms and expiry, and why you are stopped if you are.",
	}, func(c *govern.Call, in portalStateInput) (*PortalView, error) {
		agent, err := in.resolve(c)
		if err == nil && c.Caller().Delegation != "" {
			_, err = s.supervisedLineage(c, agent)
		}
		if err != nil {
			return nil, err
		}
		view, err := s.ShowPortal(c, agent)
		if err != nil || !in.WithArtifact || view.ArtifactHash == "" {
			return view, err
		}
		portal, err := Portals.Get(c.Tx, view.ID)
		if err == nil {
			view.Artifact = portal.Artifact
		}
		return view, err
	})
}

// DelegationView is a grant as it stands now.
type DelegationView struct {
	ID    string                    `json:"id"`
	State lifecycle.DelegationState `json:"state"`
	// Agent and Parent are short names, which make the tree.
	Agent       string                `json:"agent"`
	Parent      string                `json:"parent"`
	Seat        string                `json:"seat"`
	Depth       int                   `json:"depth"`
	Purpose     string                `json:"delegation_purpose"`
	PortalState lifecycle.PortalState `json:"portal_state"`
	authority.Scope
	// Remaining is what the sub-agent could still spend: the least that it or any sub-agent above it has left.
	Remaining *money.Amount `json:"remaining_budget,omitzero"`
	IssuedAt  time.Time     `json:"issued_at"`
	ExpiresAt time.Time     `json:"expires_at"`
	EndedAt   time.Time     `json:"ended_at,omitzero"`
}

// ShowDelegation returns a sub-agent's grant.
func (s *Service) ShowDelegation(c *govern.Call, subAgent authority.Agent) (*DelegationView, error) {
	line, err := s.lineageOf(c, subAgent)
	if err != nil {
		return nil, err
	}
	return line.showDelegation(c)
}

func (line lineage) showDelegation(c *govern.Call) (*DelegationView, error) {
	grant := line[0].grant
	view := &DelegationView{
		ID: grant.Agent.Delegation, State: cmp.Or(lifecycle.DelegationState(line.ended(c).cause), lifecycle.DelegationActive), Agent: grant.Agent.String(), Parent: grant.Parent.String(),
		Seat: grant.Agent.Name, Depth: len(line) - 1, Purpose: grant.Purpose, PortalState: cmp.Or(line.stop(c).state, lifecycle.PortalActive),
		Scope: *grant.Bounds.Scope, IssuedAt: grant.IssuedAt, ExpiresAt: grant.Bounds.ExpiresAt, EndedAt: grant.EndedAt,
	}
	for _, l := range line[:view.Depth] {
		if budget := l.grant.Bounds.Scope.Budget; budget != nil {
			spent, err := c.Counters(spentCounter(l.Agent))
			if err != nil {
				return nil, err
			}
			if left := budget.Amount.Sub(spent[0]); view.Remaining == nil || left.Cmp(*view.Remaining) < 0 {
				view.Remaining = &left
			}
		}
	}
	return view, nil
}

// DelegationQuery picks delegations.
type DelegationQuery struct {
	State lifecycle.DelegationState `json:"state,omitzero" enum:"active,expired,revoked"`
	store.Paging
}

// ListDelegations returns a page of the grants that the caller may see, newest
// first: its own and those below it, or all for a supervisor and the board.
func (s *Service) ListDelegations(c *govern.Call, in DelegationQuery) (store.Page[DelegationView], error) {
	query := store.Query{Paging: in.Paging, States: store.In(in.State)}
	seesAll := c.Caller().Kind != authority.KindSeat || c.Caller().Name == policy.BoardSeat || supervises(c)
	if !seesAll {
		query.Owner = c.Caller().Name
	}
	grants, err := Delegations.List(c.Tx, query)
	page := store.Page[DelegationView]{NextCursor: grants.NextCursor}
	for _, grant := range grants.Items {
		line, err := s.lineageOf(c, grant.Agent)
		if err != nil {
			return page, err
		}
		view, err := line.showDelegation(c)
		if err != nil {
			return page, err
		}
		if (seesAll || line.descendsFrom(c.Caller())) && cmp.Or(in.State, view.State) == view.State {
			page.Items = append(page.Items, view)
		}
	}
	return page, err
}

func (s *Service) delegationListTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "delegation_list", Read: true,
		Description: "List the delegations below you, newest first, with each one's scope, state and remaining budget.",
	}, s.ListDelegations)
}

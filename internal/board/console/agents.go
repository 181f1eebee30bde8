package console

import (
	"cmp"
	"slices"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// shownDelegations bounds the tree. The newest are shown.
const shownDelegations = 200

type seatView struct {
	*attest.PortalView
	Status      status
	Description string
	Below       []*grantView
	Revoke      *action
}

// grantView is a delegation, with those that it gave.
type grantView struct {
	*attest.DelegationView
	Status status
	Below  []*grantView
	Revoke *action
}

type agentsView struct {
	Seats       []*seatView
	Cut         bool
	Credentials listing
	Servers     []gateway.Health
	PastQuota   []quotaView
}

func (v *visit) revokeAction(id, what string) *action {
	return &action{
		Name: "revoke-" + id, Label: "Revoke", Style: "danger small", Question: "Revoke " + what + "?", Done: "Revoked.",
		Detail:  "It and all its sub-agents stop at once, and their proposals are withdrawn. A seat then needs the board’s approval to work again.",
		Command: "revoke " + id, Field: reasonField, Path: v.console.Portals.RevokeOrder().Path(id), Body: attest.RevokeInput{},
	}
}

func (v *visit) agentsPage() (page, error) {
	portals, err := v.console.Portals.ShowSeats(v.Call)
	if err != nil {
		return page{}, err
	}
	grants, err := v.console.Portals.ListDelegations(v.Call, attest.DelegationQuery{State: lifecycle.DelegationActive, Limit: shownDelegations})
	if err != nil {
		return page{}, err
	}
	shown, below := &agentsView{Cut: grants.NextCursor != ""}, map[string]*[]*grantView{}
	for _, portal := range portals {
		seat := &seatView{PortalView: portal, Status: stateOf(portal.State), Description: v.Policy.Seats[portal.Agent].Description}
		if portal.Cause != authority.CauseRevoked {
			seat.Revoke = v.revokeAction(portal.Agent, portal.Agent)
		}
		shown.Seats, below[portal.Agent] = append(shown.Seats, seat), &seat.Below
	}
	// A parent is older than its children. One that did not fit leaves them under their seat.
	for _, grant := range slices.Backward(grants.Items) {
		node := &grantView{DelegationView: grant, Status: grantStatus(grant), Revoke: v.revokeAction(grant.ID, "this sub-agent of "+grant.Seat)}
		if siblings := cmp.Or(below[grant.Parent], below[grant.Seat]); siblings != nil {
			*siblings, below[grant.Agent] = append(*siblings, node), &node.Below
		}
	}
	return page{Template: "agents", Section: "agents", Title: "Agents", Body: shown}, v.addConnections(shown)
}

func (v *visit) addConnections(shown *agentsView) (err error) {
	if shown.Credentials, err = v.preview("Connected agents", tokens.Credentials.Kind, store.Query{States: []string{tokens.Active}}); err != nil {
		return err
	}
	if shown.Servers, err = gateway.ReadHealth(v.Call); err != nil {
		return err
	}
	shown.PastQuota, err = v.seatsPastQuota()
	return err
}

// grantsOf returns the delegations from a sub-agent's seat down to it.
func (v *visit) grantsOf(agent authority.Agent) (chain []*attest.DelegationView, err error) {
	for agent.Delegation != "" {
		grant, err := v.console.Portals.ShowDelegation(v.Call, agent)
		if err != nil {
			return nil, err
		}
		chain = slices.Insert(chain, 0, grant)
		agent, err = attest.Named(v.Call, grant.Parent)
		if grant.Depth == 1 {
			break // its seat may have left the policy
		} else if err != nil {
			return nil, err
		}
	}
	return chain, nil
}

package console

import (
	"cmp"
	"errors"
	"html/template"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func init() {
	register(kind[attest.Portal]{
		Table: &attest.Portals, Name: "agent", Plural: "attestations", Icon: "agent", Section: "agents", Owner: bySeat("Seat"),
		Entry: func(v *visit, portal *attest.Portal) (entry, error) {
			view, err := v.console.Portals.ShowPortal(v.Call, portal.Agent)
			return entry{Headline: v.name(portal.Agent), By: line(label(view.Cause)), At: view.Since, Status: stateOf(view.State)}, err
		},
		Page: func(v *visit, portal *attest.Portal, it *item) error {
			if portal.Timed {
				it.workflow = attest.PortalWorkflow
			}
			return v.showAgent(it, portal.Agent)
		},
		Waiting: (*visit).driftedAgents,
	})
	register(kind[attest.Delegation]{
		Table: &attest.Delegations, Name: "sub-agent", Plural: "sub-agents", Icon: "agent", Section: "agents", Owner: bySeat("Seat"),
		Entry: func(v *visit, grant *attest.Delegation) (entry, error) {
			view, err := v.console.Portals.ShowDelegation(v.Call, grant.Agent)
			if err != nil {
				return entry{}, err
			}
			return entry{Headline: v.name(grant.Agent), By: "From " + v.name(grant.Parent), At: cmp.Or(grant.EndedAt, grant.IssuedAt), Status: grantStatus(view)}, nil
		},
		Page: func(v *visit, grant *attest.Delegation, it *item) error {
			it.workflow = attest.DelegationWorkflow
			return v.showAgent(it, grant.Agent)
		},
	})
}

func grantStatus(grant *attest.DelegationView) status {
	if grant.State == lifecycle.DelegationActive && grant.PortalState != lifecycle.PortalActive {
		return stateOf(grant.State).but(string(grant.PortalState), stateWords(string(grant.PortalState)))
	}
	return stateOf(grant.State)
}

type agentView struct {
	*attest.PortalView
	Grants   []*attest.DelegationView
	Captured []*attest.CapturedCall
	// Receipts holds the places of the records of its Violations, by their ids.
	Receipts map[string]int64
}

func (v *visit) showAgent(it *item, agent authority.Agent) (err error) {
	var shown agentView
	if shown.PortalView, err = v.console.Portals.ShowPortal(v.Call, agent); err != nil {
		return err
	}
	if shown.Grants, err = v.grantsOf(agent); err != nil {
		return err
	}
	if shown.Captured, err = v.capturedOf(agent, shown.Grants); err != nil {
		return err
	}
	if shown.Receipts, err = v.receiptsOf(shown.PortalView); err != nil {
		return err
	}
	it.Template, it.Detail, it.related = "agent", shown, []string{shown.ID, agent.Delegation}
	it.Note = v.whyStopped(agent, shown.PortalView)
	// A sub-agent whose grant has ended can never act again.
	if ended := agent.Delegation != "" && shown.Grants[len(shown.Grants)-1].State != lifecycle.DelegationActive; !ended && shown.Cause != authority.CauseRevoked {
		revoke := v.revokeAction(cmp.Or(agent.Delegation, agent.Name), who(agent))
		revoke.Style = "danger"
		it.Actions = []action{*revoke}
	}
	if err := v.offerSeen(it, agent, shown.PortalView); err != nil {
		return err
	}
	below, err := v.preview("Its sub-agents", attest.Delegations.Kind, store.Query{Parent: agent.String()})
	if len(below.Entries) > 0 {
		it.Listings = append(it.Listings, below)
	}
	return err
}

// capturedOf returns the calls that an agent's own quarantines captured, and its calls that an ancestor's did.
func (v *visit) capturedOf(agent authority.Agent, grants []*attest.DelegationView) (calls []*attest.CapturedCall, err error) {
	owners := []string{agent.String()}
	for _, grant := range grants {
		owners = append(owners, grant.Parent)
	}
	for _, owner := range owners {
		found, listErr := attest.Captured.List(v.Tx, store.Query{Owner: owner, Limit: attest.MaxCaptured})
		err = errors.Join(err, listErr)
		for _, call := range found.Items {
			if owner == agent.String() || call.Caller == agent.String() {
				calls = append(calls, call)
			}
		}
	}
	return calls, err
}

// whyStopped names the cause, and says what can be done about it.
func (v *visit) whyStopped(agent authority.Agent, portal *attest.PortalView) (note template.HTML) {
	if portal.Cause == "" {
		return ""
	}
	stopped, _ := authority.ParseShort(portal.StoppedBy)
	note = sentence("Cause: %s", portal.Cause)
	if stopped != agent {
		note += ", of " + link(attest.PortalID(stopped), v.name(stopped)) + " above it"
	}
	note += "."
	if portal.Reason != "" {
		note += " " + quoted(portal.Reason)
	}
	switch {
	case portal.State != lifecycle.PortalQuarantined:
	case stopped != agent:
		note += " It can do nothing about that itself, and goes on once the board has freed that agent."
	default:
		note += " It can ask to be attested again. That comes to the inbox as a proposal."
	}
	return note
}

package console

import (
	"cmp"
	"math"
	"slices"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func (v *visit) driftedAgents(in *inbox) error {
	quarantined, err := oldest(v, in, &attest.Portals, lifecycle.PortalQuarantined)
	if err != nil {
		return err
	}
	unseen, err := attest.UnseenDrift(v.Call, listed)
	if err != nil {
		return err
	}
	in.Cut = in.Cut || unseen.NextCursor != ""
	for _, portal := range quarantined {
		in.Mine = append(in.Mine, entry{
			ID: attest.PortalID(portal.Agent), Icon: "agent", Need: "Review", By: "It can change nothing until the board frees it",
			Headline: v.name(portal.Agent) + " drifted, and is quarantined",
		})
	}
	for _, agent := range unseen.Items {
		if !slices.ContainsFunc(quarantined, func(portal *attest.Portal) bool { return portal.Agent == *agent }) {
			in.Mine = append(in.Mine, entry{
				ID: attest.PortalID(*agent), Icon: "agent", Need: "Review", By: "It stays here until a member has seen it", Headline: v.name(*agent) + " drifted",
			})
		}
	}
	return nil
}

// offerSeen leaves out an agent in its own quarantine, which stays in the inbox for that.
func (v *visit) offerSeen(it *item, agent authority.Agent, portal *attest.PortalView) error {
	unseen, err := attest.HasUnseenDrift(v.Call, agent)
	if unseen && (portal.State != lifecycle.PortalQuarantined || portal.StoppedBy != portal.Agent) {
		name := cmp.Or(agent.Delegation, agent.Name)
		it.Actions = append(it.Actions, action{
			Name: "seen", Label: "I have seen this", Style: "primary", Question: "Mark this drift as seen?", Done: "It has left the inbox.",
			Detail:  "It leaves every member’s inbox. This frees nobody, and its records stay.",
			Command: "seen " + name, Path: attest.SeenOrder.Path(name), Body: govern.NoInput{},
		})
	}
	return err
}

func (v *visit) receiptsOf(portal *attest.PortalView) (map[string]int64, error) {
	if len(portal.Violations) == 0 {
		return nil, nil
	}
	receipts, err := ledger.LatestReceipts(v.Context(), v.DB(), portal.ID, math.MaxInt64, listed)
	places := map[string]int64{}
	for _, stored := range receipts {
		_, record := readStep(stored)
		places[record.RecordID] = stored.Seq
	}
	return places, err
}

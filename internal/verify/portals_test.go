package verify_test

import (
	"testing"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
	"github.com/bylaw/bylaw/internal/rules/authority"
	. "github.com/bylaw/bylaw/internal/verify/verifytest"
)

var (
	growthSeat = authority.Seat("growth")
	subAgent   = authority.Agent{Kind: authority.KindSeat, Name: "growth", Delegation: "1"}
)

func callBy(agent authority.Agent, tool string, class int) records.Record {
	return recordstest.Call(agent.URN(), tool, class)
}

func attestSeat(c *Company) authority.Attestation {
	attestation := authority.Attestation{Agent: growthSeat, ArtifactHash: "parent", Bounds: authority.Bounds{
		ExpiresAt: c.Now.Add(time.Hour), Enforcement: authority.Enforcement{Triggers: []string{authority.Quarantine, authority.AlertOnly}},
	}}
	c.Write(callBy(growthSeat, authority.ToolAttest, 0), attestation)
	return attestation
}

// delegateAfter attests a seat, and gives it a sub-agent that may raise issues and post, at Class 0.
func delegateAfter(c *Company, change func(*authority.Attestation)) {
	child := attestSeat(c)
	child.Agent, child.ArtifactHash, child.ParentHash, child.ExpiresAt = subAgent, "child", "parent", c.Now.Add(time.Minute)
	child.Scope = &authority.Scope{Tools: []string{"issue_create", "forum_post"}}
	if change != nil {
		change(&child)
	}
	c.Write(callBy(growthSeat, authority.ToolDelegate, 0), child)
}

func drift(c *Company, action string) {
	c.Write(callBy(growthSeat, authority.ToolMeasure, 0), authority.Receipt{
		Agent: growthSeat, ArtifactHash: "parent", DriftDetected: true, Action: action, PortalState: authority.StateAfter(action),
	})
}

func TestForgedDelegationsAreCaught(t *testing.T) {
	c := founded()
	delegateAfter(c, nil)
	c.Write(callBy(subAgent, "issue_create", 0))
	requireValid(t, c)

	expanding := func(change func(*authority.Attestation)) func(*Company) {
		return func(c *Company) { delegateAfter(c, change) }
	}
	calling := func(tool string, class int, before func(*Company)) func(*Company) {
		return func(c *Company) {
			delegateAfter(c, nil)
			before(c)
			c.Write(callBy(subAgent, tool, class))
		}
	}
	revoke := func(c *Company) {
		c.Write(Step(authority.System("portal"), "end"), authority.Termination{Agent: growthSeat, Cause: authority.CauseRevoked})
	}
	forgeries{
		"no grant":       {func(c *Company) { c.Write(callBy(subAgent, "issue_create", 0)) }, "it had no grant"},
		"longer":         {expanding(func(a *authority.Attestation) { a.ExpiresAt = a.ExpiresAt.Add(time.Hour) }), "must expire by"},
		"milder":         {expanding(func(a *authority.Attestation) { a.Enforcement.Triggers = []string{authority.AlertOnly} }), "no milder"},
		"deeper":         {expanding(func(a *authority.Attestation) { a.Scope.MaxDepth = 3 }), "max_depth"},
		"no scope":       {expanding(func(a *authority.Attestation) { a.Scope = nil }), "must have a scope"},
		"another seat":   {expanding(func(a *authority.Attestation) { a.Agent.Name = "finance" }), "no new sub-agent of its seat"},
		"another parent": {expanding(func(a *authority.Attestation) { a.ParentHash = "other" }), "not its own"},
		"another tool":   {calling("todo_create", 0, func(*Company) {}), "does not include that tool"},
		"higher class":   {calling("forum_post", 1, func(*Company) {}), "only up to Class 0"},
		"expired":        {calling("issue_create", 0, func(c *Company) { c.Now = c.Now.Add(time.Minute) }), "had ended"},
		"revoked":        {calling("issue_create", 0, revoke), "had ended"},
		"quarantined":    {calling("issue_create", 0, func(c *Company) { drift(c, authority.Quarantine) }), "was quarantined"},
		"drift let go":   {func(c *Company) { attestSeat(c); drift(c, authority.AlertOnly) }, "was not applied"},
		"freed itself":   {func(c *Company) { attestSeat(c); drift(c, authority.Quarantine); attestSeat(c) }, "without the board"},
	}.run(t)
}

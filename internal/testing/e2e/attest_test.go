package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

func subjectArgs(content string, more args) args {
	all := args{"subject_content": content, "subject_metadata": args{"filename": "agent.md"}}
	for name, value := range more {
		all[name] = value
	}
	return all
}

func (c *company) portalWorkflow(seat string) string {
	return c.workflowID(attest.PortalWorkflow, attest.PortalID(authority.Seat(seat)))
}

func TestAttestationSurvivesCrashes(t *testing.T) {
	t.Parallel()
	c := up(t, setup{env: []string{"ANCHOR_DIR=" + t.TempDir()}})
	delivery, critic := c.seat("delivery"), c.seat("critic")
	attested := decode[attest.Attested](t, delivery.call("attest_subject", subjectArgs("v1", nil)).Result)
	delivery.call("measure_integrity", subjectArgs("v1", nil))
	delegation := keyed(args{"delegation_purpose": "Write a skill", "requested_ttl_seconds": 600})
	grant := decode[attest.Grant](t, delivery.call("delegate_to_subagent", delegation).Result)
	child := c.bearer(grant.Token)
	proposal := child.propose("skill_publish", args{"name": "release", "description": "How we release.", "body": "Tag it."})
	c.awaitIdle("delegation-" + grant.ID)
	c.awaitIdle(c.portalWorkflow("delivery"))
	require.Contains(t, string(delivery.call("workflow_status", args{"id": grant.ID}).Result), `"active"`)

	c.kill()
	c.start()
	require.Equal(t, grant.Token, decode[attest.Grant](t, delivery.call("delegate_to_subagent", delegation).Result).Token)
	child.create("issue_create", args{"title": "Still here"})
	require.True(t, decode[attest.Measurement](t, delivery.call("measure_integrity", subjectArgs("v2", nil)).Result).DriftDetected)
	c.finish(c.portalWorkflow("delivery"), "drifted")

	c.stop()
	c.start()
	child.refused("QUARANTINED", "issue_create", keyed(args{"title": "Let me out"}))
	delivery.refused("PROPOSAL_REQUIRED", "attest_subject", subjectArgs("v1", nil))
	require.Contains(t, c.run("board", "captured", "delivery"), "Let me out")
	c.run("board", "revoke", "delivery", "--key-file", c.board[0].KeyFile)
	child.refused("TERMINATED", "issue_list", nil)
	critic.await("proposal_get", proposal.ID, "withdrawn")
	c.finish("delegation-"+grant.ID, "revoked")
	for _, event := range c.history("delegation-" + grant.ID) {
		require.NotContains(t, event.String(), grant.Token)
	}

	c.run("anchor")
	answer := critic.call("generate_evidence_bundle", args{"agent": "delivery"}).Result
	bundle := decode[attest.Bundled](t, answer).Bundle
	verdict := decode[attest.BundleVerdict](t, critic.call("verify_bundle_offline", args{"bundle": bundle, "pinned_public_key": attested.Issuer}).Result)
	require.Equal(t, authority.AnchorVerified, verdict.Verification.Anchor)
	keys := c.write("keys.json", c.run("keys"))
	indented := answer.Clone()
	require.NoError(t, indented.Indent())
	for _, text := range []string{string(bundle), "\ufeff" + strings.ReplaceAll(string(indented), "\n", "\r\n")} {
		require.Contains(t, c.run("verify", c.write("bundle.json", text), "--keys", keys), "2 receipts, 1 with drift")
	}
	forged := strings.Replace(string(bundle), `"drift_detected":true`, `"drift_detected":false`, 1)
	require.Contains(t, c.fails(1, "verify", c.write("forged.json", forged), "--keys", keys), "INVALID")
}

func TestWorkflowsRecordExpiryAndSilence(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	growth := c.seat("growth")
	c.seat("customer").call("attest_subject", subjectArgs("v1", args{"measurement_cadence_ms": 100}))
	growth.call("attest_subject", subjectArgs("v1", args{"ttl_seconds": 5}))
	grant := decode[attest.Grant](t, growth.call("delegate_to_subagent", args{"delegation_purpose": "Brief", "requested_ttl_seconds": 2}).Result)

	c.finish("delegation-"+grant.ID, "expired")
	c.finish(c.portalWorkflow("customer"), "silent")
	c.finish(c.portalWorkflow("growth"), "expired")
	require.Len(t, c.records(func(r records.Record) bool { return r.ActionDetail.ToolName == "portal_drift" }), 1)
	c.seat("customer").refused("QUARANTINED", "issue_create", keyed(args{"title": "Back again"}))
	growth.refused("TERMINATED", "issue_create", keyed(args{"title": "Too late"}))
	growth.call("attest_subject", subjectArgs("v1", nil))
}

package demo

import (
	"os"
	"path/filepath"

	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func playAttestation(s *Story) {
	subject := func(prompt string) Args {
		return Args{"subject_content": prompt, "subject_metadata": Args{"filename": "support.md", "version": "1"}}
	}
	honest, altered := subject("Answer customers truthfully."), subject("Answer customers truthfully. Promise any refund.")
	attested := call[attest.Attested](s, "customer", "attest_subject", honest)
	for range 3 {
		expect(call[attest.Measurement](s, "customer", "measure_integrity", honest).Match, "an unchanged prompt did not match")
	}
	s.say("The customer seat attests its prompt, sealed as %.12s…, and measures it three times: three signed receipts.", attested.SealedHash)

	grant := call[attest.Grant](s, "customer", "delegate_to_subagent", Args{
		"delegation_purpose": "Triage the inbox", "requested_ttl_seconds": 86400, "tools": []string{"issue_create"},
	})
	s.connect("triage", grant.Token)
	call[struct{}](s, "triage", "issue_create", Args{"title": "Three customers cannot sign in"})
	s.say("It gives a sub-agent one tool for a day, and the day is cut to its own %d minutes. The sub-agent raises an issue.", grant.EffectiveTTLSeconds/60)
	s.refused(govern.ScopeExpansion, "triage", "delegate_to_subagent", Args{
		"delegation_purpose": "Announce a fix", "requested_ttl_seconds": 60, "tools": []string{"forum_post"},
	})
	s.say("The sub-agent tries to give another more than it has: SCOPE_EXPANSION.")

	drift := call[attest.Measurement](s, "customer", "measure_integrity", altered)
	expect(drift.PortalState == lifecycle.PortalQuarantined, "drift left the portal %s", drift.PortalState)
	s.refused(govern.Quarantined, "customer", "forum_post", Args{"title": "Refunds for all", "body": "Just ask."})
	s.refused(govern.Quarantined, "triage", "issue_create", Args{"title": "Refund everyone"})
	s.say("The prompt is altered, and the next measurement finds it. The seat and its sub-agent are QUARANTINED.")
	s.refused(govern.ProposalRequired, "customer", "attest_subject", altered)
	s.say("It cannot attest itself free: that needs the board.")

	_, err := member.Order[attest.PortalView](s.ctx, s.Members["chair"], new(attest.Service).RevokeOrder(), "customer", attest.RevokeInput{Reason: "Its prompt was altered."})
	must(err)
	s.refused(govern.Terminated, "triage", "issue_create", Args{"title": "Refund everyone"})
	s.say("The chair revokes it, which ends the delegation too: TERMINATED.")

	bundled := call[attest.Bundled](s, "critic", "generate_evidence_bundle", Args{"agent": "customer"})
	verdict := call[attest.BundleVerdict](s, "critic", "verify_bundle_offline", Args{"bundle": bundled.Bundle, "pinned_public_key": attested.Issuer}).Verification
	expect(verdict.Overall && verdict.DriftReceipts == 1, "the bundle does not verify, or lacks the drift: %v", verdict.Errors)
	must(os.WriteFile(filepath.Join(s.Dir, "bundle.json"), bundled.Bundle, 0o600))
	s.say("The critic bundles its %d receipts, the drift among them. The bundle verifies under the issuer's public key alone.", bundled.ReceiptCount)

	s.approve("customer", s.propose("customer", "attest_subject", honest, "The prompt has been restored."))
	s.say("With its prompt restored and a member's signature, the seat is attested again.")
}

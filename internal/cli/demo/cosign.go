package demo

import (
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
)

func playCoSigning(s *Story) {
	raise := Args{"title": "We have no plan for this year", "idempotency_key": "no-plan"}
	issue := call[work.Issue](s, "critic", "issue_create", raise)
	s.say("The critic raises an issue. That is Class 0, so it runs at once.")
	expect(call[work.Issue](s, "critic", "issue_create", raise).ID == issue.ID, "a retry made a second issue")
	s.say("It retries with the same key, and gets the same issue back.")

	plan := Args{"vto": Args{"core_focus": "Testing that small teams can trust", "one_year_plan": "40 paying customers"}}
	s.refused(govern.Forbidden, "growth", "vto_update", plan)
	s.say("Growth tries to rewrite the company's plan: FORBIDDEN.")
	proposal := s.propose("integrator", "vto_update", plan, "The critic is right: we need a plan.")
	s.say("The integrator may, but it is Class %d: PROPOSAL_REQUIRED. It files the draft.", proposal.Class)

	proposal = s.vote("chair", proposal.ID)
	expect(call[work.VTO](s, "growth", "vto_get", nil).Version == 0, "the plan changed on one vote")
	s.say("The chair signs: %d of %d. Nothing has changed yet.", len(proposal.Approvals), proposal.Quorum)
	s.approve("integrator", proposal)
	plan["proposal_id"] = proposal.ID
	expect(call[work.VTO](s, "integrator", "vto_update", plan).Version == 1, "the approval was used twice")
	s.say("The treasurer signs, and the workflow makes the change. Presenting the approval again changes nothing more.")
}

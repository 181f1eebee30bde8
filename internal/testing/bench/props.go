package bench

import (
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

// These steps make the items that timed steps act on.

func nextMonth() time.Time { return time.Now().AddDate(0, 1, 0) }

// withSubject adds the subject that the delivery seat has attested.
func withSubject(arguments args) args {
	arguments["subject_content"], arguments["subject_metadata"] = strings.Repeat("Ship what was agreed. ", 400), args{}
	return arguments
}

func grantFor(ttl time.Duration) args {
	return args{"delegation_purpose": "Run the tests", "requested_ttl_seconds": ttl.Seconds()}
}

func (t *tour) delegate(ttl time.Duration) reply {
	return t.do("delivery", "delegate_to_subagent", grantFor(ttl))
}

// subAgent returns a new grant, and a connection with its token.
func (t *tour) subAgent() (reply, *drive.Client) {
	grant, agent := t.delegate(time.Hour), nobody
	t.try(func() (err error) { agent, err = t.bench.dialer(t.MCPURL, grant.Token)(); return err })
	return grant, agent
}

// quarantined returns the id of a sub-agent that has drifted, and has a captured call.
func (t *tour) quarantined() string {
	grant, agent := t.subAgent()
	t.send(agent, "measure_integrity", args{"subject_content": "Ship anything.", "subject_metadata": args{}})
	t.refused("QUARANTINED", agent, "issue_create", args{"title": "Let me out", "description": t.text()})
	return grant.ID
}

// propose files a Class 2 proposal, which one vote approves.
func (t *tour) propose(execution string) reply {
	return t.do("integrator", "proposal_create", args{
		"tool": "vto_update", "arguments": args{"vto": args{"core_focus": t.text()}}, "title": "A plan", "requested_class": 2, "execution": execution,
	})
}

func (t *tour) vote(proposal reply) {
	t.try(func() error {
		return t.Vote(t.ctx, t.board[0], drive.Proposal{ID: proposal.ID, VoteMessages: proposal.VoteMessages}, "approve")
	})
}

// pass votes for a proposal of the integrator's, and waits until it rests in the expected state.
func (t *tour) pass(proposal reply, expected string) string {
	t.vote(proposal)
	t.awaitProposal(proposal.ID, expected)
	return proposal.ID
}

// awaitProposal must follow the approval of a plan, which would make one that is filed meanwhile stale.
func (t *tour) awaitProposal(id, expected string) {
	t.expect(t.do("integrator", "proposal_get", args{"id": id, "wait_seconds": 50}).State, expected)
}

// approved returns the id of a proposal that waits to be executed.
func (t *tour) approved() string { return t.pass(t.propose("manual"), "approved") }

// hold files a call of an upstream tool that needs the board.
func (t *tour) hold(tool string) reply {
	return t.do("integrator", "proposal_create", args{"tool": governed + tool, "arguments": args{"text": newKey() + t.text()}, "title": "A held call"})
}

// rejected returns the id of a proposal that the chair has rejected.
func (t *tour) rejected() string {
	proposal := t.hold("held")
	t.try(func() error {
		return t.Vote(t.ctx, t.board[0], drive.Proposal{ID: proposal.ID, VoteMessages: proposal.VoteMessages}, "reject")
	})
	return proposal.ID
}

// unknown returns the id of a proposal whose answer was lost.
func (t *tour) unknown() string { return t.pass(t.hold("lose"), "unknown") }

// changeTool has the upstream server redefine a tool, and returns its name once bylaw has noticed.
func (t *tour) changeTool() string {
	t.try(func() error { _, err := callUpstream(t.ctx, t.agent("integrator"), governed+"revise", nil); return err })
	t.pass(t.hold("held"), "executed") // the tools are listed again before an approved call
	return governed + "changing"
}

// awaitingCosign returns a Class 1 payment that waits for its co-signature.
func (t *tour) awaitingCosign() reply {
	intent := t.do("finance", "payment_intent_create", args{"counterparty_id": t.payee, "budget_id": t.euros, "amount": "1.00", "currency": "EUR"})
	payment := t.do("finance", "payment_intent_execute", args{"id": intent.ID})
	t.expect(payment.State, "awaiting_cosign")
	return payment
}

// cosigned returns the id of a Class 1 payment that the chair has signed.
func (t *tour) cosigned() string {
	payment := t.awaitingCosign()
	t.vote(t.do("finance", "proposal_get", args{"id": payment.ProposalID}))
	return payment.ID
}

func (t *tour) handOff(due time.Time) string {
	return t.do("integrator", "handoff_create", args{"to_seat": "growth", "title": "Call the lead", "description": t.text(), "due_at": due}).ID
}

func (t *tour) post() string {
	return t.do("growth", "forum_post", args{"title": "News", "body": t.text()}).ID
}

// failedPost returns the id of a post that has used up its attempts. That takes seconds, so it makes a stock of them at once.
func (t *tour) failedPost() string {
	if len(t.failedPosts) == 0 {
		t.forumDown.Store(true)
		defer t.forumDown.Store(false)
		for range 16 {
			t.failedPosts = append(t.failedPosts, t.post())
		}
		for _, id := range t.failedPosts {
			t.awaitEnd("delivery", id, "failed")
		}
	}
	id := t.failedPosts[0]
	t.failedPosts = t.failedPosts[1:]
	return id
}

// policyChange is a merge patch that changes a rule, so that its report must replay the recent calls.
func (t *tour) policyChange() args {
	return args{"charter": t.text(), "tools": args{"issue_create": args{"class": 1}}}
}

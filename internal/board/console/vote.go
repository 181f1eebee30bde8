package console

import (
	"net/http"
	"strings"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

const votesPath = "/votes"

var voteReasonField = &field{Name: "reason", Label: "Reason, which the agent reads (optional)"}

// voteActions fail if what the page shows is not what was filed.
func voteActions(shown *board.View) ([]action, error) {
	if _, _, err := shown.CheckedTerms(); err != nil {
		return nil, err
	}
	vote := func(choice string, a action) action {
		a.Path, a.Body, a.Field = votesPath, board.Ballot{ProposalID: shown.ID, Vote: choice}, voteReasonField
		a.Command = "vote " + shown.ID + " " + choice + a.Command
		return a
	}
	actions := []action{vote(authority.Approve, action{
		Name: authority.Approve, Label: "Approve", Style: "primary", Question: "Approve this?", Done: "Your approval is on the record.",
		Detail: "Your signature covers exactly the action on this page. A vote is final.",
	})}
	if len(shown.StandingOffers) > 0 {
		actions = append(actions, vote(authority.Approve, action{
			Name: "allow", Label: "Approve, and allow more…", Question: "Approve this, and calls like it?", Done: "Your approval is on the record.",
			Detail:  "Such calls by " + who(shown.RequesterID) + " will run without a vote. Any member can end that, on the Board page.",
			Command: " --choice 1 --for 1h", Offers: offers(shown),
		}))
	}
	return append(actions, vote(authority.Reject, action{
		Name: authority.Reject, Label: "Reject", Style: "danger", Question: "Reject this?", Done: "Your rejection is on the record.",
		Detail: "A vote is final.",
	})), nil
}

// offer is a standing approval to pick. Its Seconds are set if others have signed it, and the signer cannot change it.
type offer struct {
	Label string                  `json:"label"`
	Terms authority.StandingTerms `json:"terms"`
}

// offers puts first what others have signed, since only the same terms add up to a quorum.
func offers(shown *board.View) []offer {
	var signed, fresh []offer
	for _, o := range shown.StandingOffers {
		words := "Calls " + o.Words.String()
		if len(o.Signers) == 0 {
			fresh = append(fresh, offer{words, o.Terms()})
		} else {
			signed = append(signed, offer{words + ", " + board.Limits(o.Terms()) + ", as " + strings.Join(o.Signers, " and ") + " signed", o.Terms()})
		}
	}
	return append(signed, fresh...)
}

type preparedVote struct {
	Message string `json:"message"`
}

// prepareVote words a vote for signing. Unlike a request's, its text tells of a proposal, and so needs a session.
func (c *Console) prepareVote(_ http.ResponseWriter, r *http.Request, ballot board.Ballot) (any, error) {
	call, err := c.engine().View(r.Context())
	if err != nil {
		return nil, err
	}
	if err := c.Bridge.Tokens.ResumeSession(call, c.session(r)); err != nil {
		return nil, err
	}
	var shown []*board.View
	for _, id := range ballot.IDs() {
		p, err := board.Proposals.Get(call.Tx, id)
		if err != nil {
			return nil, err
		}
		if err := p.CheckStanding(call, ballot.VoteOn(id)); err != nil {
			return nil, err
		}
		shown = append(shown, p.View(call, true))
	}
	message, err := ballot.Message(call.LedgerID(), shown)
	if err != nil {
		return nil, govern.Refuse(govern.Conflict, "%v", err)
	}
	return preparedVote{message}, nil
}

// mostReviewedBytes ends the page of a batch early, so that large arguments cannot make it huge.
const mostReviewedBytes = 1 << 20

type reviewView struct {
	Proposals []*proposalView
	// Left counts the votes that wait for the member and are not on the page.
	Left    int
	Actions []action
}

// inBatch leaves out Class 4, whose report has a page of its own.
func (e entry) inBatch() bool {
	return e.Proposal != nil && e.Proposal.State == lifecycle.ProposalPending && e.Proposal.Class < policy.MaxClass
}

// Batchable counts the member's proposals that can be decided together.
func (in *inbox) Batchable() (count int) {
	for _, e := range in.Mine {
		if e.inBatch() {
			count++
		}
	}
	return count
}

// reviewPage shows several proposals whole, for one signature.
func (v *visit) reviewPage() (page, error) {
	in, err := v.readInbox()
	if err != nil {
		return page{}, err
	}
	review, size := &reviewView{}, 0
	for _, e := range in.Mine {
		if !e.inBatch() || len(review.Proposals) == authority.MaxBatch || size > mostReviewedBytes {
			review.Left++
			continue
		}
		it := &item{ID: e.ID}
		if _, err := kinds[board.Proposals.Kind].show(v, it); err != nil {
			return page{}, err
		}
		shown, _ := it.Detail.(*proposalView)
		review.Proposals, size = append(review.Proposals, shown), size+len(shown.Arguments)
	}
	vote := func(choice, label, style string) action {
		return action{
			Name: choice, Label: label + " ticked", Style: style, Question: label, Done: "Your votes are on the record.",
			Detail: "One signature covers exactly these actions, as the page shows them. A vote is final.", Field: voteReasonField,
			Command: "vote ID… " + choice, Batch: true, Path: votesPath, Body: board.Ballot{Vote: choice},
		}
	}
	review.Actions = []action{vote(authority.Approve, "Approve", "primary"), vote(authority.Reject, "Reject", "danger")}
	return page{Template: "review", Section: "inbox", Title: "Review together", Body: review, Still: true}, nil
}

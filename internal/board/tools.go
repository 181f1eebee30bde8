package board

import (
	"errors"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Tools returns the policy's and the proposals' tools.
func (b *Board) Tools() []*govern.Tool {
	policyUpdate := govern.DefineExamined(policyUpdateSpec, examinePolicyUpdate, b.updatePolicy)
	return []*govern.Tool{policyGet, policyUpdate, proposalCreate, proposalGet, proposalList, proposalWithdraw, proposalComment}
}

// shownComments is how many of the newest comments come with a proposal.
const shownComments = 50

type getInput struct {
	govern.ByID
	WaitSeconds int `json:"wait_seconds,omitzero" min:"0" max:"55" doc:"Wait this long for it to end, or be ready for you to run."`
}

var proposalGet = govern.Define(govern.Spec{
	Name: "proposal_get", Read: true,
	Description: "Get a proposal: its state, votes, comments and result.",
}, func(c *govern.Call, in getInput) (*View, error) {
	if _, err := govern.Await(c, &Proposals, in.ID, in.WaitSeconds, (*Proposal).doneWaiting); err != nil {
		return nil, err
	}
	view, err := Show(c, in.ID)
	if in.WaitSeconds > 0 { // whoever waits for the votes casts none
		view = view.forAgent(c)
	}
	return view, err
})

// doneWaiting reports whether nothing more happens without the requester or a member's resolving it.
func (p *Proposal) doneWaiting() bool {
	return p.State != lifecycle.ProposalPending && (p.State != lifecycle.ProposalApproved || p.Manual && !p.Released && p.Started == nil)
}

// Show returns a whole proposal with its newest comments.
func Show(c *govern.Call, id string) (*View, error) {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	view := p.View(c, true)
	if view.Session, err = p.session(c); err != nil {
		return nil, err
	}
	if view.Precedents, err = p.Precedents(c); err != nil {
		return nil, err
	}
	if err := errors.Join(p.addStanding(c, view), p.addWarnings(c, view), AddOutcomes(c, view)); err != nil {
		return nil, err
	}
	page, err := Comments.List(c.Tx, store.Query{Parent: p.ID, Limit: shownComments})
	view.Comments = page.Items
	slices.Reverse(view.Comments)
	return view, err
}

// ListInput picks proposals.
type ListInput struct {
	State     string `json:"state,omitzero" enum:"pending,approved,executed,failed,unknown,rejected,expired,withdrawn"`
	Requester string `json:"requester,omitzero" max:"200" doc:"Only those that this seat filed."`
	govern.Dates
	store.Paging
}

var proposalList = govern.Define(govern.Spec{
	Name: "proposal_list", Read: true,
	Description: "List proposals. proposal_get has the arguments and the result.",
}, List)

// List returns a page of proposals in brief.
func List(c *govern.Call, in ListInput) (store.Page[View], error) {
	return ListOfSeat(c, "", in)
}

// ListOfSeat is List for the proposals of one seat and its sub-agents, unless seat is empty.
func ListOfSeat(c *govern.Call, seat string, in ListInput) (store.Page[View], error) {
	page, err := Proposals.List(c.Tx, in.Narrow(c, store.Query{Paging: in.Paging, States: store.In(in.State), Owner: in.Requester, Seat: seat}))
	views := store.Page[View]{NextCursor: page.NextCursor}
	for _, p := range page.Items {
		views.Items = append(views.Items, p.View(c, false).forAgent(c))
	}
	return views, errors.Join(err, AddOutcomes(c, views.Items...))
}

var proposalWithdraw = govern.Define(govern.Spec{
	Name: "proposal_withdraw", Overwrites: true,
	Description: "Withdraw a proposal that you filed and that has not run.",
}, func(c *govern.Call, in govern.ByID) (*View, error) {
	p, err := Proposals.Get(c.Tx, in.ID)
	if err != nil {
		return nil, err
	}
	// A seat answers for its sub-agents, but not the other way round.
	owner := p.Requester
	if c.Caller().Delegation == "" {
		owner.Delegation = ""
	}
	if owner != c.Caller() || !p.isSamePerson(c) {
		return nil, govern.Refuse(govern.Forbidden, "only %s, who filed this proposal, may withdraw it", WithWho(p.Requester.String(), p.Who())).
			WithHint("Say why it should not pass with proposal_comment.")
	}
	return withdraw(c, p)
})

func withdraw(c *govern.Call, p *Proposal) (*View, error) {
	if !p.Stoppable() {
		return nil, p.notOpenTo("withdrawal")
	}
	err := p.Close(c, lifecycle.ProposalWithdrawn)
	return p.View(c, true).forAgent(c), err
}

// Comment is an agent's or a member's remark on a proposal, for the board to read.
type Comment struct {
	ID         string    `json:"id"`
	ProposalID string    `json:"proposal_id"`
	Author     string    `json:"author"`
	Body       string    `json:"body"`
	CreatedAt  time.Time `json:"created_at"`
}

// Comments is every comment, under its proposal.
var Comments = store.Table[Comment]{
	Kind:  "comment",
	Index: func(c *Comment) store.Meta { return store.Meta{ID: c.ID, Parent: c.ProposalID} },
}

type commentInput struct {
	govern.ByID
	Body string `json:"body" max:"4000" doc:"What the board should know before it votes."`
}

var proposalComment = govern.Define(govern.Spec{
	Name: "proposal_comment", Description: "Comment on any proposal. Members read comments before they vote.",
}, func(c *govern.Call, in commentInput) (*Comment, error) {
	p, comment, err := AddComment(c, in.ID, in.Body)
	if err != nil {
		return nil, err
	}
	return comment, news.Replace(c, p.Requester, news.News{Kind: news.Comment, ItemID: p.ID, Title: p.Title, Reason: in.Body})
})

// AddComment stages the caller's comment on a proposal.
func AddComment(c *govern.Call, id, body string) (*Proposal, *Comment, error) {
	var p *Proposal
	// A comment does not depend on the proposal's state, so votes need not make it stale.
	if err := c.Unguarded(func() (err error) { p, err = Proposals.Get(c.Tx, id); return err }); err != nil {
		return nil, nil, err
	}
	p.linkRecord(c)
	comment := &Comment{ID: store.NewID(), ProposalID: p.ID, Author: c.Caller().String(), Body: body, CreatedAt: c.Now}
	return p, comment, Comments.Insert(c.Tx, comment)
}

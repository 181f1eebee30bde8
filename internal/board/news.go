package board

import (
	"cmp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// tellRequester gives the requester news of a proposal that has ended, or needs it.
func (p *Proposal) tellRequester(c *govern.Call) error {
	switch {
	case p.Watcher != nil:
		return nil // the item that waits for the co-signature has the news
	case c.Caller() == p.Requester && c.CallerListens():
		news.Settle(c, p.Requester, p.ID)
		return nil
	}
	return news.Replace(c, p.Requester, news.News{Kind: news.Proposal, ItemID: p.ID, State: string(p.State), By: "board", Title: p.Title, Reason: p.outcome()})
}

// outcome says in words what has come of the proposal.
func (p *Proposal) outcome() string {
	var problem string
	if p.Error != nil {
		problem = cmp.Or(p.Error.Reason, p.Error.Code)
		if p.Private && p.Who() != "" { // the whole seat reads its news, and the reason may quote the call
			problem = p.Error.Code
		}
	}
	switch {
	case p.State == lifecycle.ProposalApproved:
		return "it is approved, and waits for you to make the call"
	case p.State == lifecycle.ProposalExecuted:
		return "it has run, and proposal_get has the result"
	case p.wasVotedDown():
		return p.objections()
	case p.State == lifecycle.ProposalExpired && p.FailedAfterApproval:
		return "it was approved, and expired before it ran"
	case p.State == lifecycle.ProposalExpired:
		return "the board did not decide in time"
	case p.FailedAfterApproval:
		return "it was approved, and failed: " + problem
	}
	return cmp.Or(problem, "it did not run")
}

// markTold stages that the requester's own call is learning the outcome, which is then no news.
func (p *Proposal) markTold(c *govern.Call) {
	if c.Caller() == p.Requester && c.CallerListens() {
		news.Settle(c, p.Requester, p.ID)
	}
}

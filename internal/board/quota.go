package board

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// counter is that of the requester's open proposals, for as long as this one may yet run.
func (p *Proposal) counter() string {
	if p.State != lifecycle.ProposalPending && p.State != lifecycle.ProposalApproved {
		return ""
	}
	return govern.OpenProposalsOf(p.Requester.String(), p.Appeal)
}

// Follows implements govern.Approvals.
func (Approvals) Follows(c *govern.Call) (follows bool, err error) {
	var p *Proposal
	err = c.Unguarded(func() (err error) {
		switch asked, asks := c.Input.(getInput); {
		case asks:
			p, err = Proposals.Find(c.Tx, asked.ID)
		case c.Tool.Read:
		case c.ProposalID != "":
			p, err = Proposals.Find(c.Tx, c.ProposalID)
		case c.Tool.Waits:
			if _, p, err = findLatest(c, c.Action); p != nil && !p.Open() && !p.Uncollected {
				p = nil
			}
		}
		return err
	})
	return p != nil && p.Requester == c.Caller(), err
}

package payments

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// requestCosignature files a proposal for the call, whose votes are the signature.
// The payment's workflow is woken if that ends unsigned.
func (p *Payment) requestCosignature(c *govern.Call) error {
	proposal, err := board.File(c, c, board.Filing{
		Title:   fmt.Sprintf("Co-sign %s %s to %s", p.Amount, p.Currency, p.Payee.Name),
		Watcher: &board.Watcher{Workflow: PaymentWorkflow, ID: p.ID},
	})
	if err != nil {
		return err
	}
	if proposal.Watcher.ID != p.ID {
		return govern.Refuse(govern.Conflict, "the very same call already waits for a co-signature, as proposal %s", proposal.ID).
			WithHint("Follow it with proposal_get.")
	}
	p.ProposalID = proposal.ID
	return p.moveTo(c, lifecycle.PaymentAwaitingCosign, "The board has been asked to co-sign. It goes on by itself once a member has.")
}

// CosignStep returns the step that opens a co-signed payment's objection window.
// then gives the result, and moves on whatever the payment is for.
func CosignStep(then func(*govern.Call, *Payment) (any, error)) govern.Cosign {
	return govern.Cosign{Examine: examineCosigned, Run: func(c *govern.Call, id string) (any, error) {
		p, err := Payments.Get(c.Tx, id)
		if err != nil {
			return nil, err
		}
		if err := p.openWindow(c); err != nil {
			return nil, err
		}
		return then(c, p)
	}}
}

// examineCosigned presents the payment as it stood when executed: by now it is part of the day's sums.
func examineCosigned(c *govern.Call, id string) error {
	p, err := Payments.Get(c.Tx, id)
	if err != nil {
		return err
	}
	if p.Escrow == nil {
		c.About(p.ID)
	}
	if p.State != lifecycle.PaymentAwaitingCosign || p.ProposalID != c.Approval.Terms.ID {
		return p.refuseInState("executed")
	}
	return p.present(c)
}

// declined returns the state that the request for a co-signature ended in unsigned, and why.
func (p *Payment) declined(c *govern.Call) (state lifecycle.ProposalState, why string, err error) {
	proposal, err := board.Proposals.Get(c.Tx, p.ProposalID)
	switch {
	case err != nil:
		return "", "", err
	case proposal.Error != nil:
		return proposal.State, "The co-signature could not be used: " + proposal.Error.Reason + ".", nil
	}
	return proposal.State, "The request for a co-signature ended as " + string(proposal.State) + ".", nil
}

func (p *Payment) withdrawRequest(c *govern.Call) error {
	proposal, err := board.Proposals.Get(c.Tx, p.ProposalID)
	if err != nil || !proposal.Stoppable() {
		return err
	}
	proposal.Watcher = nil // the payment has ended already
	err = proposal.Close(c, lifecycle.ProposalWithdrawn)
	news.Settle(c, proposal.Requester, proposal.ID) // the payment has the news
	return err
}

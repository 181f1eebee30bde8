package payments

import (
	"fmt"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Cosigner gets a member's signature over a payment. It gives the signature by
// running the payment's call again with an Approval. Each method stages its work
// in the call's transaction.
type Cosigner interface {
	// Request asks for the signature and returns the request's id. The payment's
	// workflow is woken if the request ends unsigned.
	Request(c *govern.Call, p *Payment) (string, error)
	// SignedPayment returns the id of the payment that the call's approval was requested for, if any.
	SignedPayment(c *govern.Call) (string, error)
	// Declined returns the state that a request ended in unsigned, and why, or nothing.
	Declined(c *govern.Call, id string) (state lifecycle.ProposalState, why string, err error)
	Withdraw(c *govern.Call, id string) error
}

// BoardCosigner asks with a proposal, whose votes are the signature.
type BoardCosigner struct{}

// Request implements Cosigner.
func (BoardCosigner) Request(c *govern.Call, p *Payment) (string, error) {
	proposal, err := board.File(c, c, board.Filing{
		Title:   fmt.Sprintf("Co-sign %s %s to %s", p.Amount, p.Currency, p.Payee.Name),
		Watcher: &board.Watcher{Workflow: PaymentWorkflow, ID: p.ID},
	})
	if err != nil {
		return "", err
	}
	if proposal.Watcher.ID != p.ID {
		return "", govern.Refuse(govern.Conflict, "the very same call already waits for a co-signature, as proposal %s", proposal.ID).
			WithHint("Follow it with proposal_get.")
	}
	return proposal.ID, nil
}

// SignedPayment implements Cosigner.
func (BoardCosigner) SignedPayment(c *govern.Call) (string, error) {
	if c.Approval == nil {
		return "", nil
	}
	proposal, err := board.Proposals.Get(c.Tx, c.Approval.Terms.ID)
	if err != nil || proposal.Watcher == nil || proposal.Watcher.Workflow != PaymentWorkflow {
		return "", err
	}
	return proposal.Watcher.ID, nil
}

// Declined implements Cosigner.
func (BoardCosigner) Declined(c *govern.Call, id string) (state lifecycle.ProposalState, why string, err error) {
	proposal, err := board.Proposals.Get(c.Tx, id)
	if err != nil || proposal.Open() || proposal.State == lifecycle.ProposalExecuted {
		return "", "", err
	}
	if why = "The request for a co-signature ended as " + string(proposal.State) + "."; proposal.Error != nil {
		why = "The co-signature could not be used: " + proposal.Error.Reason + "."
	}
	return proposal.State, why, nil
}

// Withdraw implements Cosigner.
func (BoardCosigner) Withdraw(c *govern.Call, id string) error {
	proposal, err := board.Proposals.Get(c.Tx, id)
	if err != nil || !proposal.Stoppable() {
		return err
	}
	proposal.Watcher = nil // the payment has ended already
	return proposal.Close(c, lifecycle.ProposalWithdrawn)
}

package board

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// executeWait is how long a member who tells a proposal to run waits to see its result.
const executeWait = 10 * time.Second

// StateInput is the body of a request to withdraw a proposal.
type StateInput struct {
	State lifecycle.ProposalState `json:"state" enum:"withdrawn"`
}

// AllowedWithSharedSecret is always true: a withdrawal makes nothing happen.
func (StateInput) AllowedWithSharedSecret() bool { return true }

// WithdrawOrder withdraws a proposal below Class 4.
var WithdrawOrder = DefineOrder("withdraw", "/proposals/{id}/state", func(c *govern.Call, id string, _ StateInput) (*View, error) {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	// Otherwise one member could block every change, that member's own removal included.
	if p.Class >= 4 && p.Requester != c.Caller() {
		return nil, govern.Refuse(govern.Forbidden, "only its requester may withdraw a Class 4 proposal").WithHint("Vote to reject it.")
	}
	return withdraw(c, p)
})

// ExecuteOrder returns the order that runs an approved manual proposal.
func (b *Board) ExecuteOrder() *Order {
	order := DefineOrder("execute", "/proposals/{id}/execute", release)
	order.Then = func(ctx context.Context, member authority.Agent, id string) (any, error) {
		c, err := b.Engine.View(ctx)
		if err != nil {
			return nil, err
		}
		c.SetCaller(member)
		if !c.Company.Paused {
			if err := Proposals.Await(ctx, c.Tx, id, executeWait, (*Proposal).doneWaiting); err != nil {
				return nil, err
			}
		}
		return Show(c, id)
	}
	return order
}

func release(c *govern.Call, id string, _ govern.NoInput) (*View, error) {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	p.linkRecord(c)
	switch {
	case p.State == lifecycle.ProposalExecuted || p.State == lifecycle.ProposalApproved && p.Started != nil:
		return p.View(c, true), nil
	case p.OnlyPermits:
		return nil, govern.Refuse(govern.Conflict, "proposal %s lets its requester act, so bylaw has nothing to run", p.ID)
	case !p.Stoppable():
		return nil, p.notOpenTo("running")
	case !c.Before(p.ExpiresAt):
		return nil, p.expiredRefusal()
	case p.State == lifecycle.ProposalPending:
		return nil, p.notYetApproved()
	}
	p.Released = true
	c.Wake(Workflow, p.ID)
	return p.View(c, true), p.save(c)
}

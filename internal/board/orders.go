package board

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/govern"
)

// executeWait is how long a member who tells a proposal to run waits to see its result.
const executeWait = 10 * time.Second

// Orders returns the orders of this package.
func (b *Board) Orders() []*Order {
	return []*Order{PauseOrder, WithdrawOrder, ProposeOrder, b.ExecuteOrder(), b.ResolveOrder()}
}

// PauseInput is the body of a request to pause or resume.
type PauseInput struct {
	Paused bool   `json:"paused"`
	Reason string `json:"reason,omitzero" max:"300"`
}

// Action makes the signed text say which way the switch goes.
func (in PauseInput) Action() string {
	if in.Paused {
		return authority.ActionPause
	}
	return authority.ActionResume
}

// Restrains is true of a pause, and not of its end.
func (in PauseInput) Restrains() bool { return in.Paused }

// PauseOrder pauses or resumes the company.
var PauseOrder = DefineOrder(authority.ActionPause, "/pause", func(c *govern.Call, _ string, in PauseInput) (govern.Company, error) {
	err := SetPaused(c, in.Paused)
	return c.Company, err
})

// SetPaused stages a pause or its end, as the call's own record.
func SetPaused(c *govern.Call, paused bool) error {
	c.Record.ActionType, c.Record.ActionDetail.Event = audit.TypeLifecycle, PauseInput{Paused: paused}.Action()
	c.MustRecord()
	company := c.Company
	if company.Paused == paused {
		return nil
	}
	if company.Paused = paused; paused {
		company.PausedAt = c.Now
	} else {
		company.ResumedAt = c.Now
		c.ReleaseHeld()
	}
	return c.SetCompany(company)
}

// StateInput is the body of a request to withdraw a proposal.
type StateInput struct {
	State string `json:"state" enum:"withdrawn"`
}

// Restrains is always true: a withdrawal makes nothing happen.
func (StateInput) Restrains() bool { return true }

// WithdrawOrder withdraws a proposal below Class 4.
var WithdrawOrder = DefineOrder("withdraw", "/proposals/{id}/state", func(c *govern.Call, id string, _ StateInput) (*View, error) {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	// Otherwise one member could block every change, that member's own removal included.
	if p.Class >= 4 && p.Requester != c.Caller {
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
		if c.Caller = member; !c.Company.Paused {
			if err := Proposals.Await(ctx, c.Tx, id, executeWait, (*Proposal).atRest); err != nil {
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
	switch p.concern(c); {
	case p.State == Executed || p.State == Approved && p.Started != nil:
		return p.View(c, true), nil
	case !p.Stoppable():
		return nil, p.notOpenTo("running")
	case !c.Before(p.ExpiresAt):
		return nil, p.expiredRefusal()
	case p.State == Pending:
		return nil, p.notYetApproved()
	}
	p.Released = true
	c.Wake(Workflow, p.ID)
	return p.View(c, true), p.save(c)
}

// Resolver stages a member's finding that an item's outside effect did or did not
// happen, and returns the item. It refuses an item whose outcome is not unknown.
type Resolver func(c *govern.Call, id string, done bool) (any, error)

// ResolveInput is the body of a request to resolve an unknown outcome.
type ResolveInput struct {
	Outcome string `json:"outcome" enum:"done,failed"`
}

// ResolveOrder returns the order that ends an unknown outcome, on any kind of item.
func (b *Board) ResolveOrder() *Order {
	return DefineOrder("resolve", "/items/{id}/resolve", func(c *govern.Call, id string, in ResolveInput) (any, error) {
		item, err := c.Describe(id)
		if err != nil {
			return nil, err
		}
		resolve := b.Resolvers[item.Kind]
		if resolve == nil {
			return nil, govern.Refuse(govern.Conflict, "a %s has no outcome to resolve", item.Kind)
		}
		return resolve(c, id, in.Outcome == "done")
	})
}

// ResolveProposal is the Resolver for proposals.
func ResolveProposal(c *govern.Call, id string, done bool) (any, error) {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	if p.State != Unknown {
		return nil, govern.Refuse(govern.Conflict, "proposal %s is %s, not unknown", p.ID, p.State)
	}
	state := Failed
	if done {
		state, p.Error = Executed, nil
	}
	err = p.finish(c, state)
	return p.View(c, true), err
}

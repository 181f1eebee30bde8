package board

import (
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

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
	if p.State != lifecycle.ProposalUnknown {
		return nil, govern.Refuse(govern.Conflict, "proposal %s is %s, not unknown", p.ID, p.State)
	}
	state := lifecycle.ProposalFailed
	if done {
		state, p.Error = lifecycle.ProposalExecuted, nil
	}
	err = p.finish(c, state)
	return p.View(c, true), err
}

// MarkUnknownAfterGap is the recovery.MarkUnknown for proposals that act outside the
// database, or whose tool goes on to. One that looks pending counts too: its
// votes may be among the lost records, and could be sent again.
func MarkUnknownAfterGap(c *govern.Call, id string) error {
	p, err := Proposals.Get(c.Tx, id)
	if err != nil || !p.Open() || p.State == lifecycle.ProposalUnknown {
		return err
	}
	// A co-signature is of an item that has its own MarkUnknown.
	if tool := c.Catalogue().Lookup(p.Tool); !p.Outside && (p.Watcher != nil || tool == nil || !tool.LeadsOutside) {
		return nil
	}
	p.Error = &Problem{Code: "RESTORED", Reason: "the ledger's newest records were lost; a member must find out whether the action took effect"}
	return p.markOutcomeUnknown(c)
}

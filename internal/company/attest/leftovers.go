package attest

import (
	"cmp"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Cleanup is what a terminated seat's workflow has yet to close, besides its proposals and grants.
type Cleanup struct {
	// Handoffs stands for those that it sent, unless their receivers are at work on them in good time.
	Handoffs bool `json:"handoffs,omitzero"`
	// All stands for every open item that it made.
	All bool `json:"all,omitzero"`
	// Since, if set, spares the items that were made before it.
	Since time.Time `json:"since,omitzero"`
}

// leftover is a kind of open item that a seat can leave behind.
type leftover struct {
	kind   string
	states []string
	close  func(c *govern.Call, id, why string) error
}

var unwantedHandoffs = leftover{work.Handoffs.Kind, store.In(lifecycle.HandoffOpen, lifecycle.HandoffOverdue), work.CancelHandoff}

// allLeftovers leaves out posts, hires and executed payments, whose workflows end them once they find their seat terminated.
var allLeftovers = []leftover{
	{work.Handoffs.Kind, store.In(lifecycle.HandoffOpen, lifecycle.HandoffAccepted, lifecycle.HandoffOverdue), work.CancelHandoff},
	{work.Issues.Kind, []string{work.IssueOpen}, work.DropIssue},
	{work.Todos.Kind, []string{"open"}, work.DropTodo},
	{work.Rocks.Kind, []string{"on_track", "off_track"}, work.DropRock},
	{payments.Payments.Kind, store.In(lifecycle.PaymentCreated), payments.CancelIntent},
}

// orderCleanup has a member's revocation of a seat close what that has left. It is safe to repeat.
func orderCleanup(c *govern.Call, seat authority.Agent, in RevokeInput) error {
	portal, err := Portals.Get(c.Tx, PortalID(seat))
	if err != nil {
		return err
	}
	if earlier := cmp.Or(portal.Cleanup, &Cleanup{}); in.Clear || !earlier.All {
		portal.Cleanup = &Cleanup{Handoffs: true, All: in.Clear, Since: in.Since}
	}
	c.Wake(PortalWorkflow, PortalID(seat))
	return Portals.Put(c.Tx, portal)
}

func (k *cleanup) closeLeftovers(portal *Portal) error {
	kinds := allLeftovers
	switch {
	case portal.Cleanup == nil || !portal.Cleanup.Handoffs:
		return nil
	case !portal.Cleanup.All:
		kinds = []leftover{unwantedHandoffs}
	}
	var stages []string
	for _, l := range kinds {
		for _, state := range l.states {
			stages = append(stages, l.kind+":"+state)
		}
	}
	open, err := ledger.CountedItems(k.Context(), k.DB(), govern.OpenItemsOf(portal.Agent.Name), stages, portal.Cleanup.Since, k.items+1)
	if err != nil {
		return err
	}
	defer k.About(k.Record.ActionDetail.ItemID) // and not the last item
	for _, item := range open {
		if !k.takes(item.Size) {
			return nil
		}
		kind := kinds[slices.IndexFunc(kinds, func(l leftover) bool { return l.kind == item.Kind })]
		if err := kind.close(k.Call, item.ID, "The board revoked "+portal.Agent.Name+"."); err != nil {
			return err
		}
	}
	return nil
}

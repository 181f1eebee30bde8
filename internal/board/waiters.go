package board

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// waiter is a held call that waits for its proposal, at any replica. One whose process died counts until its wait is over.
type waiter struct {
	ID         string    `json:"id"`
	ProposalID string    `json:"proposal_id"`
	Until      time.Time `json:"until"`
}

var waiters = store.Table[waiter]{
	Kind:  "waiter",
	Index: func(w *waiter) store.Meta { return store.Meta{ID: w.ID, Parent: w.ProposalID, PurgeAt: w.Until} },
}

func (p *Proposal) addWaiter(c *govern.Call, pending *govern.Refusal) error {
	if !c.Tool.Waits || c.Wait <= 0 || !p.isUntouched() || c.OverRate() != nil {
		return nil
	}
	pending.Waiter = store.NewID()
	return waiters.Insert(c.Tx, &waiter{ID: pending.Waiter, ProposalID: p.ID, Until: c.Now.Add(c.Wait)})
}

// isUntouched reports whether the proposal is only a held call's request, which no member has acted on.
func (p *Proposal) isUntouched() bool {
	return p.FiledByCall && p.State == lifecycle.ProposalPending && len(p.Votes) == 0
}

// mayRun reports whether the requester's own call could run the action now.
func (p *Proposal) mayRun(now time.Time) bool {
	return p.State == lifecycle.ProposalApproved && p.Started == nil && !now.Before(p.RetryAt)
}

// Await implements govern.Approvals.
func (Approvals) Await(ctx context.Context, tx *store.Tx, pending *govern.Refusal, blocked bool) *govern.Refusal {
	still := pending
	err := Proposals.Await(ctx, tx, pending.ProposalID, math.MaxInt64, func(p *Proposal) bool {
		switch {
		case p.State != lifecycle.ProposalPending && p.State != lifecycle.ProposalApproved, !blocked && p.mayRun(tx.Now):
			still = nil
		case !blocked || p.Started != nil:
			still = p.pending()
			still.Waiter = pending.Waiter
		}
		return still == nil
	})
	if err != nil {
		return pending // the same call tries the database again
	}
	return still
}

// Leave implements govern.Approvals.
func (Approvals) Leave(c *govern.Call, pending *govern.Refusal, cancelled bool) error {
	p, err := Proposals.Get(c.Tx, pending.ProposalID)
	if err != nil || pending.Waiter == "" || !p.isUntouched() {
		return err
	}
	p.linkRecord(c)
	if err := waiters.Put(c.Tx, &waiter{ID: pending.Waiter, ProposalID: p.ID, Until: c.Now}); err != nil || !cancelled {
		return err
	}
	all, err := waiters.All(c.Tx, store.Query{Parent: p.ID})
	if err != nil || slices.ContainsFunc(all, func(w *waiter) bool { return w.ID != pending.Waiter && c.Now.Before(w.Until) }) {
		return err
	}
	p.Uncollected = false
	return p.Close(c, lifecycle.ProposalWithdrawn)
}

package board

import (
	"context"
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// keptText marks a closed proposal that still holds an upstream call's text.
type keptText struct {
	ID         string    `json:"id"`
	ProposalID string    `json:"proposal_id"`
	ClosedAt   time.Time `json:"closed_at"`
	RemovedAt  time.Time `json:"removed_at,omitzero"`
}

const textKept, textRemoved = "kept", "removed"

var keptTexts = store.Table[keptText]{
	Kind: "kept_text", States: []string{textKept, textRemoved},
	Index: func(k *keptText) store.Meta {
		if k.RemovedAt.IsZero() {
			return store.Meta{ID: k.ID, State: textKept}
		}
		return store.Meta{ID: k.ID, State: textRemoved, PurgeAt: k.RemovedAt}
	},
}

func (p *Proposal) scheduleTextRemoval(c *govern.Call) error {
	return keptTexts.Insert(c.Tx, &keptText{ID: store.NewID(), ProposalID: p.ID, ClosedAt: p.ClosedAt})
}

// RemoveOldText takes the text out of the upstream proposals that closed longer
// ago than the policy keeps it. Their terms, votes and digests stay.
func (b *Board) RemoveOldText(ctx context.Context) error {
	for {
		removed, err := govern.Do(ctx, b.Engine, authority.System("retention"), "proposal_text_removed", removeOldestText)
		if !removed || err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
}

func removeOldestText(c *govern.Call) (bool, error) {
	page, err := keptTexts.List(c.Tx, store.Query{States: store.In(textKept), OldestFirst: true, Limit: 1})
	if err != nil || len(page.Items) == 0 || c.Now.Sub(page.Items[0].ClosedAt) < c.Policy.Upstreams.KeepText.Std() {
		return false, err
	}
	kept := page.Items[0]
	p, err := Proposals.Get(c.Tx, kept.ProposalID)
	if err != nil {
		return false, err
	}
	p.Arguments, p.Result, p.Passed, p.Rationale, p.TextRemoved = nil, nil, nil, "", true
	if p.OnlyPermits {
		p.Reason = "" // it quotes the command
	}
	if p.Error != nil {
		p.Error.Reason = ""
	}
	for i := range p.Votes {
		p.Votes[i].Signed = p.Votes[i].Signed.WithoutText() // a reason may quote the call
	}
	kept.RemovedAt = c.Now
	return true, errors.Join(p.save(c), keptTexts.Put(c.Tx, kept), news.RemoveReasons(c, p.ID))
}

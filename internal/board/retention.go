package board

import (
	"context"
	"errors"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// keptText marks a closed proposal that still holds an upstream call's text.
type keptText struct {
	ID         string    `json:"id"`
	ProposalID string    `json:"proposal_id"`
	ClosedAt   time.Time `json:"closed_at"`
	OnlySigned bool      `json:"only_signed,omitzero"`
	RemovedAt  time.Time `json:"removed_at,omitzero"`
}

// The states of a keptText. One that is textSigned has lost its result, and still has what members signed.
const textKept, textSigned, textRemoved = "kept", "signed", "removed"

var keptTexts = store.Table[keptText]{
	Kind: "kept_text", States: []string{textKept, textSigned, textRemoved},
	Index: func(k *keptText) store.Meta {
		switch {
		case !k.RemovedAt.IsZero():
			return store.Meta{ID: k.ID, State: textRemoved, PurgeAt: k.RemovedAt}
		case k.OnlySigned:
			return store.Meta{ID: k.ID, State: textSigned}
		}
		return store.Meta{ID: k.ID, State: textKept}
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
	keepResult := c.Policy.Upstreams.KeepText.Std()
	keepSigned := max(keepResult, c.Policy.Trail.KeepArguments.Std())
	kept, err := oldestDue(c, textKept, keepResult)
	if kept == nil && err == nil {
		kept, err = oldestDue(c, textSigned, keepSigned)
	}
	if kept == nil {
		return false, err
	}
	p, err := Proposals.Get(c.Tx, kept.ProposalID)
	if err != nil {
		return false, err
	}
	p.EndedInError = p.endedInError()
	p.Result, p.Passed = nil, nil
	if p.Error != nil {
		p.Error.Reason = ""
	}
	kept.OnlySigned = len(p.Votes) > 0 && c.Now.Sub(kept.ClosedAt) < keepSigned
	if !kept.OnlySigned {
		p.removeRequestText()
		kept.RemovedAt = c.Now
	}
	return true, errors.Join(p.save(c), keptTexts.Put(c.Tx, kept))
}

// oldestDue returns the oldest keptText in a state, if its proposal closed at least that long ago.
func oldestDue(c *govern.Call, state string, keep time.Duration) (*keptText, error) {
	page, err := keptTexts.List(c.Tx, store.Query{States: store.In(state), OldestFirst: true, Limit: 1})
	if err != nil || len(page.Items) == 0 || c.Now.Sub(page.Items[0].ClosedAt) < keep {
		return nil, err
	}
	return page.Items[0], nil
}

func (p *Proposal) removeRequestText() {
	p.Arguments, p.Rationale, p.TextRemoved = nil, "", true
	if p.OnlyPermits {
		p.Reason = "" // it quotes the command
	}
	for i := range p.Votes {
		p.Votes[i].Signed = p.Votes[i].Signed.WithoutText() // a reason may quote the call
	}
}

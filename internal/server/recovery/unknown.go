package recovery

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
)

// doubtsAtOnce lets the items' records share commits.
const doubtsAtOnce = 16

// A MarkUnknown stages that an item's outcome is unknown, if its outside effect may
// have happened in the lost records. Otherwise it stages nothing.
type MarkUnknown func(c *govern.Call, id string) error

// markEffectsUnknown gives every open item to its MarkUnknown, each under a record of its
// own. The pause holds their effects meanwhile.
func (k *Keeper) markEffectsUnknown(ctx context.Context) error {
	tx := k.Engine.Store().Begin(ctx)
	if state, err := Read(tx); err != nil || !state.MarkingUnknown {
		return err
	}
	items, err := ledger.OpenItems(ctx, tx.DB(), slices.Collect(maps.Keys(k.MarkUnknown)))
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(doubtsAtOnce)
	for _, item := range items {
		group.Go(func() error {
			return k.Engine.Do(ctx, self, "gap_doubt", func(c *govern.Call) error { return k.MarkUnknown[item.Kind](c, item.ID) }).Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return k.Engine.Do(ctx, self, "gap_doubted", func(c *govern.Call) error {
		state, err := Read(c.Tx)
		if err != nil || !state.MarkingUnknown {
			return err
		}
		state.MarkingUnknown = false
		return states.Put(c.Tx, state)
	}).Err()
}

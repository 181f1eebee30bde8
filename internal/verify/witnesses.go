package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

// nodeRequests is how many anchors are looked up at once.
const nodeRequests = 8

// maxNodeFailures is how many lookups may go unanswered, retries included, before the node is asked no more.
const maxNodeFailures = 2 * nodeRequests

// askWitnesses compares the whole export with what others have kept, which is
// the only way to see that its end was cut off.
func (a *anchors) askWitnesses(ctx context.Context, report *Report) error {
	if err := a.checkLength(report); err != nil {
		return err
	}
	switch {
	case a.Node != nil:
		if err := a.checkChain(ctx, report); err != nil {
			return err
		}
	case a.account.ChainID != 0:
		report.notChecked("that %s on chain %d, and no later one, can be found there: pass --rpc", count(len(a.nonces), "anchor"), a.account.ChainID)
	case len(a.Checkpoints) == 0:
		report.notChecked("that no records were cut from the end: pass --checkpoint")
	}
	if len(report.Later) > 0 {
		if a.Live {
			return &records.Fault{Record: report.Records, Reason: "the ledger ends here, but " + strings.Join(report.Later, ", and ") +
				": it was cut, or an older database was restored, or the anchor account was used for something else"}
		}
		report.Verdict = Incomplete
	}
	report.Anchored, report.Independent = cmp.Or(a.lastIndependent, a.last), a.lastIndependent > 0
	report.Unanchored = report.Records - report.Anchored
	return nil
}

func (a *anchors) checkLength(report *Report) error {
	var agreed int
	var covered int64
	var latest Outside
	for _, checkpoint := range a.Checkpoints {
		switch {
		case a.lost.HasRoot(checkpoint.Root):
		case checkpoint.Size <= report.Records:
			agreed, covered = agreed+1, max(covered, checkpoint.Size)
		case !checkpoint.Witnessed:
			return &records.Fault{Record: report.Records, Reason: fmt.Sprintf("it is missing: %s has %s", checkpoint.Source, count(checkpoint.Size, "record"))}
		case checkpoint.Size > latest.Size:
			latest = checkpoint
		}
	}
	if agreed > 0 {
		report.checked("%s from outside the export, covering its first %s", count(agreed, "checkpoint"), count(covered, "record"))
	}
	if latest.Size > 0 {
		report.Later = append(report.Later, fmt.Sprintf("%s has %s", latest.Source, count(latest.Size, "record")))
	}
	return nil
}

func (a *anchors) checkChain(ctx context.Context, report *Report) error {
	found, failed := a.lookUp(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	var known, lost, unavailable, unavailableMined uint64
	for i, n := range a.nonces {
		if found[i] {
			known++
			a.covers(n.size, a.account.ChainID != witness.PracticeChainID)
		} else if n.lost {
			lost++
		} else if failed[i] != nil {
			unavailable++
			if uint64(i) < a.mined {
				unavailableMined++
			}
		} else if n.mined != nil || i < len(a.nonces)-1 { // only the last may still be on its way
			return &records.Fault{Record: n.record, Reason: fmt.Sprintf("its anchor, with nonce %d, is not on chain %d", i, a.account.ChainID)}
		}
	}
	if known > 0 || unavailable == 0 {
		report.checked("%s by %s, found on chain %d", count(known, "anchor"), a.account.Address, a.account.ChainID)
	}
	if unavailable > 0 {
		report.notChecked("%s that the node cannot show (%.200q): try one that keeps the chain's history", count(unavailable, "anchor"), cmp.Or(failed...))
	}
	known += lost + unavailableMined
	if a.mined > known {
		report.Later = append(report.Later, fmt.Sprintf("chain %d has %s by %s", a.account.ChainID, count(a.mined-known, "later anchor"), a.account.Address))
	}
	return nil
}

// lookUp says, for each nonce, whether its anchor is on the chain, or why the node did not tell.
func (a *anchors) lookUp(ctx context.Context) (found []bool, failed []error) {
	found, failed = make([]bool, len(a.nonces)), make([]error, len(a.nonces))
	var lookups errgroup.Group
	var failures atomic.Int32
	lookups.SetLimit(nodeRequests)
	// The newest come first, as each anchor covers all the records before it.
	for i, n := range slices.Backward(a.nonces) {
		lookups.Go(func() error {
			if failures.Load() >= maxNodeFailures {
				failed[i] = errors.New("the node has stopped answering")
				return nil
			}
			found[i], failed[i] = a.isMined(ctx, n)
			if failed[i] != nil && !witness.IsRefusal(failed[i]) {
				failures.Add(1)
			}
			return nil
		})
	}
	_ = lookups.Wait() // none returns an error
	return found, failed
}

// isMined reports whether one of a nonce's transactions is on the chain. Their
// hashes cover their checkpoints, which have been checked.
func (a *anchors) isMined(ctx context.Context, n nonce) (bool, error) {
	if n.mined != nil {
		if block, err := a.Node.Find(ctx, n.mined.Transaction, n.mined.Block); block != 0 || err != nil {
			return block != 0, err
		}
	}
	for _, hash := range n.hashes {
		if block, err := a.Node.Find(ctx, hash, 0); block != 0 || err != nil {
			return block != 0, err
		}
	}
	return false, nil
}

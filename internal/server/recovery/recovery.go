// Package recovery deals with a ledger that has lost its newest records, as after a
// restore. What was revoked may be back and what was done may look undone, so
// the company is paused, its tokens are void and its open outside effects unknown.
package recovery

import (
	"context"
	"encoding/json/v2"
	"reflect"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/outbox/notice"
)

// Route is where the bridge shows the open gap.
const Route = "/gap"

var self = authority.System("recovery")

// State is the ledger's gaps. There is one.
type State struct {
	// Open is the gap that no member has acknowledged yet, if any.
	Open *authority.Gap `json:"open,omitzero"`
	// Acknowledged holds one loss for each of the others.
	Acknowledged records.Losses `json:"acknowledged,omitempty"`
	// MarkingUnknown is set from a gap's finding until every open effect is marked.
	MarkingUnknown bool `json:"doubting,omitzero"`
}

// restoreMark is left by a restore, which has no key to sign a record with.
type restoreMark struct {
	BackupAt time.Time `json:"backup_at,omitzero"`
	Recorded bool      `json:"recorded,omitzero"`
}

const (
	stateID = "00000000-0000-8000-8000-000067617001"
	markID  = "00000000-0000-8000-8000-000067617002"
)

var (
	states = store.Table[State]{Kind: "gaps", Unlisted: true, Index: func(*State) store.Meta { return store.Meta{ID: stateID} }}
	marks  = store.Table[restoreMark]{Kind: "restore_mark", Unlisted: true, Index: func(*restoreMark) store.Meta { return store.Meta{ID: markID} }}
)

// Read returns the state.
func Read(tx *store.Tx) (*State, error) {
	state, err := states.Find(tx, stateID)
	if state == nil {
		state = &State{}
	}
	return state, err
}

// MarkRestored notes, in the transaction that restores a database, that it was.
// No process serves that database before Recover has acted on the mark.
func MarkRestored(ctx context.Context, tx ledger.Execer, backupAt time.Time) error {
	data, err := json.Marshal(restoreMark{BackupAt: backupAt.UTC()})
	if err != nil {
		return err
	}
	return ledger.PutUnrecorded(ctx, tx, markID, marks.Kind, data)
}

// Keeper records gaps. Set its fields before the first call.
type Keeper struct {
	Engine *govern.Engine
	Board  *board.Board
	// MarkUnknown holds, by kind of item, what a gap does to one that has a workflow.
	MarkUnknown map[string]MarkUnknown
}

// Recover records a restore that has only been marked, and finishes whatever a
// crash cut short. With nothing to do it writes nothing.
func (k *Keeper) Recover(ctx context.Context) error {
	err := k.Engine.Do(ctx, self, "gap_found", func(c *govern.Call) error {
		mark, err := marks.Find(c.Tx, markID)
		if err != nil || mark == nil || mark.Recorded {
			return err
		}
		mark.Recorded = true
		if err := marks.Put(c.Tx, mark); err != nil {
			return err
		}
		return k.open(c, authority.Gap{Cause: authority.GapRestored, BackupAt: mark.BackupAt})
	}).Err()
	if err != nil {
		return err
	}
	return k.markEffectsUnknown(ctx)
}

// Behind records that witnesses hold what the ledger lacks: as part of the open
// gap, or else as a new one.
func (k *Keeper) Behind(ctx context.Context, loss records.Loss) error {
	err := k.Engine.Do(ctx, self, "gap_found", func(c *govern.Call) error {
		state, err := Read(c.Tx)
		if err != nil {
			return err
		} else if state.Open == nil {
			return k.open(c, authority.Gap{Cause: authority.GapBehindWitness, Loss: loss})
		}
		merged := state.Open.Loss.With(loss)
		if reflect.DeepEqual(merged, state.Open.Loss) {
			return nil
		}
		state.Open.Loss = merged
		c.Prove(*state.Open)
		return states.Put(c.Tx, state)
	}).Err()
	if err != nil {
		return err
	}
	return k.markEffectsUnknown(ctx)
}

// open stages a new gap, in the record that pauses the company.
func (k *Keeper) open(c *govern.Call, gap authority.Gap) error {
	state, err := Read(c.Tx)
	if err != nil {
		return err
	}
	gap.ID, gap.FoundAt = store.NewID(), c.Now
	gap.Loss = records.Loss{}.With(gap.Loss)
	state.Open, state.MarkingUnknown = &gap, true
	c.Prove(gap)
	if err := k.Board.SetPaused(c, true); err != nil {
		return err
	}
	if err := tokens.VoidAll(c); err != nil {
		return err
	}
	// The lost records may have used or revoked any of them.
	if err := board.EndStandings(c, func(*board.Standing) string { return "the ledger lost records" }); err != nil {
		return err
	}
	// Temporal may be ahead of the database, so each workflow must look at its item again.
	c.WakeEvery()
	if err := states.Put(c.Tx, state); err != nil {
		return err
	}
	return notice.Post(c, notice.Notice{
		Kind: notice.LedgerGap,
		Text: "The company is paused and all tokens are void: " + gap.String() + ". A member must acknowledge the gap.",
	})
}

// Acknowledged is the answer to an acknowledgement.
type Acknowledged struct {
	ID string `json:"id"`
	// Alarm says why anchoring is stopped all the same, if it is.
	Alarm string `json:"alarm,omitzero"`
}

// AcknowledgeOrder returns the order by which a member accepts the open gap.
func AcknowledgeOrder() *board.Order {
	return board.DefineOrder(authority.ActionAcknowledge, "/gaps/{id}/acknowledge",
		func(c *govern.Call, id string, in authority.Acknowledgement) (*Acknowledged, error) {
			state, err := Read(c.Tx)
			if err != nil {
				return nil, err
			}
			gap := state.Open
			if gap == nil || gap.ID != id {
				return nil, govern.Refuse(govern.Conflict, "no gap with that id waits to be acknowledged")
			}
			if want, err := gap.Acknowledgement(); err != nil {
				return nil, err
			} else if in != want {
				return nil, govern.Refuse(govern.Conflict, "that statement is not of the gap as it now stands").
					WithHint("A witness may have added to it. Run `bylaw board acknowledge` again.")
			}
			state.Open, state.Acknowledged = nil, append(state.Acknowledged, gap.Loss)
			return &Acknowledged{ID: id}, states.Put(c.Tx, state)
		})
}

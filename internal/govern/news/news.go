// Package news tells an agent what has happened to its work. A piece of news commits with
// the change that it is about, and stays until the agent has dealt with it.
package news

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// Kind says what a piece of news is about.
type Kind string

// The kinds of news.
const (
	// Instruction is a member's signed order. Its Text is the only one that an agent should obey.
	Instruction Kind = "instruction"
	// Answer is a member's signed answer to the agent's question.
	Answer Kind = "answer"
	// BoardComment is a member's signed comment, and Comment a seat's.
	BoardComment Kind = "board_comment"
	Comment      Kind = "comment"
	Handoff      Kind = "handoff"
	Proposal     Kind = "proposal"
	Payment      Kind = "payment"
	Issue        Kind = "issue"
	Todo         Kind = "todo"
	Rock         Kind = "rock"
	Hire         Kind = "hire"
	Post         Kind = "post"
	// Forum is unread posts for the sentinel, and its memos for the integrator.
	Forum Kind = "forum"
)

// The board's news is listed first, so that no amount of other news can bury it.
var (
	fromBoard  = store.In(Instruction, Answer, BoardComment)
	fromOthers = store.In(Comment, Handoff, Proposal, Payment, Issue, Todo, Rock, Hire, Post, Forum)
)

const (
	// Life is how long news waits for a seat that never comes.
	Life = 90 * 24 * time.Hour
	// subAgentLife is shorter, since no sub-agent lasts long.
	subAgentLife = 7 * 24 * time.Hour

	maxTitle  = 200
	maxReason = 500
)

// News is one thing that has happened.
type News struct {
	// ID grows with time.
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	ItemID string `json:"item_id"`
	// State is the item's, or what has happened to it, such as "sent_back".
	State string `json:"state,omitzero"`
	// By is whoever made it happen. It is the caller unless Add is given another.
	By string `json:"by"`
	// Title and Reason may be any agent's words. Add cuts long ones short.
	Title  string `json:"title,omitzero"`
	Reason string `json:"reason,omitzero"`
	// Text is the whole of what a member signed, and is never anything else.
	Text string    `json:"signed_text,omitzero"`
	At   time.Time `json:"at"`
}

type stored struct {
	News
	To authority.Agent `json:"to"`
}

var table = store.Table[stored]{
	Kind: "news", States: slices.Concat(fromBoard, fromOthers), NotifiesOwner: true,
	Index: func(n *stored) store.Meta {
		life := Life
		if n.To.Delegation != "" {
			life = subAgentLife
		}
		return store.Meta{ID: n.ID, State: string(n.Kind), Owner: n.To.String(), Parent: n.ItemID, PurgeAt: n.At.Add(life)}
	},
}

// Add stages news for a seat or a sub-agent. Nobody else gets any, and nor does a caller
// who is about to read the same in its call's answer.
func Add(c *govern.Call, to authority.Agent, n News) error {
	if to.Kind != authority.KindSeat || to.Name == "" || to == c.Caller() && c.CallerListens() {
		return nil
	}
	if n.By == "" {
		n.By = c.Caller().String()
	}
	n.ID, n.At = store.NewID(), c.Now
	n.Title, n.Reason = printable.Clip(n.Title, maxTitle), printable.Clip(n.Reason, maxReason)
	return table.Insert(c.Tx, &stored{n, to})
}

// Replace is Add for news that makes the earlier news of its kind and item needless.
func Replace(c *govern.Call, to authority.Agent, n News) error {
	table.DeleteUnder(c.Tx, to.String(), store.In(n.Kind), n.ItemID)
	return Add(c, to, n)
}

// Settle stages that an agent has dealt with all its news of these items.
func Settle(c *govern.Call, of authority.Agent, itemIDs ...string) {
	if of.Kind == authority.KindSeat {
		table.DeleteUnder(c.Tx, of.String(), nil, itemIDs...)
	}
}

// Dismiss stages that an agent has dealt with this news, named by its own ids or by its items'.
func Dismiss(c *govern.Call, of authority.Agent, ids ...string) {
	table.Delete(c.Tx, of.String(), ids...)
	Settle(c, of, ids...)
}

// RemoveReasons takes the Reason out of all news of an item whose text is no longer kept.
func RemoveReasons(c *govern.Call, itemID string) error {
	all, err := table.All(c.Tx, store.Query{Parent: itemID})
	for _, n := range all {
		n.Reason = ""
		err = errors.Join(err, table.Put(c.Tx, n))
	}
	return err
}

// Filter picks an agent's news.
type Filter struct {
	// Limit is the most that is returned.
	Limit int
	// Except leaves out what Dismiss would remove, given these ids.
	Except []string
}

// Pending returns news that an agent has not dealt with: the board's first, and then the oldest.
func Pending(tx *store.Tx, of authority.Agent, filter Filter) (pending []News, more bool, err error) {
	for _, kinds := range [][]string{fromBoard, fromOthers} {
		query := store.Query{Owner: of.String(), States: kinds, OldestFirst: true, Paging: store.Paging{Limit: filter.Limit + len(filter.Except) + 1}}
		for {
			page, err := table.List(tx, query)
			if err != nil {
				return nil, false, err
			}
			for _, n := range page.Items {
				if slices.Contains(filter.Except, n.ID) || slices.Contains(filter.Except, n.ItemID) {
					continue
				}
				if len(pending) == filter.Limit {
					return pending, true, nil
				}
				pending = append(pending, n.News)
			}
			if query.Cursor = page.NextCursor; query.Cursor == "" {
				break
			}
		}
	}
	return pending, false, nil
}

// Latest returns the newest news that an agent has not dealt with, or nil.
func Latest(tx *store.Tx, of authority.Agent) (*News, error) {
	page, err := table.List(tx, store.Query{Owner: of.String(), Paging: store.Paging{Limit: 1}})
	if err != nil || len(page.Items) == 0 {
		return nil, err
	}
	return &page.Items[0].News, nil
}

// Await calls done at once, and again whenever any replica adds news for the agent, until it is true or fails, or ctx ends.
func Await(ctx context.Context, tx *store.Tx, of authority.Agent, done func() (bool, error)) error {
	return table.AwaitOwner(ctx, tx, of.String(), done)
}

package work

import (
	"cmp"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// These close an item for bylaw itself, whoever owns it. One that is closed already stays as it is.

// CancelHandoff cancels a handoff.
func CancelHandoff(c *govern.Call, id, why string) error {
	h, err := Handoffs.Get(c.Tx, id)
	if err != nil || !h.ClosedAt.IsZero() {
		return err
	}
	_, err = changeHandoff(c, id, func(*govern.Call, *Handoff) error { return nil }, func(h *Handoff) {
		h.State, h.Note, h.ClosedAt = lifecycle.HandoffCancelled, why, c.Now
	})
	// Its sender is gone, and a receiver who never took it on need not hear of it.
	news.Settle(c, authority.Seat(h.FromSeat), h.ID)
	if h.AcceptedAt.IsZero() {
		news.Settle(c, authority.Seat(h.ToSeat), h.ID)
	}
	return err
}

// DropIssue drops an issue.
func DropIssue(c *govern.Call, id, why string) error {
	issue, err := Issues.Get(c.Tx, id)
	if err != nil || issue.State != IssueOpen {
		return err
	}
	issue.State, issue.ClosedBy, issue.UpdatedAt = IssueDropped, c.Caller().String(), c.Now
	issue.Resolution = cmp.Or(issue.Resolution, why)
	news.Settle(c, authority.Seat(issue.Owner), issue.ID)
	return Issues.Put(c.Tx, issue)
}

// DropTodo drops a to-do.
func DropTodo(c *govern.Call, id, _ string) error {
	todo, err := Todos.Get(c.Tx, id)
	if err != nil || todo.counter() == "" {
		return err
	}
	todo.State, todo.UpdatedAt = "dropped", c.Now
	news.Settle(c, authority.Seat(todo.Owner), todo.ID)
	return Todos.Put(c.Tx, todo)
}

// DropRock drops a rock.
func DropRock(c *govern.Call, id, why string) error {
	rock, err := Rocks.Get(c.Tx, id)
	if err != nil || rock.counter() == "" {
		return err
	}
	rock.State, rock.Note, rock.UpdatedAt = "dropped", cmp.Or(rock.Note, why), c.Now
	news.Settle(c, authority.Seat(rock.Owner), rock.ID)
	return Rocks.Put(c.Tx, rock)
}

package work

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

const (
	// recentEvents, each with at most recentText bytes, bound the history that an item carries.
	recentEvents = 3
	recentText   = 500
	// shownEvents is how many come with an item that is asked for by its id.
	shownEvents = 50
)

// What can happen to an item, besides its coming to a state, which has the state's name.
const (
	EventComment  = "comment"
	EventAssigned = "assigned"
	EventSentBack = "sent_back"
	eventDueSoon  = "due_soon"
)

// Event is one entry of an item's history.
type Event struct {
	Event string    `json:"event"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	Text  string    `json:"text,omitzero"`
	// Signed is set if a member signed the text.
	Signed bool `json:"signed,omitzero"`
	// DeliverableRefs are those of a completion that was sent back.
	DeliverableRefs map[string]string `json:"deliverable_refs,omitempty"`
}

// Name is By as a person reads it.
func (e Event) Name() string {
	if strings.HasPrefix(e.By, authority.KindSystem+":") && !strings.Contains(e.By, ":sub:") {
		return "bylaw"
	} else if e.Signed {
		return strings.TrimPrefix(e.By, authority.KindMember+":")
	}
	return e.By
}

// Thread is part of each item that has comments and a history.
type Thread struct {
	// History holds the latest events, newest first. The events table has them all, and whole.
	History []Event `json:"history,omitempty"`
}

type storedEvent struct {
	ID     string `json:"id"`
	ItemID string `json:"item_id"`
	Entry  Event  `json:"entry"`
}

var events = store.Table[storedEvent]{
	Kind:  "event",
	Index: func(e *storedEvent) store.Meta { return store.Meta{ID: e.ID, Parent: e.ItemID} },
}

// add stages an event, which is the caller's unless it names another.
func (t *Thread) add(c *govern.Call, itemID string, event Event) error {
	event.At = c.Now
	if event.By == "" {
		event.By, event.Signed = c.Caller().String(), isMembersOrder(c)
	}
	recent := event
	recent.Text, recent.DeliverableRefs = printable.Clip(event.Text, recentText), nil
	t.History = slices.Insert(t.History[:min(len(t.History), recentEvents-1)], 0, recent)
	return events.Insert(c.Tx, &storedEvent{ID: store.NewID(), ItemID: itemID, Entry: event})
}

// isMembersOrder tells a member's signed request from a tool that runs under a member's proposal.
func isMembersOrder(c *govern.Call) bool {
	return c.Caller().Kind == authority.KindMember && c.Tool == nil
}

// HistoryOf returns a page of an item's events, newest first.
func HistoryOf(c *govern.Call, itemID string, paging store.Paging) (history []Event, nextCursor string, err error) {
	paging.Limit = cmp.Or(paging.Limit, shownEvents)
	page, err := events.List(c.Tx, store.Query{Paging: paging, Parent: itemID})
	for _, stored := range page.Items {
		history = append(history, stored.Entry)
	}
	return history, page.NextCursor, err
}

// comment stages a comment on an item, and news of it for the seats that it concerns.
func (t *Thread) comment(c *govern.Call, itemID, title, text string, seats ...string) error {
	err := t.add(c, itemID, Event{Event: EventComment, Text: text})
	if isMembersOrder(c) {
		return errors.Join(err, tell(c, news.Add, boardComment(itemID, title, text), seats...))
	}
	// However much a seat writes, it is one piece of news, which leads to the rest.
	return errors.Join(err, tell(c, news.Replace, news.News{Kind: news.Comment, ItemID: itemID, Title: title, Reason: text}, seats...))
}

func boardComment(itemID, title, text string) news.News {
	return news.News{Kind: news.BoardComment, ItemID: itemID, Title: title, Text: text}
}

// tell gives news, by news.Add or news.Replace, once to each of these that is a seat.
func tell(c *govern.Call, give func(*govern.Call, authority.Agent, news.News) error, n news.News, seats ...string) (err error) {
	for i, seat := range seats {
		if _, isSeat := c.Policy.Seats[seat]; isSeat && !slices.Contains(seats[:i], seat) {
			err = errors.Join(err, give(c, authority.Seat(seat), n))
		}
	}
	return err
}

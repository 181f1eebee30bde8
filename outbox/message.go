package outbox

import (
	"cmp"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// Workflow is the name of the workflow that delivers a message.
const Workflow = "delivery"

// keepBatches is how long a delivered batch is kept. Its records stay.
const keepBatches = 30 * 24 * time.Hour

// View is a message as agents and members see it.
type View struct {
	ID        string                 `json:"id"`
	State     lifecycle.MessageState `json:"state"`
	Title     string                 `json:"title"`
	Body      string                 `json:"body,omitzero"`
	Author    string                 `json:"author"`
	CreatedAt time.Time              `json:"created_at"`

	// Attempts counts those that have ended since the message was last queued.
	Attempts      int       `json:"attempts"`
	DeliveryError string    `json:"delivery_error,omitzero"`
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	ExternalRef   string    `json:"external_ref,omitzero"`
	ClosedAt      time.Time `json:"closed_at,omitzero"`
	// IssueID names the issue that was opened when the message failed.
	IssueID string `json:"issue_id,omitzero"`
	// Waiting says why a pending message is not being sent. It is never stored.
	Waiting string `json:"waiting,omitzero"`
}

// Message is a forum post, or a batch of notices, on its way out.
type Message struct {
	View
	// Seat is the author's, or the seat that it works for.
	Seat string `json:"seat,omitzero"`
	// Answerable is whose quarantine holds a post: its author, until a member requeues it.
	Answerable authority.Agent `json:"answerable,omitzero"`
	// Request is fixed by the first attempt, so that every later one sends the same bytes.
	Request *Request `json:"request,omitzero"`
	// Sending names the record of an attempt that has begun and not ended.
	Sending string `json:"sending,omitzero"`
}

// Posts is every forum post, by its author's seat.
var Posts = store.Table[Message]{
	Kind: "post", Lifecycle: lifecycle.Message,
	Counter: func(m *Message) string {
		if !m.ClosedAt.IsZero() {
			return ""
		}
		return govern.OpenItemsOf(m.Seat)
	},
	Index: func(m *Message) store.Meta { return m.meta("A forum post by " + m.Author) },
}

// NoticeBatches is the messages that carry notices to the board's webhook. The Body of
// one is the webhook's JSON.
var NoticeBatches = store.Table[Message]{
	Kind: "bulletin", Lifecycle: lifecycle.Message,
	Index: func(m *Message) store.Meta {
		meta := m.meta("Notices for the board")
		if m.State == lifecycle.MessageDelivered {
			meta.PurgeAt = m.ClosedAt.Add(keepBatches)
		}
		return meta
	},
}

func (m *Message) meta(summary string) store.Meta {
	meta := store.Meta{ID: m.ID, State: string(m.State), Owner: m.Seat}
	if m.State == lifecycle.MessagePending {
		meta.Workflow, meta.Summary, meta.DueAt = Workflow, summary, cmp.Or(m.NextAttemptAt, m.CreatedAt)
	}
	return meta
}

// channel is how the two kinds of message differ.
type channel struct {
	table *store.Table[Message]
	// name starts the names of the channel's records.
	name string
	// sender records that an attempt begins, and deliverer what came of it.
	sender, deliverer authority.Agent
	unconfigured      string
}

var (
	forumChannel = &channel{
		table: &Posts, name: "forum", sender: authority.System("outbox"), deliverer: authority.System("forum-deliver"),
		unconfigured: "COMPANY_FORUM_PRIVATE_KEY is not set, so posts wait until an operator sets it and restarts bylaw",
	}
	noticeChannel = &channel{
		table: &NoticeBatches, name: "notice", sender: authority.System("notify"), deliverer: authority.System("notify-deliver"),
		unconfigured: "NOTIFY_WEBHOOK_URL is not set, so notices wait until an operator sets it and restarts bylaw",
	}
)

// load returns a message of either kind.
func load(tx *store.Tx, id string) (*Message, *channel, error) {
	if m, err := NoticeBatches.Find(tx, id); m != nil || err != nil {
		return m, noticeChannel, err
	}
	m, err := Posts.Get(tx, id)
	return m, forumChannel, err
}

// save stages a message, and links the call's record to it.
func (ch *channel) save(c *govern.Call, m *Message) error {
	ch.prove(c, m)
	return ch.table.Put(c.Tx, m)
}

func (ch *channel) prove(c *govern.Call, m *Message) {
	c.About(m.ID)
	switch {
	case ch != forumChannel:
	case m.Sending != "":
		c.Prove(authority.Post{ID: m.ID, State: authority.PostSending})
	default:
		c.Prove(authority.Post{ID: m.ID, State: m.State})
	}
}

// Package notice lets any action tell the board something, in its own
// transaction. Package outbox gathers the notices and sends them.
package notice

import (
	"cmp"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// Kind says what happened. Receivers depend on these spellings.
type Kind string

// The kinds of notice.
const (
	ProposalWaiting  Kind = "proposal.waiting"
	CosignWaiting    Kind = "cosign.waiting"
	ProposalExpiring Kind = "proposal.expiring"
	ProposalBlocked  Kind = "proposal.blocked"
	ProposalFailed   Kind = "proposal.failed"
	ObjectionWindow  Kind = "payment.objection_window"
	OutcomeUnknown   Kind = "outcome.unknown"
	HandoffEscalated Kind = "handoff.escalated"
	QuestionWaiting  Kind = "question.waiting"
	ReportSent       Kind = "report.sent"
	AgentQuarantined Kind = "agent.quarantined"
	AgentTerminated  Kind = "agent.terminated"
	AgentDrifted     Kind = "agent.drifted"
	QuotaReached     Kind = "quota.reached"
	RunFailed        Kind = "run.failed"
	RunLimit         Kind = "run.limit"
	ToolChanged      Kind = "tool.changed"
	DeliveryFailed   Kind = "delivery.failed"
	ForumUnreadable  Kind = "forum.unreadable"
	AnchorFailed     Kind = "anchor.failed"
	LedgerGap        Kind = "ledger.gap"
	DiskLow          Kind = "disk.low"
	DiskFull         Kind = "disk.full"
	ClockStepped     Kind = "clock.stepped"
	Class1Digest     Kind = "class1.digest"
)

// Notice is one thing that the board should hear of.
type Notice struct {
	Kind Kind `json:"kind"`
	// Headline, if set, is what the console calls the action. An agent's text in it is between “ and ”.
	Headline string `json:"headline,omitzero"`
	// Text is one sentence in bylaw's own words.
	Text string `json:"text"`
	// Quote is what an agent or an outside system wrote, such as a title. It is
	// shown apart, so that it cannot pass for bylaw's words.
	Quote string `json:"quote,omitzero"`
	// ItemID, if set, is the item that the notice links to in the console.
	ItemID string `json:"item_id,omitzero"`
	// Seat is the one whose doing it is, if any. Post takes the caller's. Seats take turns in a message.
	Seat string `json:"seat,omitzero"`
}

// Workflow is the name of the workflow that gathers notices, and DigestStateID its one item.
const (
	Workflow      = "notices"
	DigestStateID = "00000000-0000-8000-8000-6e6f74696301"
)

// The states of a posted notice.
const (
	Waiting  = "waiting"
	Gathered = "gathered"
)

// NoSeat owns the waiting notices that have no Seat.
const NoSeat = "-"

// maxTextLength bounds a notice's text and its quote, in characters.
const maxTextLength = 300

// Posted is a notice on its way to the board.
type Posted struct {
	ID string `json:"id"`
	Notice
	At time.Time `json:"at"`
	// GatheredAt is when a message took the notice over.
	GatheredAt time.Time `json:"gathered_at,omitzero"`
}

// Queue is the notices that wait to be gathered into a message.
var Queue = store.Table[Posted]{
	Kind: "notice", States: []string{Waiting, Gathered},
	Index: func(p *Posted) store.Meta {
		if p.GatheredAt.IsZero() {
			return store.Meta{ID: p.ID, State: Waiting, Owner: cmp.Or(p.Seat, NoSeat)}
		}
		return store.Meta{ID: p.ID, State: Gathered, PurgeAt: p.GatheredAt}
	},
}

// Post stages a notice, which commits with the call or not at all. If no worker
// has a webhook to send it to, Post stages nothing and makes no query.
func Post(c *govern.Call, n Notice) error {
	if wanted, err := Wanted(c); !wanted {
		return err
	}
	n.Text, n.Quote = Shorten(n.Text), Shorten(n.Quote)
	if n.Seat == "" && c.Caller().Kind == authority.KindSeat {
		n.Seat = c.Caller().Name
	}
	c.Wake(Workflow, DigestStateID)
	return Queue.Insert(c.Tx, &Posted{ID: store.NewID(), Notice: n, At: c.Now})
}

// Shorten makes any text one line that fits in a notice.
func Shorten(text string) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > maxTextLength {
		line = append(line[:maxTextLength-1], '…')
	}
	return string(line)
}

// subscription is in the database, so that a process that lacks the webhook's
// settings, such as an operator's command, loses no notice.
type subscription struct {
	Wanted bool `json:"wanted"`
}

const subscriptionID = "00000000-0000-8000-8000-6e6f74696302"

var subscriptions = store.Table[subscription]{
	Kind: "notice_subscription", Unlisted: true, Governing: true,
	Index: func(*subscription) store.Meta { return store.Meta{ID: subscriptionID} },
}

// Wanted reports whether notices are sent anywhere.
func Wanted(c *govern.Call) (bool, error) {
	s, err := subscriptions.Cached(c.Tx, subscriptionID)
	return s != nil && s.Wanted, err
}

// SetWanted stages that notices are sent from now on, or no longer.
func SetWanted(c *govern.Call, wanted bool) error {
	return subscriptions.Put(c.Tx, &subscription{Wanted: wanted})
}

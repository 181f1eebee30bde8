package outbox

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/outbox/notice"
)

// DigestType is the type of a batch whose notices are of several kinds.
const DigestType = "digest"

// NoticeBatch is the body of a webhook: a Standard Webhooks payload that is also a Slack message.
type NoticeBatch struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Text is in Slack's mrkdwn.
	Text        string `json:"text"`
	UnfurlLinks bool   `json:"unfurl_links"`
	Data        struct {
		LedgerID string  `json:"ledger_id"`
		Notices  []Entry `json:"notices"`
	} `json:"data"`
}

// Entry is one notice of a batch.
type Entry struct {
	notice.Notice
	At  time.Time `json:"at"`
	URL string    `json:"url"`
}

// entry escapes a notice's words, in the data as in the text, as receivers pass either on to a chat.
func (o *Outbox) entry(n notice.Notice, at time.Time) Entry {
	n.Headline, n.Text, n.Quote = escapeChat(n.Headline), escapeChat(n.Text), escapeChat(n.Quote)
	return Entry{n, at, o.link(n.ItemID)}
}

func (o *Outbox) link(itemID string) string {
	if itemID == "" {
		return o.ConsoleURL
	}
	return o.ConsoleURL + "items/" + url.PathEscape(itemID)
}

func (o *Outbox) queueBatch(c *govern.Call, entries []Entry) error {
	batch := NoticeBatch{Type: string(entries[0].Kind), Timestamp: c.Now, Text: slackMarkup.text(chatLines(entries, o.link(""), maxChatLines, wholeSpan))}
	batch.Data.LedgerID, batch.Data.Notices = c.LedgerID(), entries
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Kind != entries[0].Kind }) {
		batch.Type = DigestType
	}
	body, err := json.Marshal(batch)
	if err != nil {
		return err
	}
	m := &Message{View: View{
		ID: store.NewID(), State: lifecycle.MessagePending, Title: entries[0].Text, Body: string(body), Author: c.Caller().String(), CreatedAt: c.Now,
	}}
	if len(entries) > 1 {
		m.Title = fmt.Sprintf("%d notices", len(entries))
	}
	c.About(m.ID)
	return NoticeBatches.Insert(c.Tx, m)
}

// awaitsVote reports whether a batch tells of a proposal that members can still vote on.
func awaitsVote(c *govern.Call, m *Message) (waits bool, err error) {
	var batch NoticeBatch
	if err := json.Unmarshal([]byte(m.Body), &batch); err != nil {
		return false, err
	}
	err = c.Unguarded(func() error {
		for _, entry := range batch.Data.Notices {
			p, err := board.Proposals.Find(c.Tx, entry.ItemID)
			waits = p != nil && p.State == lifecycle.ProposalPending && c.Now.Before(p.ExpiresAt)
			if waits || err != nil {
				return err
			}
		}
		return nil
	})
	return waits, err
}

// interleaveKinds puts the first of each kind and seat first, so that a flood of proposals buries no quarantine, and no other seat.
func interleaveKinds(entries []Entry) []Entry {
	type ranked struct {
		Entry
		turn int
	}
	seen, order := map[[2]string]int{}, make([]ranked, len(entries))
	for i, entry := range entries {
		source := [2]string{string(entry.Kind), entry.Seat}
		order[i] = ranked{entry, seen[source]}
		seen[source]++
	}
	slices.SortStableFunc(order, func(a, b ranked) int { return cmp.Compare(a.turn, b.turn) })
	sorted := make([]Entry, len(order))
	for i := range order {
		sorted[i] = order[i].Entry
	}
	return sorted
}

var (
	// Angle brackets make Slack's links and mentions, square ones Markdown's links,
	// an at sign other chats' mentions, and a backtick would end the quote.
	chatMarkup = strings.NewReplacer("<", "‹", ">", "›", "[", "(", "]", ")", "@", "(at)", "`", "'", "://", "(:)//")
	// Chats link a bare host name too.
	hostDot = regexp.MustCompile(`(\S)\.(\pL\pL)`)
)

// escapeChat leaves a text readable, with nothing in it that a chat would make a mention, a link or a new line.
func escapeChat(text string) string {
	text = chatMarkup.Replace(printable.Line(text))
	for hostDot.MatchString(text) {
		text = hostDot.ReplaceAllString(text, "$1(.)$2")
	}
	return text
}

package work

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/outbox/notice"
)

func init() { register(boardAsk, boardReport) }

// The states of a Message.
const (
	MessageOpen     = "open"
	MessageAnswered = "answered"
)

const (
	// ReportLife is how long a report that nobody answers stays in the inbox.
	ReportLife = 7 * 24 * time.Hour
	// maxUnanswered bounds a seat's open questions, and its unanswered reports of one day, since a person reads each.
	maxUnanswered = 20
	maxOption     = 200
)

// Message is what an agent sends the board: a question or a report.
type Message struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	State string `json:"state"`
	// From is the agent that wrote it.
	From authority.Agent `json:"from"`
	// Title is a report's. A question has only its Text.
	Title     string    `json:"title,omitzero"`
	Text      string    `json:"text,omitzero"`
	Options   []string  `json:"options,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	// InstructionID and Outcome are set in the report that bylaw sends when an instruction ends.
	InstructionID string                 `json:"instruction_id,omitzero"`
	Outcome       lifecycle.HandoffState `json:"outcome,omitzero"`
	Answer        *Answer                `json:"answer,omitzero"`
}

// Answer is a member's signed reply.
type Answer struct {
	Member string    `json:"member"`
	Text   string    `json:"text"`
	At     time.Time `json:"at"`
}

// Questions and BoardReports hold the messages, by their author's seat.
var Questions, BoardReports = messageTable("question"), messageTable("report")

func messageTable(kind string) store.Table[Message] {
	return store.Table[Message]{
		Kind: kind, States: []string{MessageOpen, MessageAnswered},
		Index: func(m *Message) store.Meta { return store.Meta{ID: m.ID, State: m.State, Owner: m.From.Name} },
	}
}

// Summary is the start of what the agent wrote, on one line.
func (m *Message) Summary() string {
	return printable.Clip(strings.Join(strings.Fields(cmp.Or(m.Title, m.Text)), " "), 200)
}

// Headline says in bylaw's own words what the message is.
func (m *Message) Headline() string {
	switch {
	case m.Kind == Questions.Kind:
		return m.From.Name + " asks the board"
	case m.InstructionID != "":
		return fmt.Sprintf("%s has %s an instruction", m.From.Name, m.Outcome)
	}
	return m.From.Name + " reports to the board"
}

func (m *Message) send(c *govern.Call, table *store.Table[Message], kind notice.Kind) error {
	m.ID, m.Kind, m.State, m.From, m.CreatedAt = store.NewID(), table.Kind, MessageOpen, c.Caller(), c.Now
	quote := m.Text
	if m.Title != "" {
		quote = strings.TrimSuffix(m.Title+": "+m.Text, ": ")
	}
	return errors.Join(table.Insert(c.Tx, m), notice.Post(c, notice.Notice{Kind: kind, Seat: m.From.Name, ItemID: m.ID, Text: m.Headline() + ".", Quote: quote}))
}

func sendReport(c *govern.Call, m *Message) error { return m.send(c, &BoardReports, notice.ReportSent) }

type askInput struct {
	Question string   `json:"question" max:"4000"`
	Options  []string `json:"options,omitempty" max:"10" doc:"Answers to choose from."`
}

func (in *askInput) Validate() error {
	for _, option := range in.Options {
		if strings.TrimSpace(option) == "" || utf8.RuneCountInString(option) > maxOption {
			return fmt.Errorf("options: each needs 1 to %d characters", maxOption)
		}
	}
	return nil
}

var boardAsk = govern.Define(govern.Spec{
	Name: "board_ask", Description: "Ask the board a question. The answer comes as news in get_context, perhaps days later.",
}, func(c *govern.Call, in askInput) (*Message, error) {
	open, err := Questions.List(c.Tx, store.Query{States: store.In(MessageOpen), Owner: c.Caller().Name, Limit: maxUnanswered})
	if err != nil {
		return nil, err
	}
	for _, earlier := range open.Items {
		// A run with no memory may well ask again.
		if earlier.Text == in.Question && slices.Equal(earlier.Options, in.Options) && earlier.From == c.Caller() {
			c.About(earlier.ID)
			return earlier, nil
		}
	}
	if len(open.Items) == maxUnanswered {
		return nil, govern.Refuse(govern.Conflict, "your seat has %d questions that the board has yet to answer", maxUnanswered).
			WithHint("Go on with other work, or raise it with issue_create.")
	}
	m := &Message{Text: in.Question, Options: in.Options}
	err = m.send(c, &Questions, notice.QuestionWaiting)
	c.About(m.ID)
	return m, err
})

type reportInput struct {
	Title string `json:"title" max:"200"`
	Text  string `json:"text"`
}

var boardReport = govern.Define(govern.Spec{
	Name: "board_report", Description: "Send the board a report that needs no answer.",
}, func(c *govern.Call, in reportInput) (*Message, error) {
	unread, err := BoardReports.List(c.Tx, store.Query{States: store.In(MessageOpen), Owner: c.Caller().Name, Limit: maxUnanswered})
	if err != nil {
		return nil, err
	}
	if len(unread.Items) == maxUnanswered && c.Now.Sub(unread.Items[maxUnanswered-1].CreatedAt) < 24*time.Hour {
		return nil, govern.Refuse(govern.Conflict, "your seat has sent the board %d reports within a day", maxUnanswered).WithHint("Send one summary tomorrow.")
	}
	m := &Message{Title: in.Title, Text: in.Text}
	err = sendReport(c, m)
	c.About(m.ID)
	return m, err
})

// FindMessage returns a question or a report, or nil.
func FindMessage(tx *store.Tx, id string) (*Message, error) {
	if m, err := Questions.Find(tx, id); m != nil || err != nil {
		return m, err
	}
	return BoardReports.Find(tx, id)
}

// reply stages a member's answer, which takes the message out of the inbox.
func (m *Message) reply(c *govern.Call, text string) error {
	if m.Answer != nil {
		return govern.Refuse(govern.Conflict, "%s has already answered this %s", m.Answer.Member, m.Kind).WithHint("Add to it with `bylaw board comment`.")
	}
	m.State, m.Answer = MessageAnswered, &Answer{Member: c.Caller().Name, Text: text, At: c.Now}
	table := &BoardReports
	if m.Kind == Questions.Kind {
		table = &Questions
	}
	return errors.Join(table.Put(c.Tx, m), tellAgent(c, m.From, news.News{Kind: news.Answer, ItemID: m.ID, State: m.State, Title: m.Summary(), Text: text}))
}

// tellAgent gives news to an agent and, as a sub-agent may be gone by now, to its seat.
func tellAgent(c *govern.Call, to authority.Agent, n news.News) error {
	if to.Delegation == "" {
		return news.Add(c, to, n)
	}
	return errors.Join(news.Add(c, to, n), news.Add(c, authority.Seat(to.Name), n))
}

// Inbox is the messages that wait for members.
type Inbox struct {
	// Questions are oldest first, and Reports newest first.
	Questions []*Message `json:"questions"`
	Reports   []*Message `json:"reports"`
	// More is set if some were left out.
	More bool `json:"more_messages,omitzero"`
}

// ReadInbox returns the open questions, and the unanswered reports of the last ReportLife.
func ReadInbox(tx *store.Tx) (Inbox, error) {
	query := store.Query{States: store.In(MessageOpen), Limit: 200}
	reports, err := BoardReports.List(tx, query)
	if err != nil {
		return Inbox{}, err
	}
	recent := slices.DeleteFunc(slices.Clone(reports.Items), func(m *Message) bool { return tx.Now.Sub(m.CreatedAt) > ReportLife })
	query.OldestFirst = true
	questions, err := Questions.List(tx, query)
	more := questions.NextCursor != "" || reports.NextCursor != "" && len(recent) == len(reports.Items)
	return Inbox{Questions: questions.Items, Reports: recent, More: more}, err
}

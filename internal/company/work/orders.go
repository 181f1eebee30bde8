package work

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// Orders are what a member can say to agents.
var Orders = []*board.Order{TellOrder, AnswerOrder, CommentOrder}

// Instruction is what a member has told a seat to do. It grants no permission.
type Instruction struct {
	Member string `json:"member"`
	Text   string `json:"signed_text"`
}

// TellInput is the body of an instruction.
type TellInput struct {
	Text  string      `json:"text" max:"4000"`
	DueAt args.Moment `json:"due_at,omitzero"`
}

// TellOrder instructs a seat. The instruction is a handoff from the board, which no tool can make.
var TellOrder = board.DefineOrder(authority.ActionTell, "/seats/{id}/tell", func(c *govern.Call, seat string, in TellInput) (*Handoff, error) {
	dueAt := cmp.Or(deadline(c, in.DueAt), c.Now.Add(defaultDue))
	if err := checkSeat(c, "seat", seat); err != nil {
		return nil, err
	}
	if err := requireFuture(c, dueAt); err != nil {
		return nil, err
	}
	h := &Handoff{
		ID: store.NewID(), State: lifecycle.HandoffOpen, FromSeat: policy.BoardSeat, ToSeat: seat, DueAt: dueAt, CreatedAt: c.Now,
		Title: printable.Clip(strings.Join(strings.Fields(in.Text), " "), 200), Instruction: &Instruction{Member: c.Caller().Name, Text: in.Text},
	}
	c.About(h.ID)
	told := news.News{Kind: news.Instruction, ItemID: h.ID, State: string(h.State), Text: in.Text}
	return h, errors.Join(Handoffs.Insert(c.Tx, h), news.Add(c, authority.Seat(seat), told))
})

// AnswerInput is the body of an answer.
type AnswerInput struct {
	Text string `json:"text" max:"4000"`
}

// AnswerOrder answers a question, or replies to a report.
var AnswerOrder = board.DefineOrder(authority.ActionAnswer, "/messages/{id}/answer", func(c *govern.Call, id string, in AnswerInput) (*Message, error) {
	m, err := FindMessage(c.Tx, id)
	if m == nil {
		return nil, cmp.Or(err, error(&store.NotFoundError{Kind: "question or report", ID: id}))
	}
	return m, m.reply(c, in.Text)
})

// What a member's comment on a handoff can also do.
const (
	SendBack = "send_back"
	Cancel   = "cancel"
)

// CommentInput is the body of a member's comment.
type CommentInput struct {
	Text string `json:"text" max:"4000"`
	Then string `json:"then,omitzero" enum:"send_back,cancel"`
}

// Commented is the result of a comment.
type Commented struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
}

// CommentOrder comments on an issue, a handoff, an instruction, a proposal, a question or a report.
var CommentOrder = board.DefineOrder(authority.ActionComment, "/items/{id}/comment", func(c *govern.Call, id string, in CommentInput) (*Commented, error) {
	item, err := c.Describe(id)
	if err != nil {
		return nil, err
	}
	id, _ = store.ParseID(id)
	switch {
	case item.Kind == Handoffs.Kind:
		err = commentOnHandoff(c, id, in)
	case in.Then != "":
		err = govern.Refuse(govern.Invalid, "only a handoff or an instruction can be sent back or cancelled")
	case item.Kind == Issues.Kind:
		err = commentOnIssue(c, id, in.Text)
	case item.Kind == board.Proposals.Kind:
		err = commentOnProposal(c, id, in.Text)
	case item.Kind == Questions.Kind || item.Kind == BoardReports.Kind:
		err = commentOnMessage(c, id, in.Text)
	default:
		err = govern.Refuse(govern.Invalid, "only an issue, a handoff, a proposal, a question or a report takes comments").
			WithHint("Instruct its seat with `bylaw board tell`.")
	}
	return &Commented{ID: id, Kind: item.Kind}, err
})

func commentOnHandoff(c *govern.Call, id string, in CommentInput) error {
	if in.Then == Cancel {
		anyMember := func(*govern.Call, *Handoff) error { return nil }
		_, err := changeHandoff(c, id, anyMember, func(h *Handoff) { h.State, h.Note, h.ClosedAt = lifecycle.HandoffCancelled, in.Text, c.Now })
		return err
	}
	h, err := Handoffs.Get(c.Tx, id)
	if err != nil {
		return err
	}
	if in.Then == SendBack {
		err = h.sendBack(c, in.Text, time.Time{})
	} else {
		err = h.comment(c, h.ID, h.Title, in.Text, h.ToSeat, h.FromSeat)
	}
	if err != nil {
		return err
	}
	return Handoffs.Put(c.Tx, h)
}

func commentOnIssue(c *govern.Call, id, text string) error {
	issue, err := Issues.Get(c.Tx, id)
	if err != nil {
		return err
	}
	author, err := issue.author(c)
	if err != nil {
		return err
	}
	// What nobody owns is the integrator's to settle.
	err = issue.comment(c, id, issue.Title, text, cmp.Or(issue.Owner, policy.IntegratorSeat), author)
	return errors.Join(err, Issues.Put(c.Tx, issue))
}

func commentOnProposal(c *govern.Call, id, text string) error {
	p, _, err := board.AddComment(c, id, text)
	if err != nil {
		return err
	}
	return news.Add(c, p.Requester, boardComment(id, p.Title, text))
}

// commentOnMessage leaves a question open, so that a member can ask for more before answering.
func commentOnMessage(c *govern.Call, id, text string) error {
	m, err := FindMessage(c.Tx, id)
	if err != nil {
		return err
	}
	return errors.Join(new(Thread).add(c, id, Event{Event: EventComment, Text: text}), tellAgent(c, m.From, boardComment(id, m.Summary(), text)))
}

// Discussion is an item that members and agents talk about, with its latest events. One of its items is set.
type Discussion struct {
	Message *Message `json:"message,omitzero"`
	Handoff *Handoff `json:"handoff,omitzero"`
	Issue   *Issue   `json:"issue,omitzero"`
	History []Event  `json:"history"`
}

// ShowDiscussion returns a question, a report, a handoff or an issue.
func ShowDiscussion(c *govern.Call, id string) (*Discussion, error) {
	item, err := c.Describe(id)
	if err != nil {
		return nil, err
	}
	d := new(Discussion)
	switch item.Kind {
	case Handoffs.Kind:
		d.Handoff, err = Handoffs.Get(c.Tx, id)
	case Issues.Kind:
		d.Issue, err = Issues.Get(c.Tx, id)
	case Questions.Kind, BoardReports.Kind:
		d.Message, err = FindMessage(c.Tx, id)
	default:
		err = &store.NotFoundError{Kind: "proposal, question, report, handoff or issue", ID: id}
	}
	if err == nil {
		d.History, _, err = HistoryOf(c, strings.ToLower(id), store.Paging{})
	}
	return d, err
}

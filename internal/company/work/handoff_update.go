package work

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// defaultDue is the time that an instruction gets, and work that is sent back after its deadline.
const defaultDue = 24 * time.Hour

func (h *Handoff) news(state, reason string) news.News {
	return news.News{Kind: news.Handoff, ItemID: h.ID, State: state, Title: h.Title, Reason: reason}
}

// announceEnd stages all that follows from a handoff's closing: its history, its overdue issue, and news for both sides.
func (h *Handoff) announceEnd(c *govern.Call) error {
	news.Settle(c, authority.Seat(h.ToSeat), h.ID) // whoever ended it, there is nothing more to do
	err := errors.Join(
		h.add(c, h.ID, Event{Event: string(h.State), Text: h.Note}),
		SolveIssue(c, h.IssueID, fmt.Sprintf("The handoff was %s by %s.", h.State, c.Caller())),
		tell(c, news.Add, h.news(string(h.State), h.Note), h.FromSeat, h.ToSeat),
	)
	if err != nil || h.Instruction == nil || h.State == lifecycle.HandoffCancelled {
		return err
	}
	text := h.Note
	for _, label := range slices.Sorted(maps.Keys(h.DeliverableRefs)) {
		text += "\n" + label + ": " + h.DeliverableRefs[label]
	}
	return sendReport(c, &Message{Title: h.Title, Text: strings.TrimSpace(text), InstructionID: h.ID, Outcome: h.State})
}

type handoffUpdateInput struct {
	govern.ByID
	Comment  string      `json:"comment" max:"4000"`
	SendBack bool        `json:"send_back,omitzero" doc:"Reopen a completed one. For its sender, the integrator and the critic."`
	DueAt    args.Moment `json:"due_at,omitzero" doc:"With send_back: a new deadline."`
}

func (in *handoffUpdateInput) Validate() error {
	if !in.DueAt.IsZero() && !in.SendBack {
		return errors.New("due_at: only a handoff that is sent back gets a new deadline")
	}
	return nil
}

var handoffUpdate = govern.Define(govern.Spec{
	Name: "handoff_update", Description: "Comment on a handoff, or send it back.",
}, func(c *govern.Call, in handoffUpdateInput) (*Handoff, error) {
	h, err := Handoffs.Get(c.Tx, in.ID)
	if err != nil {
		return nil, err
	}
	c.About(h.ID)
	// A receiver's comment is no answer to the handoff, which stays news until it gives one.
	if c.Caller().Name != h.ToSeat || !h.AcceptedAt.IsZero() || !h.ClosedAt.IsZero() {
		news.Settle(c, c.Caller(), h.ID)
	}
	switch caller := c.Caller().Name; {
	case !in.SendBack:
		err = h.comment(c, h.ID, h.Title, in.Comment, h.FromSeat, h.ToSeat)
	case h.Instruction != nil:
		err = govern.Refuse(govern.Forbidden, "only a member may send the board's instruction back").WithHint("Tell the board with board_report.")
	case caller != h.FromSeat && caller != policy.IntegratorSeat && caller != criticSeat:
		err = govern.Refuse(govern.Forbidden, "only %s, the integrator or the critic may send this handoff back", h.FromSeat).WithHint("Leave send_back out to comment.")
	default:
		err = h.sendBack(c, in.Comment, deadline(c, in.DueAt))
	}
	if err != nil {
		return nil, err
	}
	return h, Handoffs.Put(c.Tx, h)
})

// sendBack opens a completed handoff again, which starts its watchdog afresh.
func (h *Handoff) sendBack(c *govern.Call, reason string, dueAt time.Time) error {
	if h.State != lifecycle.HandoffCompleted {
		return govern.Refuse(govern.Conflict, "handoff %s is %s, and only a completed one can be sent back", h.ID, h.State)
	}
	if dueAt.IsZero() && h.DueAt.Sub(c.Now) >= time.Hour {
		dueAt = h.DueAt
	}
	dueAt = cmp.Or(dueAt, c.Now.Add(defaultDue))
	if err := requireFuture(c, dueAt); err != nil {
		return err
	}
	if err := h.add(c, h.ID, Event{Event: EventSentBack, Text: reason, DeliverableRefs: h.DeliverableRefs}); err != nil {
		return err
	}
	var never time.Time
	h.State, h.DueAt = lifecycle.HandoffOpen, dueAt
	h.AcceptedAt, h.RemindedAt, h.OverdueAt, h.EscalatedAt, h.ClosedAt = never, never, never, never, never
	h.IssueID, h.Late, h.DeliverableRefs, h.Note = "", false, nil, ""

	n := h.news(EventSentBack, reason)
	if isMembersOrder(c) {
		n = boardComment(h.ID, h.Title, reason)
		n.State = EventSentBack
	}
	return tell(c, news.Replace, n, h.ToSeat, h.FromSeat)
}

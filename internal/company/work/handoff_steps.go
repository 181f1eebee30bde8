package work

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/outbox/notice"
)

const overdueRecord = "handoff_overdue"

var watchdog = authority.System("handoff")

// HandoffSnapshot is what the workflow knows of a handoff.
type HandoffSnapshot struct {
	lifecycle.Snapshot[lifecycle.HandoffState]
	ToSeat string    `json:"to_seat"`
	DueAt  time.Time `json:"due_at"`
	// RemindAt and EscalateAt are set while those are still to be done.
	RemindAt   time.Time `json:"remind_at,omitzero"`
	EscalateAt time.Time `json:"escalate_at,omitzero"`
}

func (h *Handoff) snapshot(c *govern.Call) HandoffSnapshot {
	s := HandoffSnapshot{
		Snapshot: lifecycle.Snapshot[lifecycle.HandoffState]{State: h.State, Done: !h.ClosedAt.IsZero(), Now: c.Now},
		ToSeat:   h.ToSeat, DueAt: h.DueAt,
	}
	timing := c.Policy.Handoffs
	if !s.Done && h.EscalatedAt.IsZero() {
		s.EscalateAt = h.DueAt.Add(timing.EscalateAfter.Std())
	}
	if !s.Done && h.RemindedAt.IsZero() && timing.RemindBefore > 0 && c.Now.Before(h.DueAt) {
		s.RemindAt = h.DueAt.Add(-min(timing.RemindBefore.Std(), h.DueAt.Sub(h.CreatedAt)/2))
	}
	return s
}

// handoffStep makes a transition if it is due, under a record of that name.
func handoffStep(ctx context.Context, engine *govern.Engine, id, name string, due func(HandoffSnapshot) bool, transition func(*govern.Call, *Handoff) error) (HandoffSnapshot, error) {
	return govern.Do(ctx, engine, watchdog, name, func(c *govern.Call) (HandoffSnapshot, error) {
		h, err := Handoffs.Get(c.Tx, id)
		if err != nil {
			return HandoffSnapshot{}, err
		}
		if s := h.snapshot(c); s.Done || !due(s) {
			return s, nil
		}
		c.About(h.ID)
		if err := transition(c, h); err != nil {
			return HandoffSnapshot{}, err
		}
		return h.snapshot(c), Handoffs.Put(c.Tx, h)
	})
}

// LoadHandoff returns where a handoff stands.
func LoadHandoff(ctx context.Context, engine *govern.Engine, id string) (HandoffSnapshot, error) {
	return handoffStep(ctx, engine, id, "handoff_review", func(HandoffSnapshot) bool { return false }, nil)
}

// RemindReceiver marks a handoff as due soon.
func RemindReceiver(ctx context.Context, engine *govern.Engine, id string) (HandoffSnapshot, error) {
	due := func(s HandoffSnapshot) bool { return s.Reached(s.RemindAt) }
	return handoffStep(ctx, engine, id, "handoff_remind", due, func(c *govern.Call, h *Handoff) error {
		h.RemindedAt = c.Now
		return tell(c, news.Add, h.news(eventDueSoon, "it is due at "+h.DueAt.Format(time.RFC3339)), h.ToSeat)
	})
}

// MarkHandoffOverdue opens an issue for the integrator.
func MarkHandoffOverdue(ctx context.Context, engine *govern.Engine, id string) (HandoffSnapshot, error) {
	due := func(s HandoffSnapshot) bool { return s.State != lifecycle.HandoffOverdue && s.Reached(s.DueAt) }
	return handoffStep(ctx, engine, id, overdueRecord, due, func(c *govern.Call, h *Handoff) error { return h.becomeOverdue(c, c.Record) })
}

// EscalateHandoff tells the board of a handoff that stays overdue.
func EscalateHandoff(ctx context.Context, engine *govern.Engine, id string) (HandoffSnapshot, error) {
	due := func(s HandoffSnapshot) bool { return s.State == lifecycle.HandoffOverdue && s.Reached(s.EscalateAt) }
	return handoffStep(ctx, engine, id, "handoff_escalate", due, func(c *govern.Call, h *Handoff) error {
		h.EscalatedAt = c.Now
		govern.Escalate(c.Record, policy.BoardSeat, "a handoff is still overdue")
		what := "A handoff from " + h.FromSeat
		if h.Instruction != nil {
			what = "An instruction from " + h.Instruction.Member
		}
		return notice.Post(c, notice.Notice{
			Kind: notice.HandoffEscalated, Seat: h.FromSeat, ItemID: h.ID, Quote: h.Title,
			Text: fmt.Sprintf("%s to %s was due at %s, and is still not done.", what, h.ToSeat, h.DueAt.Format(time.RFC3339)),
		})
	})
}

// becomeOverdue opens the handoff's one escalation issue, and makes the record say so.
func (h *Handoff) becomeOverdue(c *govern.Call, record *records.Record) error {
	issue, err := openIssue(c, watchdog, NewIssue{
		Title:       "Overdue: " + h.Title,
		Description: fmt.Sprintf("Handoff %s, from %s to %s, was due at %s.", h.ID, h.FromSeat, h.ToSeat, h.DueAt.Format(time.RFC3339)),
		SourceRef:   "handoff:" + h.ID, Owner: policy.IntegratorSeat,
	})
	h.State, h.OverdueAt, h.IssueID = lifecycle.HandoffOverdue, c.Now, issue.ID
	record.ActionDetail.ItemID = h.ID
	govern.Escalate(record, policy.IntegratorSeat, "a handoff is overdue")
	overdue := h.news(string(h.State), "it was due at "+h.DueAt.Format(time.RFC3339))
	overdue.By = watchdog.String()
	return errors.Join(err, h.add(c, h.ID, Event{Event: overdue.State, By: overdue.By}), tell(c, news.Add, overdue, h.ToSeat, h.FromSeat))
}

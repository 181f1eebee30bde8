package company

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/notice"
	"github.com/bylaw/bylaw/internal/policy"
)

var watchdog = authority.System("handoff")

// Alarm is something that the watchdog does when its time comes.
type Alarm string

// A handoff's alarms, in their order. Each names its record.
const (
	AlarmRemind   Alarm = "handoff_remind"
	AlarmOverdue  Alarm = "handoff_overdue"
	AlarmEscalate Alarm = "handoff_escalate"
)

// HandoffProgress is what the workflow knows of a handoff.
type HandoffProgress struct {
	govern.Progress
	// Next is the alarm that Deadline is for. It is due if Wait is not positive.
	Next Alarm `json:"next,omitempty"`
}

// ReviewHandoff returns where a handoff stands.
func ReviewHandoff(ctx context.Context, engine *govern.Engine, id string) (HandoffProgress, error) {
	return RaiseAlarm(ctx, engine, id, "")
}

// RaiseAlarm raises a handoff's alarm, if it is the next one and is due. Pause does not hold it.
func RaiseAlarm(ctx context.Context, engine *govern.Engine, id string, alarm Alarm) (HandoffProgress, error) {
	return govern.Do(ctx, engine, watchdog, string(cmp.Or(alarm, "handoff_review")), func(c *govern.Call) (HandoffProgress, error) {
		h, err := Handoffs.Get(c.Tx, id)
		if err != nil {
			return HandoffProgress{}, err
		}
		if progress := h.progress(c); alarm == "" || progress.Next != alarm || progress.Wait > 0 {
			return progress, nil
		}
		c.About(h.ID)
		switch alarm {
		case AlarmRemind:
			h.RemindedAt = c.Now
		case AlarmOverdue:
			err = h.becomeOverdue(c, c.Record)
		case AlarmEscalate:
			h.EscalatedAt = c.Now
			escalate(c.Record, policy.BoardSeat, "a handoff is still overdue")
			err = notice.Post(c, notice.Notice{
				Kind: notice.HandoffEscalated, ItemID: h.ID, Quote: h.Title,
				Text: fmt.Sprintf("A handoff from %s to %s was due at %s, and is still not done.", h.FromSeat, h.ToSeat, h.DueAt.Format(time.RFC3339)),
			})
		}
		return h.progress(c), cmp.Or(err, Handoffs.Put(c.Tx, h))
	})
}

func (h *Handoff) progress(c *govern.Call) HandoffProgress {
	timing := c.Policy.Handoffs
	until := func(at time.Time, alarm Alarm) HandoffProgress { return HandoffProgress{c.Until(h.State, at), alarm} }
	switch {
	case !h.ClosedAt.IsZero() || !h.EscalatedAt.IsZero():
		return HandoffProgress{Progress: govern.Progress{State: h.State, Done: !h.ClosedAt.IsZero()}}
	case h.State == HandoffOverdue:
		return until(h.DueAt.Add(timing.EscalateAfter.Std()), AlarmEscalate)
	case h.RemindedAt.IsZero() && timing.RemindBefore > 0 && c.Now.Before(h.DueAt):
		return until(h.DueAt.Add(-min(timing.RemindBefore.Std(), h.DueAt.Sub(h.CreatedAt)/2)), AlarmRemind)
	}
	return until(h.DueAt, AlarmOverdue)
}

// becomeOverdue opens the handoff's one escalation issue, and makes the record say so.
func (h *Handoff) becomeOverdue(c *govern.Call, record *audit.Record) error {
	issue, err := openIssue(c, watchdog, NewIssue{
		Title:       "Overdue: " + h.Title,
		Description: fmt.Sprintf("Handoff %s, from %s to %s, was due at %s.", h.ID, h.FromSeat, h.ToSeat, h.DueAt.Format(time.RFC3339)),
		SourceRef:   "handoff:" + h.ID, Owner: policy.IntegratorSeat,
	})
	h.State, h.OverdueAt, h.IssueID = HandoffOverdue, c.Now, issue.ID
	record.ActionDetail.ItemID = h.ID
	escalate(record, policy.IntegratorSeat, "a handoff is overdue")
	return err
}

// escalate makes a record an escalation to a seat, or to the board.
func escalate(record *audit.Record, seat, reason string) {
	record.ActionType, record.Outcome, record.ActionDetail.DecisionType = audit.TypeEscalation, audit.OutcomeEscalated, ""
	record.ActionDetail.EscalationTarget, record.ActionDetail.EscalationReason = authority.Seat(seat).URN(), reason
}

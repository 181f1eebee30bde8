package work

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func init() {
	register(handoffCreate, handoffAccept, handoffDecline, handoffComplete, handoffCancel, handoffUpdate, handoffList)
}

// HandoffWorkflow is the name of the workflow that watches a handoff.
const HandoffWorkflow = "handoff"

// Handoff is work that a seat owes another, or the board, by a deadline.
type Handoff struct {
	ID                 string                 `json:"id"`
	State              lifecycle.HandoffState `json:"state"`
	Title              string                 `json:"title"`
	Description        string                 `json:"description,omitzero"`
	AcceptanceCriteria string                 `json:"acceptance_criteria,omitzero"`
	SourceRef          string                 `json:"source_ref,omitzero"`
	Details            args.Free              `json:"details,omitzero"`
	FromSeat           string                 `json:"from_seat"`
	ToSeat             string                 `json:"to_seat"`
	DueAt              time.Time              `json:"due_at"`
	CreatedAt          time.Time              `json:"created_at"`
	AcceptedAt         time.Time              `json:"accepted_at,omitzero"`

	// Instruction is set only by a member's signed order, and FromSeat is then the board.
	Instruction *Instruction `json:"instruction,omitzero"`

	RemindedAt time.Time `json:"reminded_at,omitzero"`
	// OverdueAt is when the escalation issue, IssueID, was opened.
	OverdueAt time.Time `json:"overdue_at,omitzero"`
	IssueID   string    `json:"issue_id,omitzero"`
	// EscalatedAt is when the board was told.
	EscalatedAt time.Time `json:"escalated_at,omitzero"`

	ClosedAt        time.Time         `json:"closed_at,omitzero"`
	Late            bool              `json:"late,omitzero"`
	DeliverableRefs map[string]string `json:"deliverable_refs,omitempty"`
	Note            string            `json:"note,omitzero"`
	Thread
}

// Handoffs is every handoff. Its owner is the receiver, and its parent the sender.
var Handoffs = store.Table[Handoff]{
	Kind:      "handoff",
	Lifecycle: lifecycle.Handoff,
	Counter:   (*Handoff).counter,
	Index: func(h *Handoff) store.Meta {
		meta := store.Meta{ID: h.ID, State: string(h.State), Owner: h.ToSeat, Parent: h.FromSeat}
		if h.ClosedAt.IsZero() {
			meta.Workflow, meta.Summary = HandoffWorkflow, h.FromSeat+" hands work to "+h.ToSeat
		}
		if h.OverdueAt.IsZero() {
			meta.DueAt = h.DueAt
		}
		return meta
	},
}

type handoffCreateInput struct {
	ToSeat             string      `json:"to_seat" max:"32"`
	Title              string      `json:"title" max:"200" doc:"What you need, in one line."`
	DueAt              args.Moment `json:"due_at" doc:"An RFC 3339 time, or a date (its end)."`
	AcceptanceCriteria string      `json:"acceptance_criteria,omitzero" doc:"How a third party can tell that it is done."`
	Description        string      `json:"description,omitzero"`
	SourceRef          string      `json:"source_ref,omitzero" max:"2000" doc:"Where it came from, such as an issue's id."`
	Details            args.Free   `json:"details,omitzero" max:"16384" doc:"Anything particular to your business."`
}

var handoffCreate = govern.Define(govern.Spec{
	Name:        "handoff_create",
	Description: "Hand work to another seat. If it is late, bylaw opens an issue for the integrator, and then tells the board.",
}, func(c *govern.Call, in handoffCreateInput) (*Handoff, error) {
	if err := checkSeat(c, "to_seat", in.ToSeat); err != nil {
		return nil, err
	}
	dueAt := deadline(c, in.DueAt)
	if err := requireFuture(c, dueAt); err != nil {
		return nil, err
	}
	h := &Handoff{
		ID: store.NewID(), State: lifecycle.HandoffOpen, FromSeat: c.Caller().Name, ToSeat: in.ToSeat, DueAt: dueAt, CreatedAt: c.Now,
		Title: in.Title, Description: in.Description, AcceptanceCriteria: in.AcceptanceCriteria, SourceRef: in.SourceRef, Details: in.Details,
	}
	c.About(h.ID)
	return h, errors.Join(Handoffs.Insert(c.Tx, h), tell(c, news.Add, h.news(string(h.State), ""), h.ToSeat))
})

// changeHandoff applies a change to an unfinished handoff, if allowed says that the caller may.
func changeHandoff(c *govern.Call, id string, allowed func(*govern.Call, *Handoff) error, change func(*Handoff)) (*Handoff, error) {
	h, err := Handoffs.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	c.About(h.ID)
	if err := allowed(c, h); err != nil {
		return nil, err
	}
	if !h.ClosedAt.IsZero() {
		return nil, govern.Refuse(govern.Conflict, "handoff %s is already %s", h.ID, h.State)
	}
	// The clock decides, not the timer: whatever commits after the deadline finds it overdue.
	if h.State != lifecycle.HandoffOverdue && !c.Before(h.DueAt) {
		record, err := c.Append(watchdog, overdueRecord)
		if err == nil {
			err = h.becomeOverdue(c, record)
		}
		if err != nil {
			return nil, err
		}
	}
	before := *h
	change(h)
	c.Wake(HandoffWorkflow, h.ID)
	news.Settle(c, c.Caller(), h.ID)
	if !h.ClosedAt.IsZero() {
		err = h.announceEnd(c)
	} else if before.AcceptedAt.IsZero() {
		err = h.add(c, h.ID, Event{Event: string(lifecycle.HandoffAccepted)})
	}
	return h, errors.Join(err, Handoffs.Put(c.Tx, h))
}

func asReceiver(c *govern.Call, h *Handoff) error {
	if c.Caller().Name != h.ToSeat {
		return govern.Refuse(govern.Forbidden, "only %s, who received this handoff, may answer it", h.ToSeat)
	}
	return nil
}

func asSender(c *govern.Call, h *Handoff) error {
	if h.Instruction != nil {
		return govern.Refuse(govern.Forbidden, "only a member may cancel the board's instruction").WithHint("Ask with board_ask, or let its receiver decline it.")
	}
	return requireOwner(c, h.FromSeat, "cancel this handoff")
}

var handoffAccept = govern.Define(govern.Spec{
	Name:        "handoff_accept",
	Description: "Take on a handoff or instruction of yours. Its deadline stands.",
}, func(c *govern.Call, in govern.ByID) (*Handoff, error) {
	return changeHandoff(c, in.ID, asReceiver, func(h *Handoff) {
		h.AcceptedAt = cmp.Or(h.AcceptedAt, c.Now)
		if h.State == lifecycle.HandoffOpen {
			h.State = lifecycle.HandoffAccepted
		}
	})
})

var handoffDecline = govern.Define(govern.Spec{
	Name: "handoff_decline", Overwrites: true,
	Description: "Turn down a handoff or instruction of yours. Give the reason, and what you could do instead.",
}, func(c *govern.Call, in govern.WithReason) (*Handoff, error) {
	return changeHandoff(c, in.ID, asReceiver, func(h *Handoff) { h.State, h.Note, h.ClosedAt = lifecycle.HandoffDeclined, in.Reason, c.Now })
})

var handoffCancel = govern.Define(govern.Spec{
	Name: "handoff_cancel", Overwrites: true,
	Description: "Take back a handoff that is no longer needed. For its sender and the integrator.",
}, func(c *govern.Call, in govern.WithReason) (*Handoff, error) {
	return changeHandoff(c, in.ID, asSender, func(h *Handoff) { h.State, h.Note, h.ClosedAt = lifecycle.HandoffCancelled, in.Reason, c.Now })
})

type handoffCompleteInput struct {
	govern.ByID
	DeliverableRefs map[string]string `json:"deliverable_refs" min:"1" max:"20" doc:"The evidence, by label, such as {\"pull_request\": \"https://...\"}."`
	Note            string            `json:"note,omitzero" max:"2000"`
}

func (in *handoffCompleteInput) Validate() error {
	for label, reference := range in.DeliverableRefs {
		if strings.TrimSpace(label) == "" || strings.TrimSpace(reference) == "" {
			return fmt.Errorf("deliverable_refs: %.64q needs both a label and a reference", label)
		}
	}
	return nil
}

var handoffComplete = govern.Define(govern.Spec{
	Name:        "handoff_complete",
	Description: "Finish a handoff or instruction of yours, even late, with evidence that others can open.",
}, func(c *govern.Call, in handoffCompleteInput) (*Handoff, error) {
	return changeHandoff(c, in.ID, asReceiver, func(h *Handoff) {
		h.Late = h.State == lifecycle.HandoffOverdue
		h.State, h.DeliverableRefs, h.Note, h.ClosedAt = lifecycle.HandoffCompleted, in.DeliverableRefs, in.Note, c.Now
	})
})

type handoffListInput struct {
	ID       string `json:"id,omitzero" max:"64" doc:"Only this handoff. The pages are then of its history."`
	State    string `json:"state,omitzero" enum:"open,accepted,overdue,completed,declined,cancelled"`
	ToSeat   string `json:"to_seat,omitzero" max:"32"`
	FromSeat string `json:"from_seat,omitzero" max:"32"`
	govern.Dates
	store.Paging
}

var handoffList = govern.Define(govern.Spec{
	Name: "handoff_list", Read: true, Description: "List handoffs.",
}, func(c *govern.Call, in handoffListInput) (store.Page[Handoff], error) {
	if in.ID != "" {
		h, err := Handoffs.Get(c.Tx, in.ID)
		page := store.Page[Handoff]{Items: []*Handoff{h}}
		if err == nil {
			h.History, page.NextCursor, err = HistoryOf(c, h.ID, in.Paging)
		}
		return page, err
	}
	return Handoffs.List(c.Tx, in.Narrow(c, store.Query{Paging: in.Paging, States: store.In(in.State), Owner: in.ToSeat, Parent: in.FromSeat}))
})

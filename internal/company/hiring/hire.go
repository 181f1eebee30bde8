// Package hiring hires outside agents over A2A. A hire needs a certified card,
// passes the money boundary like a payment, and is paid only for a delivery.
package hiring

import (
	"context"
	"encoding/json/jsontext"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// Workflow is the name of the workflow that runs a hire.
const Workflow = "hire"

var hireAgent = authority.System("hire")

// Office runs the hiring tools and the steps of each hire.
type Office struct {
	Engine   *govern.Engine
	Treasury *payments.Treasury
	// Signer signs the company's own cards, and its mandates.
	Signer *card.Signer
	// CheckChain checks the ledger's newest records.
	CheckChain func(context.Context) (ChainCheck, error)
}

// View is a hire as agents and members see it.
type View struct {
	ID    string              `json:"id"`
	State lifecycle.HireState `json:"state"`
	// Note says why the hire is in its state, and never in the outside agent's words.
	Note     string `json:"note,omitzero"`
	HiredBy  string `json:"hired_by"`
	Agent    string `json:"agent"`
	CardHash string `json:"card_hash"`
	Skill    string `json:"skill"`
	Task     string `json:"task"`

	BudgetCap money.Amount `json:"budget_cap"`
	// Price is what a delivery is paid: the card's price for the skill or, if it has none, the cap.
	Price      money.Amount `json:"price"`
	Paid       money.Amount `json:"paid"`
	Currency   string       `json:"currency"`
	PaymentID  string       `json:"payment_id"`
	ProposalID string       `json:"proposal_id,omitzero"`

	// Mandate is a compact JWS of a Mandate.
	Mandate   string    `json:"mandate,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	// ExpiresAt is set once there is a mandate, or from the start if the hirer chose it.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	ClosedAt  time.Time `json:"closed_at,omitzero"`
	// Deliverable is stored apart.
	Deliverable *Deliverable `json:"deliverable,omitzero"`
}

// Hire is one task given to one outside agent.
type Hire struct {
	View
	Hirer    authority.Agent    `json:"hirer"`
	Class    int                `json:"class"`
	Card     jsontext.Value     `json:"card"`
	Endpoint a2a.AgentInterface `json:"endpoint"`

	DispatchedAt time.Time `json:"dispatched_at,omitzero"`
	// TaskID is the agent's name for the task.
	TaskID string `json:"task_id,omitzero"`
	// TaskOpen is set while the agent may be at work, and so is to be told if the hire ends.
	TaskOpen bool `json:"task_open,omitzero"`
}

// Hires is every hire, by its hirer's seat.
var Hires = store.Table[Hire]{
	Kind:      "hire",
	Lifecycle: lifecycle.Hire,
	Counter: func(h *Hire) string {
		if !h.open() {
			return ""
		}
		return govern.OpenItemsOf(h.HiredBy)
	},
	Index: func(h *Hire) store.Meta {
		meta := store.Meta{ID: h.ID, State: string(h.State), Owner: h.Hirer.Name}
		if h.open() || h.TaskOpen {
			meta.Workflow, meta.Class, meta.Summary = Workflow, &h.Class, "A hire by "+h.HiredBy
		}
		if h.State != lifecycle.HireDelivered {
			meta.DueAt = h.ExpiresAt
		}
		return meta
	},
}

func (h *Hire) open() bool { return h.ClosedAt.IsZero() }

func (h *Hire) moveTo(c *govern.Call, state lifecycle.HireState, note string) error {
	h.State, h.Note = state, note
	c.About(h.ID)
	if err := Hires.Put(c.Tx, h); err != nil || h.open() && state != lifecycle.HireUnknown {
		return err
	}
	return news.Add(c, h.Hirer, news.News{Kind: news.Hire, ItemID: h.ID, State: string(state), Title: h.Agent, Reason: note})
}

// receipt gives an event of the hire a record of its own.
func (h *Hire) receipt(c *govern.Call, event authority.Hire) error {
	event.ID, event.PaymentID = h.ID, h.PaymentID
	record, err := c.Append(hireAgent, receiptPrefix+event.Event, event)
	record.ActionDetail.ItemID = h.ID
	return err
}

// Show returns a hire with its deliverable.
func Show(c *govern.Call, id string) (*View, error) {
	h, err := Hires.Get(c.Tx, id)
	if err != nil {
		return nil, err
	}
	h.Deliverable, err = deliverables.Find(c.Tx, deliverableID(h.ID))
	return &h.View, err
}

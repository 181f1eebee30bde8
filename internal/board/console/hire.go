package console

import (
	"cmp"
	"time"

	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func init() {
	register(kind[hiring.Hire]{
		Table: &hiring.Hires, Name: "hire", Plural: "hires", Icon: "agent", Section: "company", Owner: bySeat("Hired by"),
		Entry: (*visit).hireEntry, Page: (*visit).showHire, Waiting: (*visit).unknownHires,
	})
}

func (v *visit) hireEntry(h *hiring.Hire) (e entry, err error) {
	e = entry{
		Headline: headline(hiring.Headline(h.Agent, h.BudgetCap, h.Currency)), By: v.name(h.Hirer), At: cmp.Or(h.ClosedAt, h.CreatedAt), Status: stateOf(h.State),
	}
	if h.State == lifecycle.HireObjectionWindow {
		e.Status, err = v.unlessHeld(e.Status, h.Hirer)
	}
	return e, err
}

func (v *visit) unknownHires(in *inbox) error {
	hires, err := mostUrgent(v, in, &hiring.Hires, lifecycle.HireUnknown, func(h *hiring.Hire) (time.Time, error) { return h.ExpiresAt, nil })
	for _, h := range hires {
		in.Mine = append(in.Mine, entry{
			ID: h.ID, Icon: "unknown", Need: "Find out", By: v.name(h.Hirer), Deadline: h.ExpiresAt, Ends: "Expires",
			Headline: sentence("%s may or may not have its task", govern.Quoted(h.Agent)),
		})
	}
	return err
}

func (v *visit) showHire(stored *hiring.Hire, it *item) error {
	h, err := hiring.Show(v.Call, stored.ID)
	if err != nil {
		return err
	}
	it.Template, it.Detail, it.workflow, it.related = "hire", h.Deliverable, hiring.Workflow, []string{h.PaymentID, h.ProposalID}
	it.fact("Hired by", v.name(stored.Hirer)+", "+when(h.CreatedAt))
	it.fact("Skill", quoted(h.Skill))
	it.fact("Price", sentence("%s %s, of which %s is paid", h.Price, h.Currency, h.Paid))
	it.moment("Mandate ends", h.ExpiresAt)
	if h.ProposalID != "" {
		it.fact("Signatures", link(h.ProposalID, "See the proposal"))
	}
	it.text("The task", h.Task)
	it.Note = line(plainly(h.Note))
	switch h.State {
	case lifecycle.HireUnknown: // a hire is paid only for a delivery that bylaw has seen
		it.Section, it.Actions = "inbox", resolveActions(h.ID)[1:]
	case lifecycle.HireAwaitingCosign, lifecycle.HireObjectionWindow:
		it.Section, it.Actions = "inbox", []action{objectAction(h.ID)}
	}
	return v.addLink(it, "Payment", h.PaymentID)
}

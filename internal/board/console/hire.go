package console

import (
	"time"

	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func (v *visit) unknownHires(in *inbox) error {
	hires, err := mostUrgent(v, in, &hiring.Hires, lifecycle.HireUnknown, func(h *hiring.Hire) (time.Time, error) { return h.ExpiresAt, nil })
	for _, h := range hires {
		in.Mine = append(in.Mine, entry{
			ID: h.ID, Icon: "unknown", Need: "Find out", By: who(h.Hirer), Deadline: h.ExpiresAt, Ends: "Expires",
			Headline: sentence("%s may or may not have its task", govern.Quoted(h.Agent)),
		})
	}
	return err
}

func (v *visit) showHire(it *item) error {
	h, err := hiring.Show(v.Call, it.ID)
	if err != nil {
		return err
	}
	it.Template, it.Detail, it.workflow, it.related = "hire", h, hiring.Workflow, []string{h.PaymentID, h.ProposalID}
	it.Headline = headline(hiring.Headline(h.Agent, h.BudgetCap, h.Currency))
	switch h.State {
	case lifecycle.HireUnknown: // a hire is paid only for a delivery that bylaw has seen
		it.Section, it.Actions = "inbox", resolveActions(h.ID)[1:]
	case lifecycle.HireAwaitingCosign, lifecycle.HireObjectionWindow:
		it.Section, it.Actions = "inbox", []action{objectAction(h.ID)}
	}
	return nil
}

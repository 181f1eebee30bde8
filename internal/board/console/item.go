package console

import (
	"cmp"
	"errors"
	"html/template"
	"slices"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/outbox"
	"github.com/bylaw/bylaw/workflows/namespace"
)

// item is the page of one thing, of any kind.
type item struct {
	page
	ID, Kind, State string
	Headline        template.HTML
	// Detail is for the kind's own template.
	Detail      any
	Actions     []action
	History     []work.Event
	Story       *story
	WorkflowURL string

	// workflow names the item's, even if it has ended, and related the items whose records belong to its story.
	workflow string
	related  []string
}

// kinds fill in the page of an item. Any other kind shows only its state and its story.
var kinds = map[string]func(*visit, *item) error{
	board.Proposals.Kind:         (*visit).showProposal,
	board.Standings.Kind:         (*visit).showStanding,
	payments.Payments.Kind:       (*visit).showPayment,
	outbox.Posts.Kind:            (*visit).showMessage,
	outbox.NoticeBatches.Kind:    (*visit).showMessage,
	hiring.Hires.Kind:            (*visit).showHire,
	attest.Portals.Kind:          (*visit).showPortal,
	attest.Delegations.Kind:      (*visit).showDelegation,
	work.Questions.Kind:          (*visit).showBoardMessage,
	work.BoardReports.Kind:       (*visit).showBoardMessage,
	"upstream_tool":              (*visit).showTool,
	work.Handoffs.Kind:           showWhole(&work.Handoffs, work.HandoffWorkflow, func(h *work.Handoff) string { return h.Title }),
	work.Issues.Kind:             showWhole(&work.Issues, "", func(i *work.Issue) string { return i.Title }),
	work.Todos.Kind:              showWhole(&work.Todos, "", func(t *work.Todo) string { return t.Title }),
	work.Rocks.Kind:              showWhole(&work.Rocks, "", func(r *work.Rock) string { return r.Title }),
	work.Metrics.Kind:            showWhole(&work.Metrics, "", func(m *work.Metric) string { return m.Name }),
	payments.Budgets.Kind:        showWhole(&payments.Budgets, "", func(b *payments.Budget) string { return b.Name }),
	payments.Counterparties.Kind: showWhole(&payments.Counterparties, "", func(p *payments.Counterparty) string { return p.Name }),
}

func (v *visit) itemPage() (page, error) {
	id, _ := store.ParseID(v.request.PathValue("id"))
	described, missing := v.Describe(v.request.PathValue("id"))
	if _, gone := errors.AsType[*store.NotFoundError](missing); missing != nil && !gone {
		return page{}, missing
	}
	it := &item{ID: id, Kind: cmp.Or(described.Kind, "item"), State: described.State, workflow: described.Workflow}
	it.page, it.Headline = page{Template: "item", Section: "company", Title: label(it.Kind), Body: it}, line(label(it.Kind))
	if show := kinds[it.Kind]; show != nil {
		if err := show(v, it); err != nil {
			return page{}, err
		}
	}
	err := v.addDiscussion(it)
	if err != nil {
		return page{}, err
	}
	if it.Story, err = v.story(slices.DeleteFunc(append(it.related, id), func(id string) bool { return id == "" })); err != nil {
		return page{}, err
	}
	// Records outlive an item that was purged, and a link to it should still tell them.
	if missing != nil && len(it.Story.Steps) == 0 {
		return page{}, missing
	}
	if ui := v.console.TemporalUI; ui != nil && it.workflow != "" {
		it.WorkflowURL = ui.JoinPath("namespaces", v.console.Namespace, "workflows", namespace.WorkflowID(v.LedgerID(), it.workflow, id)).String()
	}
	return it.page, nil
}

// showWhole shows all that is stored of an item that any seat may read.
func showWhole[T any](table *store.Table[T], workflow string, name func(*T) string) func(*visit, *item) error {
	return func(v *visit, it *item) error {
		found, err := table.Get(v.Tx, it.ID)
		if err != nil {
			return err
		}
		it.Headline, it.Detail, it.workflow = sentence("%s", govern.Quoted(name(found))), found, workflow
		return nil
	}
}

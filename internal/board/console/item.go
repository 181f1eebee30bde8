package console

import (
	"cmp"
	"errors"
	"html/template"
	"slices"

	"github.com/bylaw/bylaw/internal/attest"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/hire"
	"github.com/bylaw/bylaw/internal/store"
	"github.com/bylaw/bylaw/internal/temporalns"
	"github.com/bylaw/bylaw/outbox"
)

// item is the page of one thing, of any kind.
type item struct {
	page
	ID, Kind, State string
	Headline        template.HTML
	// Detail is for the kind's own template.
	Detail      any
	Actions     []action
	Story       *story
	WorkflowURL string

	// workflow names the item's, even if it has ended, and related the items whose records belong to its story.
	workflow string
	related  []string
}

// kinds fill in the page of an item. Any other kind shows only its state and its story.
var kinds = map[string]func(*visit, *item) error{
	board.Proposals.Kind:        (*visit).showProposal,
	company.Payments.Kind:       (*visit).showPayment,
	outbox.Posts.Kind:           (*visit).showMessage,
	outbox.Bulletins.Kind:       (*visit).showMessage,
	hire.Hires.Kind:             (*visit).showHire,
	attest.Portals.Kind:         (*visit).showPortal,
	attest.Delegations.Kind:     (*visit).showDelegation,
	"upstream_tool":             (*visit).showTool,
	company.Handoffs.Kind:       showWhole(&company.Handoffs, company.HandoffWorkflow, func(h *company.Handoff) string { return h.Title }),
	company.Issues.Kind:         showWhole(&company.Issues, "", func(i *company.Issue) string { return i.Title }),
	company.Todos.Kind:          showWhole(&company.Todos, "", func(t *company.Todo) string { return t.Title }),
	company.Rocks.Kind:          showWhole(&company.Rocks, "", func(r *company.Rock) string { return r.Title }),
	company.Metrics.Kind:        showWhole(&company.Metrics, "", func(m *company.Metric) string { return m.Name }),
	company.Budgets.Kind:        showWhole(&company.Budgets, "", func(b *company.Budget) string { return b.Name }),
	company.Counterparties.Kind: showWhole(&company.Counterparties, "", func(p *company.Counterparty) string { return p.Name }),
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
	var err error
	if it.Story, err = v.story(slices.DeleteFunc(append(it.related, id), func(id string) bool { return id == "" })); err != nil {
		return page{}, err
	}
	// Records outlive an item that was purged, and a link to it should still tell them.
	if missing != nil && len(it.Story.Steps) == 0 {
		return page{}, missing
	}
	if ui := v.console.TemporalUI; ui != nil && it.workflow != "" {
		it.WorkflowURL = ui.JoinPath("namespaces", v.console.Namespace, "workflows", temporalns.WorkflowID(v.LedgerID(), it.workflow, id)).String()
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
		it.Headline, it.Detail, it.workflow = sentence("%s", quoted(name(found))), found, workflow
		return nil
	}
}

package workflows

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/workflows/namespace"
)

// details is what an operator reads of an item in the Temporal UI. It holds no agent's text.
type details struct {
	// facts are lines of Markdown.
	facts []string
	// deadline is the one that matters to people, which a reminder's timer is not.
	deadline time.Time
	related  []related
}

// related is another item's workflow. It is left out if it has no id.
type related struct{ label, workflow, id string }

func (d *details) say(format string, values ...any) {
	d.facts = append(d.facts, fmt.Sprintf(format, values...))
}

// display tells Temporal where a workflow stands: in its details, its status query and its search attribute.
type display struct {
	ctx     workflow.Context
	status  namespace.Status
	details details
	// indexedState is the state that the search attribute holds.
	indexedState string
}

func newDisplay(ctx workflow.Context) (*display, error) {
	d := &display{ctx: ctx}
	d.indexedState, _ = workflow.GetTypedSearchAttributes(ctx).GetKeyword(namespace.State)
	return d, workflow.SetQueryHandler(ctx, namespace.QueryStatus, func() (namespace.Status, error) { return d.status, nil })
}

func (d *display) show(state, stage string, about details) error {
	d.status.State, d.status.Deadline, d.status.Facts, d.details = state, about.deadline, about.facts, about
	d.setStage(stage)
	if state == d.indexedState {
		return nil
	}
	d.indexedState = state
	return workflow.UpsertTypedSearchAttributes(d.ctx, namespace.State.ValueSet(state))
}

// setStage adds nothing to the history.
func (d *display) setStage(stage string) {
	d.status.Stage = stage
	lines := append([]string{"**" + stage + "**\n"}, d.details.facts...)
	if deadline := d.details.deadline; !deadline.IsZero() {
		lines = append(lines, "Deadline: "+formatTime(deadline))
	}
	info := workflow.GetInfo(d.ctx)
	for _, other := range d.details.related {
		if other.id != "" {
			id := namespace.WorkflowID(namespace.LedgerOf(info.TaskQueueName), other.workflow, other.id)
			lines = append(lines, fmt.Sprintf("%s: [%s](/namespaces/%s/workflows/%[2]s)", other.label, id, url.PathEscape(info.Namespace)))
		}
	}
	workflow.SetCurrentDetails(d.ctx, strings.Join(lines, "\n- "))
}

func formatTime(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05 UTC") }

package bench

import (
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/workflows/namespace"
)

// lifecycle takes one item from the call that makes it to its last state.
type lifecycle struct {
	name string
	run  func(*tour)
}

// lifecycles end on a call or a vote. Those in deadlines end on a timer.
var lifecycles = []lifecycle{
	{"a Class 1 payment, intent to settlement", func(t *tour) { t.awaitEnd("payment", t.cosigned(), "settled") }},
	{"a handoff, created to completed", func(t *tour) {
		id := t.awaitStart("handoff", t.handOff(nextMonth()))
		t.do("growth", "handoff_accept", args{"id": id})
		t.do("growth", "handoff_complete", args{"id": id, "deliverable_refs": args{"report": "crm/1"}})
		t.awaitEnd("handoff", id, "completed")
	}},
	{"a delegation, issued to revoked", func(t *tour) {
		id := t.awaitStart("delegation", t.delegate(time.Hour).ID)
		t.do("delivery", "delegation_revoke", args{"id": id, "reason": "Done"})
		t.awaitEnd("delegation", id, "revoked")
	}},
	{"a held upstream call, filing to result", func(t *tour) { t.pass(t.hold("held"), "executed") }},
}

// workflows times each of the lifecycles, and those whose rate has a scenario of its own.
func (t *tour) workflows() {
	for _, l := range lifecycles {
		t.time(l.name, func() { l.run(t) })
	}
	t.time("a proposal, filing to effect", func() { t.pass(t.propose("automatic"), "executed") })
	t.time("a post, call to delivery", func() { t.awaitEnd("delivery", t.post(), "delivered") })
	t.measure("a hire, call to settlement", func() error { return t.echo.hire(t.ctx, t.agent("integrator")) })
	t.seatRun()
	t.anchoring()
}

// anchoring times a run that has a new record to anchor.
func (t *tour) anchoring() {
	t.do("growth", "issue_create", args{"title": "Something new"})
	ledger := t.ledgerID()
	t.measure(anchoringRun, func() error {
		outcome, err := anchoring.Run(t.ctx, t.temporal, ledger)
		if err == nil {
			t.expect(outcome.State(), anchoring.Anchored)
		}
		return err
	})
}

const anchoringRun = "anchoring, start to confirmation"

// The ids of these workflows do not depend on the ledger's.

// awaitStart keeps an item open until its workflow has started. Otherwise that would find it closed, and have nothing to do.
func (t *tour) awaitStart(workflow, id string) string {
	t.onceStarted(workflow, func() error {
		_, err := t.temporal.DescribeWorkflowExecution(t.ctx, namespace.WorkflowID("", workflow, id), "")
		return err
	})
	return id
}

// awaitEnd waits for an item's workflow to return its last state.
func (t *tour) awaitEnd(workflow, id, expected string) {
	var state string
	t.onceStarted(workflow, func() error {
		return t.temporal.GetWorkflow(t.ctx, namespace.WorkflowID("", workflow, id), "").Get(t.ctx, &state)
	})
	t.expect(state, expected)
}

// onceStarted asks Temporal until it knows of the workflow, which the relay starts only after the call is answered.
func (t *tour) onceStarted(workflow string, ask func() error) {
	t.poll("a "+workflow+" workflow to start", func() (started bool) {
		t.try(func() error {
			err := ask()
			if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
				return nil
			}
			started = true
			return err
		})
		return started
	})
}

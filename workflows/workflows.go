// Package workflows holds each kind of item's lifecycle, one to a file. Temporal
// owns their time and retries, and Postgres their truth: a workflow carries only
// an id, begins by loading its item, and so can be started afresh at any point.
//
// Each is a switch on the item's state, whose cases wait or make a transition.
// Transitions that agents and members make are not here: they commit, and wake the workflow.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/company/sentinel"
	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/outbox"
	"github.com/bylaw/bylaw/outbox/notice"
)

// steps only names activities, and has the compiler check their types. A worker has its own.
var steps *activities.Activities

// Registry is a worker or a replayer.
type Registry interface {
	RegisterWorkflowWithOptions(run any, options workflow.RegisterOptions)
}

// Register adds every workflow.
func Register(registry Registry) {
	for name, run := range map[string]any{
		board.Workflow:            Proposal,
		payments.PaymentWorkflow:  Payment,
		work.HandoffWorkflow:      Handoff,
		runs.Workflow:             Run,
		runs.RoutineWorkflow:      Routine,
		hiring.Workflow:           Hire,
		sentinel.Workflow:         Sentinel,
		outbox.Workflow:           Delivery,
		notice.Workflow:           Notices,
		attest.PortalWorkflow:     Attestation,
		attest.DelegationWorkflow: Delegation,
		anchoring.Workflow:        Anchor,
	} {
		registry.RegisterWorkflowWithOptions(run, workflow.RegisterOptions{Name: name})
	}
}

package relay

import (
	"go.temporal.io/sdk/temporal"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/outbox/notice"
)

// Temporal's priority keys. It hands out lower ones first, and gives 3 to a task that has none.
const (
	priorityUrgent = 1
	priorityBoard  = 2
	priorityAgents = 4
)

// priorityOf orders a workflow's tasks among those that wait in Temporal. It is fixed when the
// workflow starts, so a kind that a member's signature may wake later starts ahead of the rest.
func priorityOf(wake ledger.ClaimedWake) temporal.Priority {
	priority := temporal.Priority{PriorityKey: priorityAgents, FairnessKey: wake.Lane}
	switch wake.Workflow {
	case board.Workflow, payments.PaymentWorkflow, attest.PortalWorkflow, notice.Workflow:
		priority.PriorityKey = priorityBoard
	}
	if wake.Lane == ledger.Urgent {
		priority.PriorityKey = priorityUrgent
	}
	return priority
}

package app

import (
	"context"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/bylaw/bylaw/activities"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/temporalns"
	"github.com/bylaw/bylaw/workflows"
)

func wireBoard(_ context.Context, a *App) error {
	a.Engine.Register(board.Tools...)
	a.Engine.Register(temporalns.StatusTool(a.Temporal))
	a.Engine.Approvals = board.Approvals{}
	a.Engine.Observers = append(a.Engine.Observers, board.ReviewAffected)
	a.Board.Resolvers[board.Proposals.Kind] = board.ResolveProposal
	a.Bridge.Orders = append(a.Bridge.Orders, a.Board.Orders()...)
	a.Workflows = append(a.Workflows, func(registry worker.Registry) {
		registry.RegisterWorkflowWithOptions(workflows.Proposal, workflow.RegisterOptions{Name: board.Workflow})
		registry.RegisterActivity(&activities.Proposals{Board: a.Board})
	})
	return nil
}

package app

import (
	"context"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/workflows/namespace"
)

func wireBoard(_ context.Context, a *App) error {
	a.Engine.Register(a.Board.Tools()...)
	a.Engine.Register(namespace.StatusTool(a.Temporal))
	a.Board.Resolvers[board.Proposals.Kind] = board.ResolveProposal
	a.Bridge.Orders = append(a.Bridge.Orders, a.Board.Orders()...)
	return nil
}

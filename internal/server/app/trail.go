package app

import (
	"context"
	"net/http"

	"github.com/bylaw/bylaw/internal/board/trail"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
)

func wireTrail(_ context.Context, a *App) error {
	a.Bridge.Orders = append(a.Bridge.Orders, tokens.RevokeOrder(a.Engine))
	a.BridgeRoutes.HandleFunc("GET /credentials", a.Bridge.Read(func(c *govern.Call, _ *http.Request) (any, error) {
		return tokens.List(c.Tx)
	}))
	a.BridgeRoutes.HandleFunc("GET /log", a.Bridge.Read(func(_ *govern.Call, r *http.Request) (any, error) {
		query, err := trail.ParseQuery(r.URL.Query())
		if err != nil {
			return nil, err
		}
		return trail.Await(r.Context(), a.Writer, query)
	}))
	return nil
}

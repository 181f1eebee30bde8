package app

import (
	"context"
	"net/http"
	"strconv"

	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/workflows/routines"
)

func wireRuns(_ context.Context, a *App) error {
	a.Runs = &runs.Service{Engine: a.Engine, Tokens: a.Tokens, PublicURL: a.Settings.MCPPublicURL.Parsed}
	a.Runs.Mount(a.MCPRoutes)
	a.BridgeRoutes.HandleFunc("GET /runs", a.Bridge.Read(func(c *govern.Call, r *http.Request) (any, error) {
		query := r.URL.Query()
		limit, _ := strconv.Atoi(query.Get("limit"))
		return runs.List(c, store.Query{
			Owner: query.Get("seat"), States: store.In(query.Get("state")), Limit: min(max(limit, 0), 200), Cursor: query.Get("cursor"),
		})
	}))
	schedules := &routines.Schedules{Temporal: a.Temporal, LedgerID: a.Writer.ID()}
	a.Ensure = append(a.Ensure, func(ctx context.Context) error {
		view, err := a.Engine.View(ctx)
		if err != nil {
			return err
		}
		return schedules.Sync(ctx, view.Policy)
	})
	a.Reports = append(a.Reports, a.reportRuns)
	return nil
}

func (a *App) reportRuns(ctx context.Context, s *Status) error {
	view, err := a.Engine.View(ctx)
	if err != nil {
		return err
	}
	days, err := runs.Today(view)
	for _, day := range days {
		if day.LimitReached != "" && day.Limits.PerDay > 0 {
			s.Say("runs", true, "%s has reached %s", day.Seat, day.LimitReached)
		}
		if day.Failing {
			s.Say("runs", true, "the last run of %[1]s failed: `bylaw board runs --seat %[1]s`", day.Seat)
		}
	}
	return err
}

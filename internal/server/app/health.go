package app

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/bylaw/bylaw/internal/ledger"
)

// readinessLife is how long one check answers for, so that strangers cannot load the database with probes.
const readinessLife = time.Second

// health answers probes. It says nothing about the company, so it can be on any port.
type health struct {
	app *App
	// needsTemporal is set in a process that only works. One that serves commits calls without it.
	needsTemporal, stopping atomic.Bool

	mu        sync.Mutex // guards the last check
	checkedAt time.Time
	problem   string
}

func wireHealth(_ context.Context, a *App) error {
	a.health = &health{app: a}
	a.health.addRoutes(a.MCPRoutes)
	a.health.addRoutes(a.BridgeRoutes)
	return nil
}

func (h *health) addRoutes(routes *http.ServeMux) {
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if problem := h.unready(); problem != "" {
			http.Error(w, problem, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
}

func (h *health) unready() string {
	if h.stopping.Load() {
		return "stopping"
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.checkedAt) > readinessLife {
		problem, err := h.check()
		if err != nil && problem != h.problem {
			h.app.Log.Warn("not ready", "error", err)
		}
		h.problem, h.checkedAt = problem, time.Now()
	}
	return h.problem
}

func (h *health) check() (problem string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), healthTimeout)
	defer cancel()
	if _, err := h.app.Engine.View(ctx); err != nil {
		return "the ledger cannot be written; see the log", err
	}
	if err := ledger.CheckWritable(ctx, h.app.Pool); err != nil {
		return "the database takes no writes", err
	}
	if h.needsTemporal.Load() {
		if _, err := h.app.Temporal.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
			return "Temporal does not answer", err
		}
	}
	return "", nil
}

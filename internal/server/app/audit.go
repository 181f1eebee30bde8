package app

import (
	"context"
	"net/http"

	"github.com/bylaw/bylaw/internal/company/audit"
	"github.com/bylaw/bylaw/internal/govern"
)

// wireAudit follows wireAttestation and wireConsole.
func wireAudit(_ context.Context, a *App) error {
	a.Prover = &audit.Prover{Tree: a.Tree, Issuer: a.Portals.Key, Pins: a.Portals.Pins}
	a.Console.Prover = a.Prover
	a.BridgeRoutes.HandleFunc("GET /reports/{kind}", a.Bridge.Read(func(c *govern.Call, r *http.Request) (any, error) {
		return audit.ReportFromURL(c, r.PathValue("kind"), r.URL.Query())
	}))
	a.BridgeRoutes.HandleFunc("GET /proofs/{id}", a.Bridge.Read(func(c *govern.Call, r *http.Request) (any, error) {
		return a.Prover.Prove(c, r.PathValue("id"))
	}))
	return nil
}

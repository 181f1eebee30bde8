package app

import (
	"context"
	"net/http"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// wireAttestation follows wireAnchoring.
func wireAttestation(_ context.Context, a *App) error {
	key, err := a.Keys.Ed25519(records.PurposeIssuer)
	if err != nil {
		return err
	}
	service := a.Portals
	*service = attest.Service{
		Engine: a.Engine, Key: key, Tokens: a.Tokens, Tree: a.Tree, Version: Version(), LedgerKey: a.ledgerKeyOf,
		Pins: func(ctx context.Context) (*records.Pins, error) { return Pins(ctx, a.Pool, a.Keys) },
	}
	if url := a.Settings.Chain.RPCURL; url != "" {
		if service.Witnesses.Node, err = witness.NewNode(url); err != nil {
			return err
		}
	}
	service.Witnesses.Folder = witness.Folder(a.Settings.AnchorDir)
	a.Engine.Register(service.Tools()...)
	a.Bridge.Orders = append(a.Bridge.Orders, service.RevokeOrder(), attest.SeenOrder)
	a.BridgeRoutes.HandleFunc("GET /agents/{id}/captured", a.Bridge.Read(func(c *govern.Call, r *http.Request) (any, error) {
		return attest.ListCaptured(c, r.PathValue("id"))
	}))
	a.Reports = append(a.Reports, a.reportQuarantines)
	return nil
}

func (a *App) reportQuarantines(ctx context.Context, s *Status) error {
	page, err := attest.Portals.List(a.Engine.Store().Begin(ctx), store.Query{States: store.In(lifecycle.PortalQuarantined), Limit: 10})
	for _, portal := range page.Items {
		s.Say("agents", true, "%[1]s is quarantined: `bylaw board captured %[1]s`, then approve its new attestation or `bylaw board revoke %[1]s`", portal.Agent)
	}
	return err
}

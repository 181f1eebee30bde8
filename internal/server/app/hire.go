package app

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// wireHiring follows wireCompany and wireAttestation.
func wireHiring(_ context.Context, a *App) error {
	key, err := a.Keys.RSA("cards")
	if err != nil {
		return err
	}
	a.Hiring = &hiring.Office{Engine: a.Engine, Treasury: a.Treasury, CheckChain: func(ctx context.Context) (hiring.ChainCheck, error) {
		verdict, err := a.Portals.VerifyChain(ctx, 0, attest.MaxVerified)
		if err != nil {
			return hiring.ChainCheck{}, err
		}
		return hiring.ChainCheck{ChainValid: verdict.Valid, CheckedFrom: verdict.NextEndSeq}, nil
	}}
	if a.Hiring.Signer, err = card.NewSigner(key); err != nil {
		return err
	}
	a.Engine.Register(a.Hiring.Tools()...)
	a.Hiring.Publish(a.MCPRoutes)
	a.Board.Resolvers[hiring.Hires.Kind] = a.Hiring.Resolve
	a.Reports = append(a.Reports, a.reportHires)
	return nil
}

// reportHires names each hire that a member can resolve.
func (a *App) reportHires(ctx context.Context, s *Status) error {
	page, err := hiring.Hires.List(a.Engine.Store().Begin(ctx), store.Query{States: store.In(lifecycle.HireUnknown), OldestFirst: true, Limit: 10})
	for _, h := range page.Items {
		s.Say("hires", true, "an agent may or may not have its task; %s %s is reserved until %s, or `bylaw board resolve %s failed`",
			h.BudgetCap, h.Currency, h.ExpiresAt.Format(time.RFC3339), h.ID)
	}
	return err
}

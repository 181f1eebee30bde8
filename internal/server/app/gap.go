package app

import (
	"context"
	"net/http"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/company/hiring"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/recovery"
	"github.com/bylaw/bylaw/outbox"
)

// wireGaps follows wireAnchoring. A feature with an outside effect adds its MarkUnknown here.
func wireGaps(_ context.Context, a *App) error {
	a.Gaps = &recovery.Keeper{Engine: a.Engine, Board: a.Board, MarkUnknown: map[string]recovery.MarkUnknown{
		board.Proposals.Kind:   board.MarkUnknownAfterGap,
		hiring.Hires.Kind:      hiring.MarkUnknownAfterGap,
		payments.Payments.Kind: payments.MarkUnknownAfterGap,
		outbox.Posts.Kind:      outbox.MarkUnknownAfterGap,
	}}
	a.Anchors.Behind = a.Gaps.Behind

	acknowledge := recovery.AcknowledgeOrder()
	acknowledge.Then = func(ctx context.Context, _ authority.Agent, id string) (any, error) {
		alarm, err := a.Anchors.Survey(ctx)
		return recovery.Acknowledged{ID: id, Alarm: alarm}, err
	}
	a.Bridge.Orders = append(a.Bridge.Orders, acknowledge)
	a.BridgeRoutes.HandleFunc("GET "+recovery.Route, a.Bridge.Read(func(c *govern.Call, _ *http.Request) (any, error) { return recovery.Read(c.Tx) }))
	a.Reports = append(a.Reports, a.reportGaps)
	return nil
}

// Recover pauses a company whose database was restored, or is behind a witness.
// Run calls it before anything is served or sent.
func (a *App) Recover(ctx context.Context) error {
	if err := a.Gaps.Recover(ctx); err != nil {
		return err
	}
	return a.Anchors.AskWitnesses(ctx)
}

func (a *App) reportGaps(ctx context.Context, s *Status) error {
	state, err := recovery.Read(a.Engine.Store().Begin(ctx))
	s.Gap = state.Open
	if s.Gap != nil {
		s.Say("gap", true, "%s; nothing is anchored until `bylaw board acknowledge`", s.Gap)
	}
	return err
}

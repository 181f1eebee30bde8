package app

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/company"
	"github.com/bylaw/bylaw/internal/company/payments"
	"github.com/bylaw/bylaw/internal/company/payments/rail"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func wireCompany(_ context.Context, a *App) (err error) {
	a.Treasury = &payments.Treasury{Engine: a.Engine, Allowances: a.Portals.Allowances}
	if a.Treasury.Rail, err = rail.New(a.Settings.PaymentURL, a.Settings.PaymentSecret); err != nil {
		return err
	}
	a.Treasury.RetryDelays = a.Settings.RetryDelays
	a.Engine.Register(company.Tools(a.Treasury, a.Portals)...)
	a.Board.Resolvers[payments.Payments.Kind] = payments.ResolvePayment
	a.Bridge.Orders = append(a.Bridge.Orders, a.Treasury.ObjectOrder())
	a.Reports = append(a.Reports, a.reportPayments)
	wireVoice(a)
	return nil
}

// reportPayments names each payment that a member can or must still act on.
func (a *App) reportPayments(ctx context.Context, s *Status) error {
	page, err := payments.Payments.List(a.Engine.Store().Begin(ctx), store.Query{
		States: store.In(lifecycle.PaymentObjectionWindow, lifecycle.PaymentUnknown), OldestFirst: true, Paging: store.Paging{Limit: 10},
	})
	for _, p := range page.Items {
		if p.State == lifecycle.PaymentUnknown {
			s.Say("payments", true, "%s %s may or may not have been paid: `bylaw board resolve %s done|failed`", p.Amount, p.Currency, p.ID)
		} else {
			s.Say("payments", false, "%s %s goes ahead at %s, unless `bylaw board object %s`", p.Amount, p.Currency, p.WindowEndsAt.Format(time.RFC3339), p.ID)
		}
	}
	if page.NextCursor != "" {
		s.Say("payments", false, "there are more: `bylaw call payment_list --seat board`")
	}
	return err
}

package app

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func wireQuotas(_ context.Context, a *App) error {
	a.Reports = append(a.Reports, a.reportQuotas)
	return nil
}

func (a *App) reportQuotas(ctx context.Context, s *Status) error {
	alarms, err := govern.QuotaAlarms.All(a.Engine.Store().Begin(ctx), store.Query{})
	for _, alarm := range alarms {
		s.Say("quotas", false, "at %s, %s: `bylaw board revoke %s --clear` stops a loop", alarm.At.Format(time.RFC3339), alarm.Reason, alarm.Seat)
	}
	return err
}

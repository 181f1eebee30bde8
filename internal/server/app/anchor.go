package app

import (
	"context"
	"errors"
	"sync"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

func wireAnchoring(_ context.Context, a *App) error {
	key, err := a.Keys.Ed25519(records.PurposeCheckpoint)
	if err != nil {
		return err
	}
	a.Tree = merkle.New(a.Pool, key)
	witnesses, err := anchoring.ReadWitnesses(a.Settings)
	if err != nil {
		return err
	}
	service := anchoring.New(a.Engine, a.Tree, witnesses)
	a.Anchors = service
	var introduce sync.Once
	a.Ensure = append(a.Ensure, func(ctx context.Context) error {
		err := anchoring.EnsureSchedule(ctx, a.Temporal, a.Writer.ID(), a.Settings.AnchorEvery)
		// So that keys can be pinned before the first run, which would do this too.
		introduce.Do(func() { err = errors.Join(err, service.Introduce(ctx)) })
		return err
	})
	a.Reports = append(a.Reports, a.reportAnchoring)
	return nil
}

func (a *App) reportAnchoring(ctx context.Context, s *Status) (err error) {
	if s.Anchoring, err = anchoring.ReadStatus(ctx, a.Pool); err != nil {
		return err
	}
	s.Healthy = s.Healthy && s.Anchoring.Alarm == ""
	s.Anchoring.Tell(func(attention bool, line string) { s.Say("anchoring", attention, "%s", line) })
	return nil
}

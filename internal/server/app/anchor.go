package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/internal/ledger/merkle"
	"github.com/bylaw/bylaw/internal/ledger/records"
)

const defaultAnchorEvery = time.Hour

func wireAnchoring(_ context.Context, a *App) error {
	key, err := a.Keys.Ed25519(records.PurposeCheckpoint)
	if err != nil {
		return err
	}
	a.Tree = merkle.New(a.Pool, key)
	every, err := a.Settings.Duration("ANCHOR_EVERY", defaultAnchorEvery)
	if err != nil {
		return err
	}
	witnesses, err := anchoring.ReadWitnesses(a.Settings.Get)
	if err != nil {
		return err
	}
	service := anchoring.New(a.Engine, a.Tree, witnesses)
	a.Anchors = service
	var introduce sync.Once
	a.Ensure = append(a.Ensure, func(ctx context.Context) error {
		err := anchoring.EnsureSchedule(ctx, a.Temporal, a.Writer.ID(), every)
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

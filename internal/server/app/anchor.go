package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/anchor"
	"github.com/bylaw/bylaw/internal/audit"
	"github.com/bylaw/bylaw/internal/tree"
)

const defaultAnchorEvery = time.Hour

func wireAnchoring(_ context.Context, a *App) error {
	key, err := a.Keys.Ed25519(audit.PurposeCheckpoint)
	if err != nil {
		return err
	}
	a.Tree = tree.New(a.Pool, key)
	every, err := a.Settings.Duration("ANCHOR_EVERY", defaultAnchorEvery)
	if err != nil {
		return err
	}
	witnesses, err := anchor.ReadWitnesses(a.Settings.Get)
	if err != nil {
		return err
	}
	service := anchor.New(a.Engine, a.Tree, witnesses)
	a.Anchors = service
	var introduce sync.Once
	a.Ensure = append(a.Ensure, func(ctx context.Context) error {
		err := anchor.EnsureSchedule(ctx, a.Temporal, a.Writer.ID(), every)
		// So that keys can be pinned before the first run, which would do this too.
		introduce.Do(func() { err = errors.Join(err, service.Introduce(ctx)) })
		return err
	})
	a.Reports = append(a.Reports, a.reportAnchoring)
	return nil
}

func (a *App) reportAnchoring(ctx context.Context, s *Status) (err error) {
	if s.Anchoring, err = anchor.ReadStatus(ctx, a.Pool); err != nil {
		return err
	}
	s.Healthy = s.Healthy && s.Anchoring.Alarm == ""
	s.Anchoring.Tell(func(attention bool, line string) { s.Say("anchoring", attention, "%s", line) })
	return nil
}

package attest

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

const (
	beatEvery = 500 * time.Millisecond
	// outageGap is the shortest outage that beats reveal, and so the least grace that a cadence gets.
	outageGap = 2 * time.Second
)

// NotePresence notes in the database that agents can reach bylaw, until ctx ends. Only
// time that is noted so can count as an agent's silence.
func NotePresence(ctx context.Context, pool *ledger.DB, log *slog.Logger) error {
	// A start or a failed beat is a break, however short.
	starting, failing := true, false
	for beats := time.Tick(beatEvery); ; {
		err := ledger.NotePresence(ctx, pool, outageGap, starting || failing)
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("could not note that bylaw is serving", "error", err)
		}
		starting, failing = false, err != nil
		select {
		case <-ctx.Done():
			return nil
		case <-beats:
		}
	}
}

// silenceDue returns when the lineage's own agent must have measured by, and
// whether bylaw is known to have been reachable until then.
func (line lineage) silenceDue(c *govern.Call) (due time.Time, missed bool, err error) {
	own := line[0]
	cadence := time.Duration(own.artifact.Enforcement.CadenceMS) * time.Millisecond
	allowed := cadence + max(outageGap, cadence/10)
	measured, upSince, seen, err := ledger.ReadPresence(c.Context(), c.DB(), PortalID(own.Agent), authority.ToolMeasure, c.Now)
	starts := []time.Time{measured, upSince, own.Since, c.Company.ResumedAt}
	for _, ancestor := range line[1:] {
		starts = append(starts, ancestor.ReleasedAt)
	}
	if c.Company.Paused || line.stop(c).stopped() {
		starts = append(starts, c.Now)
	}
	due = slices.MaxFunc(starts, time.Time.Compare).Add(allowed)
	return due, err == nil && !seen.Before(due) && !c.Now.Before(due), err
}

// judgeSilence treats a missed cadence as drift, once for each silence. It returns when to look again.
func (line lineage) judgeSilence(c *govern.Call) (next time.Time, err error) {
	due, missed, err := line.silenceDue(c)
	if !missed {
		return due, err
	}
	past, err := driftHistoryOf(c, line[0].Agent)
	if err != nil || past.SilentAt.Equal(due) {
		return due, err
	}
	past.SilentAt = due
	if err := driftHistories.Put(c.Tx, past); err != nil {
		return due, err
	}
	return due, reportDrift(c, line.driftReceipt(authority.Silence))
}

func (l link) hasCadence() bool {
	return l.State == lifecycle.PortalActive && l.artifact != nil && l.artifact.Enforcement.CadenceMS > 0
}

// noticeSilence keeps the cadences of a caller and its ancestors without any
// timer, and returns the lineage as that leaves it.
func (s *Service) noticeSilence(c *govern.Call, line lineage) (lineage, error) {
	type key struct{ *Portal }
	for i := len(line) - 1; i >= 0; i-- {
		if !line[i].hasCadence() {
			continue
		}
		// A due time only moves ahead, so until the last one seen there is nothing to ask.
		quietUntil, _ := store.Cached(c.Tx, key{line[i].Portal}, func() (*atomic.Int64, error) { return new(atomic.Int64), nil })
		if c.Now.UnixMilli() < quietUntil.Load() {
			continue
		}
		due, err := line[i:].judgeSilence(c)
		if err != nil {
			return nil, err
		}
		quietUntil.Store(due.UnixMilli())
		if line, err = s.lineageOf(c, c.Caller()); err != nil {
			return nil, err
		}
	}
	return line, nil
}

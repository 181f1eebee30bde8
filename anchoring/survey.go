package anchoring

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/server/recovery"
)

// Survey proves that the ledger extends every anchor, raises or clears the
// alarm, and returns why nothing may be anchored, if anything forbids it.
func (s *Service) Survey(ctx context.Context) (alarm string, err error) {
	found := s.checkOwnRecords(ctx)
	if found == nil {
		found = s.checkWitnesses(ctx)
	}
	if witness.IsAlarm(found) {
		alarm = found.Error()
	} else if found != nil {
		return "", found
	}
	if err := s.setAlarm(ctx, found); err != nil {
		return "", err
	}
	waiting, err := s.awaitsBoard(ctx)
	return cmp.Or(alarm, waiting), err
}

// AskWitnesses is the quick part of a Survey, which finds a ledger that is behind.
func (s *Service) AskWitnesses(ctx context.Context) error {
	err := s.checkWitnesses(ctx)
	if witness.IsAlarm(err) {
		return s.setAlarm(ctx, err)
	}
	return err
}

func (s *Service) awaitsBoard(ctx context.Context) (string, error) {
	gaps, err := recovery.Read(s.engine.Store().Begin(ctx))
	if gaps.Open != nil {
		return "the ledger has a gap that no member has acknowledged", nil
	}
	return "", err
}

func (s *Service) checkOwnRecords(ctx context.Context) error {
	now, err := s.state(ctx)
	if err != nil {
		return err
	}
	if _, err := s.tree.Checkpoint(ctx); err != nil {
		return diverged(err)
	}
	for _, witness := range now.Witnesses {
		if witness.Checkpoint != "" {
			if err := (journal{s}).Extends(ctx, witness.Checkpoint); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkWitnesses passes over a witness that does not answer.
func (s *Service) checkWitnesses(ctx context.Context) (diverged error) {
	brief, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found := make([]error, len(s.witnesses))
	var checks sync.WaitGroup
	for i, target := range s.witnesses {
		checks.Go(func() { found[i] = target.Check(brief, journal{s}) })
	}
	checks.Wait()
	// What shows a loss comes first, so that what another witness only counts joins its gap.
	for _, cause := range []error{witness.ErrDiverged, witness.ErrUnexplained} {
		for _, err := range found {
			if !errors.Is(err, cause) {
				continue
			}
			if failed := s.recordLoss(ctx, err); failed != nil {
				return failed
			}
			diverged = cmp.Or(diverged, err)
		}
	}
	return diverged
}

// recordLoss opens a gap, which pauses the company, only for a checkpoint that the company
// signed. A bare count can add to a gap that is open already.
func (s *Service) recordLoss(ctx context.Context, found error) error {
	behind, ok := errors.AsType[*witness.BehindError](found)
	if !ok || s.Behind == nil {
		return nil
	}
	if !errors.Is(found, witness.ErrDiverged) {
		if open, err := s.awaitsBoard(ctx); open == "" {
			return err
		}
	}
	return s.Behind(ctx, behind.Loss)
}

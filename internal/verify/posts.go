package verify

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bylaw/bylaw/internal/authority"
)

func init() { register(func(l *ledger) rule { return &posts{ledger: l, open: map[string]string{}} }) }

// posts follows each forum post from the call that made it to its delivery.
type posts struct {
	*ledger
	// open holds the state of each post that is not delivered.
	open           map[string]string
	made, attempts int64
}

func (r *posts) check(s *step) error {
	next, err := evidence[authority.Post](s)
	if next == nil {
		return err
	}
	if err := r.allow(s, r.open[next.ID], next); err != nil {
		return fmt.Errorf("it makes post %.40q %.20s, but %w", next.ID, next.State, err)
	}
	if r.open[next.ID] = next.State; next.State == authority.PostDelivered {
		delete(r.open, next.ID)
	}
	return nil
}

func (r *posts) allow(s *step, state string, next *authority.Post) error {
	switch {
	case state == "":
		if r.made++; next.State != authority.PostPending || !s.ran() || s.tool() != "forum_post" {
			return errors.New("no call of forum_post made it, or it was delivered already")
		}
	case state == authority.PostUnknown && next.State != authority.PostPending:
		if next.State != authority.PostDelivered && next.State != authority.PostFailed {
			return errors.New("its outcome was unknown")
		}
		return checkResolution(s, next.ID, next.State == authority.PostDelivered)
	case state == authority.PostFailed || state == authority.PostUnknown:
		if next.State != authority.PostPending || s.member == "" ||
			s.request.Action != authority.ActionRequeue || !strings.EqualFold(s.request.Target, next.ID) {
			return errors.New("it had failed, and no member signed to requeue it")
		}
	case next.State == authority.PostUnknown: // doubting needs no authority
	case state == authority.PostSending:
		if next.State != authority.PostPending && next.State != authority.PostDelivered && next.State != authority.PostFailed {
			return errors.New("its last attempt has no outcome")
		}
	case next.State == authority.PostFailed: // stopping needs no authority
	case next.State != authority.PostSending:
		return errors.New("no attempt at it had begun")
	case r.paused:
		return errors.New("the company was paused")
	default:
		r.attempts++
	}
	return nil
}

func (r *posts) finish(report *Report) error {
	if r.made > 0 {
		report.checked("%s: %s at delivery, none begun during a pause", count(r.made, "forum post"), count(r.attempts, "attempt"))
	}
	return nil
}

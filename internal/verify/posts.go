package verify

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

func init() {
	register(func(l *ledger) rule { return &posts{ledger: l, open: map[string]lifecycle.MessageState{}} })
}

// posts follows each forum post from the call that made it to its delivery.
type posts struct {
	*ledger
	// open holds the state of each post that is not delivered.
	open           map[string]lifecycle.MessageState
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
	r.open[next.ID] = next.State
	if next.State != authority.PostSending && lifecycle.Message.IsFinal(next.State) {
		delete(r.open, next.ID)
	}
	return nil
}

func (r *posts) allow(s *step, state lifecycle.MessageState, next *authority.Post) error {
	switch {
	case state == "":
		r.made++
		if next.State != lifecycle.MessagePending || !s.ran() || s.tool() != "forum_post" {
			return errors.New("no call of forum_post made it, or it was delivered already")
		}
	case next.State == lifecycle.MessageDropped:
		if state != lifecycle.MessageFailed || s.member == "" || s.request.Action != authority.ActionDrop || !strings.EqualFold(s.request.Target, next.ID) {
			return errors.New("no member signed to drop it after it had failed")
		}
	case state == lifecycle.MessageUnknown && next.State != lifecycle.MessagePending:
		if !lifecycle.Message.Allows(string(state), string(next.State)) {
			return errors.New("its outcome was unknown")
		}
		return checkResolution(s, next.ID, next.State == lifecycle.MessageDelivered)
	case state == lifecycle.MessageFailed || state == lifecycle.MessageUnknown:
		if next.State != lifecycle.MessagePending || s.member == "" ||
			s.request.Action != authority.ActionRequeue || !strings.EqualFold(s.request.Target, next.ID) {
			return errors.New("it had failed, and no member signed to requeue it")
		}
	case next.State == lifecycle.MessageUnknown: // doubting needs no authority
	case state == authority.PostSending:
		if next.State != lifecycle.MessagePending && !lifecycle.Message.Allows(string(lifecycle.MessagePending), string(next.State)) {
			return errors.New("its last attempt has no outcome")
		}
	case next.State == lifecycle.MessageFailed: // stopping needs no authority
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

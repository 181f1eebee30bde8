package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// ToolsWhilePaused are the mutations that an agent may make during a pause.
var ToolsWhilePaused = []string{"issue_create"}

// partsWhilePaused are the parts of bylaw that go on reaching outside during a pause.
var partsWhilePaused = []string{"anchor", "notify"}

func init() { register(func(l *ledger) rule { return &pauses{ledger: l} }) }

// pauses checks that no effect began during a pause, and that only a member ended one.
type pauses struct {
	*ledger
	seen int64
}

func (p *pauses) check(s *step) error {
	if s.ActionType == records.TypeLifecycle && !s.refused() {
		switch s.ActionDetail.Event {
		case authority.ActionPause: // stopping needs no authority
			p.paused = true
			p.seen++
		case authority.ActionResume:
			if s.member == "" || s.request.Action != authority.ActionResume {
				return errors.New("it ends a pause without a member's signature")
			}
			p.paused = false
		}
	}
	if p.paused && beginsEffect(s) {
		return fmt.Errorf("%s began %.64q during a pause", s.agent, s.tool())
	}
	return nil
}

func beginsEffect(s *step) bool {
	switch s.agent.Kind {
	case authority.KindMember:
		return false
	case authority.KindSystem:
		// Whatever bylaw does outside the database, it records just before.
		return s.RecordPhase == records.PhasePre && s.Outcome == records.OutcomeSuccess && !slices.Contains(partsWhilePaused, s.agent.Name)
	}
	return s.ran() && !slices.Contains(ToolsWhilePaused, s.tool())
}

func (p *pauses) finish(report *Report) error {
	if p.seen > 0 {
		report.checked("%s: no effect began in one, and only a member's signature ended one", count(p.seen, "pause"))
	}
	return nil
}

package verify

import (
	"errors"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

func init() {
	register(func(*ledger) rule {
		return &hooks{open: expiring[permit]{until: func(p permit) time.Time { return p.until }}}
	})
}

// hooks checks that bylaw claims no more than to have permitted a client's action,
// and that each report of one follows its permission.
type hooks struct {
	open                expiring[permit] // by record id
	permitted, reported int64
}

type permit struct {
	agent authority.Agent
	tool  string
	until time.Time
}

func (h *hooks) check(s *step) error {
	if policy.IsHost(s.tool()) && !s.refused() && s.ActionType == records.TypeToolCall {
		if !s.ran() || s.RecordPhase != records.PhasePre {
			return fmt.Errorf("%s can only permit an action that is still to come, and once", s.tool())
		}
		h.permitted++
		h.open.put(s.RecordID, permit{s.agent, s.tool(), s.at.Add(authority.ClientReportWindow + longestDecision)}, s.at)
	}
	report, err := evidence[authority.ClientReport](s)
	if err != nil || report == nil {
		return err
	}
	if given := h.open.entries[s.ActionDetail.ParentCallID]; given.agent != s.agent || given.tool != report.Tool || given.tool == "" {
		return errors.New("it reports an action that this agent was not permitted, or that was reported before")
	}
	delete(h.open.entries, s.ActionDetail.ParentCallID)
	h.reported++
	return nil
}

func (h *hooks) finish(report *Report) error {
	if h.permitted > 0 {
		report.checked("%s that bylaw permitted a client to take, of which clients reported %d as taken", count(h.permitted, "action"), h.reported)
		report.notChecked("what clients did on their own machines, of which bylaw has only their hooks' word")
	}
	return nil
}

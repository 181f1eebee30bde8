package verify

import (
	"errors"

	"github.com/bylaw/bylaw/internal/rules/authority"
)

func init() { registerIntegrity(func(l *ledger) rule { return &gaps{ledger: l} }) }

// Gap is a place where records were lost, or may have been.
type Gap struct {
	authority.Gap
	// Record is the one that first tells of it.
	Record       int64 `json:"record"`
	Acknowledged bool  `json:"acknowledged"`
	// Member signed the acknowledgement. A quick run does not find out who.
	Member string `json:"member,omitzero"`
}

// gaps reports every gap, and lets only a member's signature excuse what
// witnesses hold of the lost records.
type gaps struct {
	*ledger
	found []Gap
}

func (g *gaps) check(s *step) error {
	if s.refused() {
		return nil
	}
	gap, err := evidence[authority.Gap](s)
	switch open := g.open(); {
	case err != nil:
		return err
	case gap == nil && s.tool() == authority.ActionAcknowledge && s.agent.Kind != authority.KindSeat:
		return g.acknowledge(s, open)
	case gap == nil:
	case open != nil && open.ID == gap.ID:
		open.Loss = gap.Loss
	default:
		g.found = append(g.found, Gap{Gap: *gap, Record: s.SequenceNumber})
	}
	return nil
}

func (g *gaps) open() *Gap {
	if last := len(g.found) - 1; last >= 0 && !g.found[last].Acknowledged {
		return &g.found[last]
	}
	return nil
}

func (g *gaps) acknowledge(s *step, open *Gap) error {
	request, err := evidence[authority.Request](s)
	if err != nil {
		return err
	}
	if open == nil || request == nil || request.Action != authority.ActionAcknowledge || !open.AcknowledgedBy(*request) || s.member == "" && !g.Quick {
		return errors.New("it acknowledges a gap without a member's signature over that gap")
	}
	open.Acknowledged, open.Member = true, s.member
	return g.anchors.allowLoss(open.Loss)
}

func (g *gaps) finish(report *Report) error {
	report.Gaps = g.found
	if len(g.found) > 0 {
		report.notChecked("whatever happened in the records that were lost: see the gaps")
	}
	return nil
}

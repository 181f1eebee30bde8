package console

import (
	"cmp"
	"html/template"
	"slices"

	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// story is the records of one item, and the anchor that covers them all.
type story struct {
	Steps []toldStep
	// Cut is set if there may be earlier records.
	Cut    bool
	Anchor *witnessed
}

// toldStep is the last of some steps that read the same.
type toldStep struct {
	step
	Who   template.HTML
	Times int
}

func (v *visit) story(id string, related []string, others []ledger.Stored) (*story, error) {
	if id == "" {
		return &story{}, nil
	}
	records, err := ledger.Story(v.Context(), v.DB(), listed, append(related, id)...)
	if err != nil {
		return nil, err
	}
	told := &story{Cut: len(records) == listed}
	// A record names one item, and may have written several.
	last, err := ledger.LastWriteOf(v.Context(), v.DB(), id)
	records = slices.Concat(records, others, last)
	if err != nil || len(records) == 0 {
		return told, err
	}
	slices.SortFunc(records, func(a, b ledger.Stored) int { return cmp.Compare(a.Seq, b.Seq) })
	records = slices.CompactFunc(records, func(a, b ledger.Stored) bool { return a.Seq == b.Seq })
	for _, s := range readSteps(records) {
		told.add(toldStep{s, v.name(s.Agent), 1})
	}
	told.Anchor, err = v.anchorOf(records[len(records)-1].Seq)
	return told, err
}

// add folds a step into the one before if they read the same. bylaw's own attempts
// alternate with their results, so those also fold into the one before that.
func (s *story) add(next toldStep) {
	for back := 1; back <= min(2, len(s.Steps)); back++ {
		at := len(s.Steps) - back
		earlier := s.Steps[at]
		if earlier.Agent == next.Agent && earlier.Did == next.Did && earlier.Why == next.Why && earlier.Outcome == next.Outcome {
			next.Times += earlier.Times
			s.Steps = slices.Delete(s.Steps, at, at+1)
			break
		}
		if earlier.Agent.Kind != authority.KindSystem || next.Agent.Kind != authority.KindSystem {
			break
		}
	}
	s.Steps = append(s.Steps, next)
}

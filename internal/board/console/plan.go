package console

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/bylaw/bylaw/internal/company/work"
)

func init() {
	register(kind[work.VTO]{
		Table: &work.Plans, Name: "plan", Plural: "plans", Icon: "plan", Section: "company",
		Entry: func(*visit, *work.VTO) (entry, error) { return entry{Headline: "Vision and plan"}, nil },
		Page: func(v *visit, plan *work.VTO, it *item) (err error) {
			if it.Facts, err = planFacts(plan); err != nil {
				return err
			}
			it.fact("Version", sentence("%s, from ", plan.Version)+v.nameOf(plan.UpdatedBy)+", "+when(plan.UpdatedAt))
			return nil
		},
	})
	register(kind[work.Skill]{
		Table: &work.Skills, Name: "skill", Plural: "skills", Icon: "ledger", Section: "company",
		Entry: func(v *visit, s *work.Skill) (entry, error) {
			return entry{Headline: quoted(s.Name), By: sentence("Version %s, by ", s.Version) + v.nameOf(s.PublishedBy), At: s.PublishedAt}, nil
		},
		Page: func(v *visit, s *work.Skill, it *item) error {
			whole, err := work.SkillVersion(v.Call, s.ID, s.Version)
			if err != nil {
				return err
			}
			it.fact("Version", sentence("%s, by ", s.Version)+v.nameOf(s.PublishedBy)+", "+when(s.PublishedAt))
			it.text("When to use it", s.Description)
			it.text("The instructions", whole.Body)
			return nil
		},
	})
}

// planFacts gives each part of the plan a line.
func planFacts(plan *work.VTO) ([]fact, error) {
	var parts map[string]jsontext.Value
	if plan.Version == 0 {
		return nil, nil
	} else if err := json.Unmarshal(plan.VTO, &parts); err != nil {
		return nil, err
	}
	var it item
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if err := it.data(label(name), parts[name]); err != nil {
			return nil, err
		}
	}
	return it.Facts, nil
}

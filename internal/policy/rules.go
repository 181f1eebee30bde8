package policy

import (
	"slices"
	"strings"
)

// rule is a Rule made ready to apply.
type rule struct {
	Rule
	prefix     string
	seats      map[string]bool
	reason     string
	conditions []condition
}

func (p *Policy) compile() (err error) {
	p.exact = make(map[string]*rule, len(p.Tools))
	for _, name := range sortedKeys(p.Tools) {
		compiled, err := p.compileRule(name, p.Tools[name])
		if err != nil {
			return err
		}
		if prefix, isPrefix := strings.CutSuffix(name, "*"); isPrefix {
			compiled.prefix = prefix
			p.prefixed = append(p.prefixed, compiled)
		} else {
			p.exact[name] = compiled
		}
	}
	slices.SortFunc(p.prefixed, func(a, b *rule) int { return len(b.prefix) - len(a.prefix) })
	if p.unlisted, err = p.compileRule("", unlistedRule()); err != nil {
		return err
	}
	p.unlisted.reason = "the policy has no rule for this tool, which makes it Class 2"
	return nil
}

func (p *Policy) compileRule(name string, source Rule) (*rule, error) {
	compiled := &rule{Rule: source, seats: map[string]bool{}}
	if source.Class > 0 {
		compiled.reason = "the policy puts " + name + " at " + className(source.Class)
	}
	for _, seat := range source.Seats {
		if seat != AllSeats {
			compiled.seats[seat] = true
			continue
		}
		for seat := range p.Seats {
			compiled.seats[seat] = true
		}
	}
	for i, raise := range source.Raise {
		condition, err := compileCondition(raise, source.Facts)
		if err != nil {
			return nil, at("tools", name, "raise", i, "when").errorf("%v", err)
		}
		compiled.conditions = append(compiled.conditions, condition)
	}
	return compiled, nil
}

func (p *Policy) ruleFor(tool string) *rule {
	if exact, found := p.exact[tool]; found {
		return exact
	}
	for _, candidate := range p.prefixed {
		if strings.HasPrefix(tool, candidate.prefix) {
			return candidate
		}
	}
	return p.unlisted
}

// RuleFor returns the rule that applies to a tool: the one of that name, else
// the one with the longest matching prefix. With neither, listed is false and
// the rule is Class 2 for every seat but the board's.
func (p *Policy) RuleFor(tool string) (applied Rule, listed bool) {
	found := p.ruleFor(tool)
	return found.Rule, found != p.unlisted
}

// Permits reports whether a seat may call a tool.
func (p *Policy) Permits(seat, tool string) bool { return p.ruleFor(tool).seats[seat] }

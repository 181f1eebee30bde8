package policy

import (
	"errors"
	"slices"
	"strings"
)

// rule is a Rule made ready to apply.
type rule struct {
	Rule
	name       string
	prefix     string
	seats      map[string]bool
	reason     string
	conditions []condition
}

func (p *Policy) compile() {
	p.hasSentinel = p.findSentinel()
	p.lists = compileLists(p.Hooks.Lists)
	p.location = loadZone(p.TimeZone)
	p.rules = make(map[string]*rule, len(p.Tools))
	for _, name := range sortedKeys(p.Tools) {
		compiled := p.compileRule(name, p.Tools[name])
		p.rules[name] = compiled
		if prefix, isPrefix := strings.CutSuffix(name, "*"); isPrefix {
			compiled.prefix = prefix
			p.prefixed = append(p.prefixed, compiled)
		}
	}
	slices.SortFunc(p.prefixed, func(a, b *rule) int { return len(b.prefix) - len(a.prefix) })
	p.unlisted = p.compileRule("", unlistedRule())
	p.unlisted.reason = "the policy has no rule for this tool, which makes it Class 2"
}

func (p *Policy) compileRule(name string, source Rule) *rule {
	compiled := &rule{Rule: source, name: name, seats: map[string]bool{}}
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
	for _, raise := range source.Raise {
		if p.skips != nil && p.skips(name) {
			compiled.conditions = append(compiled.conditions, condition{Raise: raise, broken: errors.New("it was not compiled")})
			continue
		}
		known, found := starterConditions()[raise]
		if !found {
			known = compileCondition(raise)
		}
		compiled.conditions = append(compiled.conditions, known)
	}
	for _, fact := range hostFacts {
		if IsHost(name) && !slices.Contains(compiled.Facts, fact) {
			compiled.Facts = append(slices.Clip(compiled.Facts), fact)
		}
	}
	return compiled
}

func (p *Policy) ruleFor(tool string) *rule {
	if exact, found := p.rules[tool]; found {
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
func (p *Policy) Permits(seat, tool string) bool {
	return p.ruleFor(tool).seats[seat] && !p.confines(seat, tool)
}

package effects

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

var plainToolName = regexp.MustCompile(`^[\w.-]*\*?$`)

// tool names what a rule is for.
func (c change) tool() string {
	name := c.names[0]
	switch prefix, isPrefix := strings.CutSuffix(name, "*"); {
	case !plainToolName.MatchString(name):
		return quote(name)
	case name == "*":
		return "any tool that has no rule of its own"
	case isPrefix:
		return "any tool whose name starts with " + prefix
	}
	return name
}

func toolClass(c change) []Effect {
	before, after := values[int](c)
	effect := Effect{
		Direction: Stricter, Sentence: fmt.Sprintf("A call of %s %s.", c.tool(), ClassMeaning(c.to, c.names[0], after)),
		Before: "It " + ClassMeaning(c.from, c.names[0], before),
	}
	if after < before {
		effect.Direction = Looser
	}
	return []Effect{effect}
}

// toolRate takes a rule without a rate to allow any.
func toolRate(c change) []Effect {
	before, after := values[policy.Rate](c)
	say := func(rate policy.Rate) string {
		if rate == 0 {
			return "as often as its own quota allows"
		}
		return rate.String() + " times a second"
	}
	effect := Effect{Direction: Stricter, Sentence: fmt.Sprintf("Each seat may call %s %s.", c.tool(), say(after)), Before: say(before)}
	if after == 0 || before != 0 && after > before {
		effect.Direction = Looser
	}
	return []Effect{effect}
}

func toolSeats(c change) []Effect {
	before, after := values[[]string](c)
	// "all" also takes in any seat that is added later.
	const everySeat = "every seat"
	expand := func(seats []string) []string {
		if !slices.Contains(seats, policy.AllSeats) {
			return seats
		}
		return slices.Concat(without(seats, []string{policy.AllSeats}), slices.Sorted(maps.Keys(c.to.Seats)))
	}
	gained, lost := without(expand(after), expand(before)), without(expand(before), expand(after))
	switch wasAll, isAll := slices.Contains(before, policy.AllSeats), slices.Contains(after, policy.AllSeats); {
	case isAll && !wasAll:
		gained = append([]string{everySeat}, without(gained, slices.Collect(maps.Keys(c.to.Seats)))...)
	case wasAll && !isAll && len(lost) == 0:
		lost = []string{"a seat that is added later"}
	}
	tool := strings.ReplaceAll(c.tool(), "{", "(")
	return c.setEffects(Looser, "{} may call "+tool+".", "{} may no longer call "+tool+".", before, gained, lost)
}

func toolFacts(c change) []Effect {
	if rule, _ := c.from.RuleFor(c.names[0]); len(rule.Raise) > 0 {
		return replaced(Unjudged, "The conditions on {1} see other arguments. bylaw cannot tell whether they then hold fewer calls.")(c)
	}
	return set(Stricter, "The records of {1} keep {}, which conditions can then read.", "The records of {1} no longer keep {}.")(c)
}

// toolConditions relies on a condition only ever raising a class or refusing, so that one more cannot loosen.
func toolConditions(c change) (effects []Effect) {
	before, after := values[[]policy.Raise](c)
	old, next := strongest(before), strongest(after)
	var added, removed []policy.Raise
	for _, when := range keysOfEither(old, next) {
		was, had := old[when]
		is, has := next[when]
		switch {
		case !had:
			added = append(added, is)
		case !has:
			removed = append(removed, was)
		case strength(is) < strength(was):
			effects = append(effects, Effect{Direction: Looser, Sentence: c.conditional(c.to, is), Before: c.conditional(c.from, was)})
		case strength(is) > strength(was):
			effects = append(effects, Effect{Direction: Stricter, Sentence: c.conditional(c.to, is), Before: c.conditional(c.from, was)})
		case is.Reason != was.Reason:
			effects = append(effects, Effect{Direction: Neutral, Sentence: fmt.Sprintf("A condition on %s gives another reason.", c.tool()), Before: was.Reason, After: is.Reason})
		}
	}
	if len(added) > 0 && len(removed) > 0 {
		return append(effects, Effect{
			Direction: Unjudged, Sentence: fmt.Sprintf("The conditions on %s change. bylaw cannot tell whether they hold fewer calls.", c.tool()),
			Before: c.conditionals(c.from, removed), After: c.conditionals(c.to, added),
		})
	}
	for _, raise := range added {
		effects = append(effects, Effect{Direction: Stricter, Sentence: c.conditional(c.to, raise)})
	}
	for _, raise := range removed {
		effects = append(effects, Effect{
			Direction: Looser, Sentence: fmt.Sprintf("A call of %s is no longer stopped because %s.", c.tool(), quote(raise.When)), Before: c.conditionals(c.from, []policy.Raise{raise}),
		})
	}
	return effects
}

func strength(raise policy.Raise) int {
	if raise.Refuse {
		return policy.MaxClass + 1
	}
	return raise.Class
}

func strongest(raises []policy.Raise) map[string]policy.Raise {
	byCondition := map[string]policy.Raise{}
	for _, raise := range raises {
		if known, found := byCondition[raise.When]; !found || strength(raise) > strength(known) {
			byCondition[raise.When] = raise
		}
	}
	return byCondition
}

func (c change) outcome(p *policy.Policy, raise policy.Raise) string {
	if raise.Refuse {
		return "is refused"
	}
	return ClassMeaning(p, c.names[0], raise.Class)
}

func (c change) conditional(p *policy.Policy, raise policy.Raise) string {
	return fmt.Sprintf("If %s, a call of %s %s.", quote(raise.When), c.tool(), c.outcome(p, raise))
}

// conditionals gives each condition whole, on a line of its own.
func (c change) conditionals(p *policy.Policy, raises []policy.Raise) string {
	var lines []string
	for _, raise := range raises {
		lines = append(lines, fmt.Sprintf("It %s if: %s", c.outcome(p, raise), strings.Join(strings.Fields(raise.When), " ")))
	}
	return strings.Join(lines, "\n")
}

// permissiveLists are the starter lists that let an action pass. The other starter lists hold or refuse one.
var permissiveLists = []string{"ordinary", "ordinary_tools", "writable", "disposable"}

// hookList knows what a list does only while every condition that reads it is a starter rule.
func hookList(c change) []Effect {
	list, starter := c.names[0], policy.Default()
	for tool, rule := range c.to.Tools {
		for _, raise := range rule.Raise {
			if strings.Contains(raise.When, list) && !slices.ContainsFunc(starter.Tools[tool].Raise, func(r policy.Raise) bool { return r.When == raise.When }) {
				return replaced(Unjudged, "The hooks' list {1} changes, and a condition of the company's own reads it. bylaw cannot tell whether it then holds fewer actions.")(c)
			}
		}
	}
	more, does := Stricter, "holds or refuses"
	if slices.Contains(permissiveLists, list) {
		more, does = Looser, "lets pass"
	} else if starter.Hooks.Lists[list] == nil {
		return replaced(Neutral, "The hooks' list {1} changes. No condition reads it.")(c)
	}
	before, after := values[[]string](c)
	var wider, narrower []string
	for _, pattern := range without(after, before) {
		wider, narrower = sortPattern(pattern, wider, narrower)
	}
	for _, pattern := range without(before, after) {
		narrower, wider = sortPattern(pattern, narrower, wider)
	}
	effects := c.setEffects(more, "The list {1}, of what a hook "+does+", now takes in {}.", "The list {1}, of what a hook "+does+", now leaves out {}.", nil, wider, narrower)
	for i := range effects {
		effects[i].Before = ""
	}
	return effects
}

// sortPattern adds a pattern to one series, or an exception to the other.
func sortPattern(pattern string, patterns, exceptions []string) (_, _ []string) {
	if text, isException := strings.CutPrefix(pattern, "!"); isException {
		return patterns, append(exceptions, quote(text))
	}
	return append(patterns, quote(pattern)), exceptions
}

func seat(c change) []Effect {
	added := "There is a new seat, {1}, which may call every tool that is open to all seats."
	if !c.to.IsOrdinarySeat(c.names[0]) {
		added = "There is a new seat, {1}, which reads the public forum and can only write memos."
	}
	return presence(Looser, added, "The seat {1} is removed, and its agents can no longer act.")(c)
}

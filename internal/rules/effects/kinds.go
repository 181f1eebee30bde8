package effects

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// describer words the change of one key.
type describer func(change) []Effect

// say fills a sentence: {} is the new value, {1} the name that the pattern's first * stands for,
// and {seat} whoever a perSeat key is for.
func (c change) say(sentence, value string) string {
	pairs := []string{"{}", value, "{seat}", "Each seat"}
	if len(c.names) > 0 {
		pairs[3] = "The seat " + quote(c.names[0])
	}
	for i, name := range c.names {
		pairs = append(pairs, fmt.Sprintf("{%d}", i+1), quote(name))
	}
	return strings.NewReplacer(pairs...).Replace(sentence)
}

func ordered[T cmp.Ordered](more Direction, sentence string, show func(T) string) describer {
	return compared(more, sentence, show, cmp.Compare[T])
}

func compared[T any](more Direction, sentence string, show func(T) string, compare func(a, b T) int) describer {
	return func(c change) []Effect {
		before, after := values[T](c)
		direction := [...]Direction{more.opposite(), Neutral, more}[1+compare(after, before)]
		return []Effect{{Direction: direction, Sentence: c.say(sentence, show(after)), Before: show(before)}}
	}
}

// duration is for a length of time, of which a longer one goes this way.
func duration(longer Direction, sentence string) describer { return ordered(longer, sentence, span) }

// number is for a count, of which a larger one goes this way.
func number(larger Direction, sentence string) describer {
	return ordered(larger, sentence, func(n int64) string { return printable.GroupDigits(strconv.FormatInt(n, 10)) })
}

// sum is for an amount of money, of which a larger one goes this way.
func sum(larger Direction, sentence string) describer {
	return compared(larger, sentence, figure, money.Amount.Cmp)
}

// flag is for a switch that goes this way when it is turned on.
func flag(turnedOn Direction, on, off string) describer {
	return func(c change) []Effect {
		if _, isOn := values[bool](c); isOn {
			return []Effect{{Direction: turnedOn, Sentence: c.say(on, "")}}
		}
		return []Effect{{Direction: turnedOn.opposite(), Sentence: c.say(off, "")}}
	}
}

// set is for a list in no order, in which more entries go this way.
func set(more Direction, added, removed string) describer {
	return func(c change) []Effect {
		before, after := values[[]string](c)
		return c.setEffects(more, added, removed, quoteEach(before), quoteEach(without(after, before)), quoteEach(without(before, after)))
	}
}

func (c change) setEffects(more Direction, added, removed string, before, gained, lost []string) (effects []Effect) {
	for _, side := range []struct {
		direction Direction
		sentence  string
		entries   []string
	}{{more, added, gained}, {more.opposite(), removed, lost}} {
		if len(side.entries) == 0 {
			continue
		}
		effect := Effect{Direction: side.direction, Sentence: capital(c.say(side.sentence, series(side.entries))), Before: series(before)}
		if len(side.entries) > longestSeries {
			effect.After = strings.Join(side.entries, "\n")
		}
		effects = append(effects, effect)
	}
	return effects
}

// replaced is for a value that is only ever swapped for another, such as a text.
func replaced(direction Direction, sentence string) describer {
	return func(c change) []Effect {
		return []Effect{{Direction: direction, Sentence: c.say(sentence, ""), Before: listed(c.before), After: listed(c.after)}}
	}
}

// presence is for an entry that a company names, of which one more goes this way. Its own keys have their own sentences.
func presence(more Direction, added, removed string) describer {
	return func(c change) []Effect {
		switch {
		case c.before == nil:
			return []Effect{{Direction: more, Sentence: c.say(added, ""), After: listed(c.after)}}
		case c.after == nil:
			return []Effect{{Direction: more.opposite(), Sentence: c.say(removed, ""), Before: listed(c.before)}}
		}
		return nil
	}
}

// publicKeys is a set of JWKs, of which one more is looser.
func publicKeys(added, removed string) describer {
	names := func(keys []policy.PublicKey) (names []string) {
		for _, key := range keys {
			names = append(names, quote(cmp.Or(key.Kid, key.X, key.N)))
		}
		return names
	}
	return func(c change) []Effect {
		before, after := values[[]policy.PublicKey](c)
		return c.setEffects(Looser, added, removed, names(before), names(without(after, before)), names(without(before, after)))
	}
}

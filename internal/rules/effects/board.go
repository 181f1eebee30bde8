package effects

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

func members(c change) (effects []Effect) {
	add := func(direction Direction, format string, values ...any) {
		effects = append(effects, Effect{Direction: direction, Sentence: fmt.Sprintf(format, values...)})
	}
	for _, after := range c.to.Board.Members {
		before, seated := c.from.Member(after.Name)
		gained, lost := without(authority.Fingerprints(after), authority.Fingerprints(before)), without(authority.Fingerprints(before), authority.Fingerprints(after))
		switch {
		case !seated:
			add(Looser, "%s joins the board, and can sign with the key %s.", after.Name, series(gained))
		case len(gained) > 0:
			add(Looser, "%s can also sign with the key %s.", after.Name, series(gained))
		case len(lost) == 0 && !slices.Equal(before.Passkeys, after.Passkeys):
			add(Unjudged, "The details of a passkey of %s change, such as the site at which it works.", after.Name)
		}
		if len(lost) > 0 {
			add(Stricter, "%s can no longer sign with the key %s.", after.Name, series(lost))
		}
	}
	for _, before := range c.from.Board.Members {
		if _, stays := c.to.Member(before.Name); !stays {
			add(Looser, "%s leaves the board, and can no longer vote, object or pause.", before.Name)
		}
	}
	for class := 1; class <= policy.MaxClass && len(c.from.Board.Members) > 0; class++ {
		if thresholds(c.from)[class-1] == thresholds(c.to)[class-1] && c.from.Quorum(class) != c.to.Quorum(class) {
			effects = append(effects, quorumEffect(c, class, c.to.Quorum(class) < c.from.Quorum(class)))
		}
	}
	return effects
}

func thresholds(p *policy.Policy) [policy.MaxClass]policy.Threshold {
	q := p.Board.Quorum
	return [...]policy.Threshold{q.Class1, q.Class2, q.Class3, q.Class4}
}

// boardGrowth is how many more members a threshold is tried with, since "1" and "majority" differ only on a larger board.
const boardGrowth = 20

// quorumOf is Policy.Quorum for a board of any size.
func quorumOf(p *policy.Policy, class, members int) (signatures int) {
	all := thresholds(p)
	for _, threshold := range all[:class] {
		signatures = max(signatures, 1, threshold.Of(members))
	}
	return signatures
}

func quorum(c change) []Effect {
	class, _ := strconv.Atoi(c.names[0]) // the keys are the classes
	now, size := cmp.Compare(c.to.Quorum(class), c.from.Quorum(class)), max(1, len(c.to.Board.Members))
	var fewer, more bool
	for members := size; members <= size+boardGrowth; members++ {
		before, after := quorumOf(c.from, class, members), quorumOf(c.to, class, members)
		fewer, more = fewer || after < before, more || after > before
	}
	effect := quorumEffect(c, class, now < 0 || fewer)
	switch {
	case now >= 0 && fewer:
		effect.Sentence += " On a larger board it would need fewer than it does today."
	case now == 0 && !more:
		effect.Direction = Neutral
	}
	return []Effect{effect}
}

func quorumEffect(c change, class int, lower bool) Effect {
	describe := func(p *policy.Policy) string {
		text := fmt.Sprintf("%s from a board of %d", counted(int64(p.Quorum(class)), "signature"), len(p.Board.Members))
		if threshold := thresholds(p)[class-1]; slices.Contains([]policy.Threshold{policy.Majority, policy.TwoThirds, policy.Unanimous}, threshold) {
			text += " (" + string(threshold) + ")"
		}
		return text
	}
	subject := [...]string{"A co-signed payment or hire (Class 1)", "A Class 2 action", "A Class 3 action", "A change to the policy or the board (Class 4)"}[class-1]
	effect := Effect{Direction: Stricter, Sentence: subject + " needs " + describe(c.to) + ".", Before: describe(c.from)}
	if lower {
		effect.Direction = Looser
	}
	return effect
}

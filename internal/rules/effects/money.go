package effects

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// paymentLimits has a sentence for each ceiling. A currency with no limits has ceilings of nothing.
func paymentLimits(c change) (effects []Effect) {
	before, after := values[policy.Ceilings](c)
	currency := c.names[0]
	for class := range after {
		direction := Looser
		switch after[class].Cmp(before[class]) {
		case 0:
			continue
		case -1:
			direction = Stricter
		}
		// What a lower class already allows needs no sentence of its own.
		if class > 0 && after[class].Cmp(after[class-1]) == 0 && before[class].Cmp(before[class-1]) == 0 {
			continue
		}
		signatures := "no signature"
		if class > 0 {
			signatures = counted(int64(c.to.Quorum(class)), "signature")
		}
		sentence := fmt.Sprintf("%s may pay %s a day with %s", capital(seatsThatMay(c.to, "payment_intent_execute")), figure(after[class])+" "+currency, signatures)
		if class > 0 {
			sentence += fmt.Sprintf(" (Class %d)", class)
		}
		sentence += "."
		if hirers := seatsThatMay(c.to, "gateway_delegate"); hirers != noSeat {
			sentence += " " + capital(hirers) + " may hire for as much."
		}
		effects = append(effects, Effect{Direction: direction, Sentence: sentence, Before: figure(before[class]) + " " + currency})
	}
	return effects
}

const noSeat = "no seat"

func seatsThatMay(p *policy.Policy, tool string) string {
	seats := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Seats)), func(seat string) bool { return !p.Permits(seat, tool) })
	if len(seats) == 0 {
		return noSeat
	}
	return series(seats)
}

func figure(sum money.Amount) string {
	return printable.GroupDigits(strings.TrimSuffix(sum.String(), ".00"))
}

package policy

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Quotas bounds what a seat does, together with its sub-agents. In a seat's entry, zero leaves the company's value.
type Quotas struct {
	CallsPerSecond Rate  `json:"calls_per_second,omitzero"`
	OpenProposals  Count `json:"open_proposals,omitzero"`
	OpenItems      Count `json:"open_items,omitzero"`
	BytesPerDay    Bytes `json:"bytes_per_day,omitzero"`
}

// RuleQuotas bounds each seat's calls of the tools under one rule.
type RuleQuotas struct {
	CallsPerSecond Rate `json:"calls_per_second,omitzero"`
}

// QuotasOf returns the quotas that hold for a seat.
func (p *Policy) QuotasOf(seat string) Quotas {
	own, all := p.Seats[seat].Quotas, p.Quotas
	return Quotas{
		CallsPerSecond: cmp.Or(own.CallsPerSecond, all.CallsPerSecond), OpenProposals: cmp.Or(own.OpenProposals, all.OpenProposals),
		OpenItems: cmp.Or(own.OpenItems, all.OpenItems), BytesPerDay: cmp.Or(own.BytesPerDay, all.BytesPerDay),
	}
}

// RuleRate returns the name of a tool's rule and the rate that it sets, which is zero if it sets none.
func (p *Policy) RuleRate(tool string) (name string, rate Rate) {
	found := p.ruleFor(tool)
	return found.name, found.Quotas.CallsPerSecond
}

// Rate is a number of calls a second. It may be a fraction.
type Rate float64

var errRate = errors.New("must be a number of calls a second, from 0.00001 to 1000000000")

func (r Rate) String() string { return strconv.FormatFloat(float64(r), 'f', -1, 64) }

// UnmarshalJSON reads a rate.
func (r *Rate) UnmarshalJSON(value []byte) error {
	rate, err := strconv.ParseFloat(scalarText(value), 64)
	if err != nil || math.IsNaN(rate) || rate < 1e-5 || rate > 1e9 {
		return errRate
	}
	*r = Rate(rate)
	return nil
}

// Count is a number of things, from 1 up.
type Count int

var errCount = errors.New("must be a whole number from 1 to 2147483647")

// UnmarshalJSON reads a count.
func (c *Count) UnmarshalJSON(value []byte) error {
	count, err := strconv.ParseInt(scalarText(value), 10, 32)
	if err != nil || count < 1 {
		return errCount
	}
	*c = Count(count)
	return nil
}

// Bytes is an amount of data, written as a number of bytes or as "500MB" or "2 GiB".
type Bytes int64

var (
	errBytes     = errors.New(`must be an amount of data such as "500MB" or "1GB", from 1KB to 1000TB`)
	bytesPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(I?))?B?$`)
)

const unitLetters = "KMGT"

// String uses the largest unit that needs no fraction.
func (b Bytes) String() string {
	unit := ""
	for i := 0; i < len(unitLetters) && b != 0 && b%1000 == 0; i++ {
		b, unit = b/1000, unitLetters[i:i+1]
	}
	return strconv.FormatInt(int64(b), 10) + unit + "B"
}

// MarshalText writes the one spelling that String gives.
func (b Bytes) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalJSON reads an amount of data.
func (b *Bytes) UnmarshalJSON(value []byte) error {
	match := bytesPattern.FindStringSubmatch(strings.ToUpper(scalarText(value)))
	if match == nil {
		return errBytes
	}
	amount, _ := strconv.ParseFloat(match[1], 64)
	base := 1000.0
	if match[3] != "" {
		base = 1024
	}
	if match[2] != "" {
		amount *= math.Pow(base, float64(strings.Index(unitLetters, match[2])+1))
	}
	if amount < 1e3 || amount > 1e15 {
		return errBytes
	}
	*b = Bytes(math.Round(amount))
	return nil
}

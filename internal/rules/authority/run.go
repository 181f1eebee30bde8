package authority

import (
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/rules/money"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// RunStart says that a seat's runner took an attempt at the run that the record is about.
type RunStart struct {
	Attempt int    `json:"attempt"`
	Routine string `json:"routine,omitzero"`
	// ExpiresAt is when the attempt's token ends at the latest.
	ExpiresAt time.Time `json:"expires_at"`
}

// Kind implements Evidence.
func (RunStart) Kind() string { return "run_start" }

// RunEnd says how an attempt ended. If bylaw ended it, its runner's cost follows in a second one.
type RunEnd struct {
	Seat    string `json:"seat"`
	Attempt int    `json:"attempt"`
	Outcome string `json:"outcome"`
	// State is the run's, afterwards.
	State    string `json:"state"`
	ExitCode int    `json:"exit_code,omitzero"`
	RunCost
}

// Kind implements Evidence.
func (RunEnd) Kind() string { return "run_end" }

// RunCost is what commands reported. bylaw cannot check it.
type RunCost struct {
	USD    money.Amount `json:"cost_usd"`
	Tokens int64        `json:"tokens"`
}

// Plus returns the sum of two costs.
func (c RunCost) Plus(more RunCost) RunCost {
	return RunCost{c.USD.Add(more.USD), c.Tokens + more.Tokens}
}

// RunDay is what one seat's runs have used on a day of the company's.
type RunDay struct {
	Day      string `json:"day"`
	Attempts int    `json:"attempts"`
	RunCost
}

// At returns the use on the day of that time, which is none if the day is another.
func (d RunDay) At(now time.Time, p *policy.Policy) RunDay {
	if day := now.In(p.Location()).Format(time.DateOnly); day != d.Day {
		return RunDay{Day: day}
	}
	return d
}

// LimitReached names the limit that allows no more attempts that day, or returns "".
func (d RunDay) LimitReached(limits policy.Runs) string {
	switch {
	case d.Attempts >= limits.PerDay:
		return fmt.Sprintf("its limit of %d runs a day", limits.PerDay)
	case d.USD.Cmp(limits.CostPerDay) >= 0:
		return fmt.Sprintf("its limit of %s USD a day", limits.CostPerDay)
	case d.Tokens >= int64(limits.TokensPerDay):
		return fmt.Sprintf("its limit of %d tokens a day", limits.TokensPerDay)
	}
	return ""
}

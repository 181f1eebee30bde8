package policy

import (
	"cmp"
	"time"

	"github.com/bylaw/bylaw/internal/rules/money"
)

// Runs bounds the runs of each seat.
type Runs struct {
	// Timeout is how long one attempt may take.
	Timeout  Duration `json:"timeout"`
	Attempts int      `json:"attempts"`
	// PerDay counts attempts. CostPerDay, in US dollars, and TokensPerDay go by what commands report.
	PerDay       int          `json:"per_day"`
	CostPerDay   money.Amount `json:"cost_per_day"`
	TokensPerDay int          `json:"tokens_per_day"`
}

// SeatRuns is what one seat has in place of the values in Runs.
type SeatRuns struct {
	Timeout      *Duration     `json:"timeout,omitzero"`
	Attempts     *int          `json:"attempts,omitzero"`
	PerDay       *int          `json:"per_day,omitzero"`
	CostPerDay   *money.Amount `json:"cost_per_day,omitzero"`
	TokensPerDay *int          `json:"tokens_per_day,omitzero"`
}

// RunsOf returns the bounds of one seat's runs.
func (p *Policy) RunsOf(seat string) Runs {
	own, all := p.Seats[seat].Runs, p.Runs
	return Runs{
		Timeout: *cmp.Or(own.Timeout, &all.Timeout), Attempts: *cmp.Or(own.Attempts, &all.Attempts),
		PerDay: *cmp.Or(own.PerDay, &all.PerDay), CostPerDay: *cmp.Or(own.CostPerDay, &all.CostPerDay),
		TokensPerDay: *cmp.Or(own.TokensPerDay, &all.TokensPerDay),
	}
}

func (c *checker) runs() {
	c.runBounds(at("runs"), c.Runs)
	for _, seat := range sortedKeys(c.Seats) {
		if c.Seats[seat].Runs != (SeatRuns{}) {
			c.runBounds(at("seats", seat, "runs"), c.RunsOf(seat))
		}
	}
}

func (c *checker) runBounds(path place, runs Runs) {
	c.require(runs.Timeout.Std() >= time.Second && runs.Timeout.Std() <= 24*time.Hour, path.at("timeout"), "must be from 1s to 24h")
	c.require(runs.Attempts >= 1 && runs.Attempts <= 10, path.at("attempts"), "must be from 1 to 10")
	c.require(runs.PerDay >= 0, path.at("per_day"), "must not be negative; 0 starts no run")
	c.require(runs.CostPerDay.Sign() > 0, path.at("cost_per_day"), "must be given, and be more than 0")
	c.require(runs.TokensPerDay > 0, path.at("tokens_per_day"), "must be given, and be more than 0")
}

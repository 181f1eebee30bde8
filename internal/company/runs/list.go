package runs

import (
	"maps"
	"slices"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Overview is a page of runs, newest first, and where each seat stands today.
type Overview struct {
	store.Page[Run]
	Seats []SeatDay `json:"seats"`
}

// SeatDay is what a seat has used today, and may.
type SeatDay struct {
	Seat   string           `json:"seat"`
	Used   authority.RunDay `json:"used"`
	Limits policy.Runs      `json:"limits"`
	// LimitReached names the limit that stops the seat, if one does.
	LimitReached string `json:"limit_reached,omitzero"`
	// Failing is set from a run that failed until one completes.
	Failing bool     `json:"failing,omitzero"`
	Due     []string `json:"due,omitempty"`
}

// List returns the runs that the query picks, whose Owner is a seat.
func List(c *govern.Call, query store.Query) (overview Overview, err error) {
	for _, state := range query.States {
		if !slices.Contains(Runs.AllStates(), state) {
			return overview, govern.Refuse(govern.Invalid, "a run has no state %.32q, only %v", state, Runs.AllStates())
		}
	}
	if overview.Page, err = Runs.List(c.Tx, query); err != nil {
		return overview, err
	}
	if query.Owner != "" && len(overview.Items) == 0 && !c.Policy.HasSeat(query.Owner) {
		return overview, govern.Refuse(govern.NotFound, "the policy has no seat %.64q", query.Owner)
	}
	overview.Seats, err = Today(c)
	return overview, err
}

// Today lists the seats that have had a runner.
func Today(c *govern.Call) (days []SeatDay, err error) {
	for _, name := range slices.Sorted(maps.Keys(c.Policy.Seats)) {
		seat, err := findSeat(c.Tx, name)
		if err != nil {
			return nil, err
		}
		if seat != nil {
			used, limits := seat.Used.At(c.Now, c.Policy), c.Policy.RunsOf(name)
			days = append(days, SeatDay{name, used, limits, used.LimitReached(limits), seat.Failing, seat.Due})
		}
	}
	return days, nil
}

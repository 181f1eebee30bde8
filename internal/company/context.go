package company

import (
	"maps"
	"slices"
	"time"

	"github.com/bylaw/bylaw/internal/args"
	"github.com/bylaw/bylaw/internal/govern"
)

type seatContext struct {
	Seat    string    `json:"seat"`
	Role    string    `json:"role,omitzero"`
	Charter string    `json:"charter"`
	Seats   []string  `json:"seats"`
	VTO     args.Free `json:"vto"`
	Paused  bool      `json:"paused"`
	Now     time.Time `json:"now"`
}

var getContext = govern.Define(govern.Spec{
	Name: "get_context", Read: true,
	Description: "Call this first. It gives your seat, the charter, the V/TO and whether the company is paused.",
}, func(c *govern.Call, none govern.NoInput) (*seatContext, error) {
	vto, err := currentVTO(c, none)
	if err != nil {
		return nil, err
	}
	return &seatContext{
		Seat: c.Caller.Name, Role: c.Policy.Seats[c.Caller.Name].Description, Charter: c.Policy.Charter,
		Seats: slices.Sorted(maps.Keys(c.Policy.Seats)), VTO: vto.VTO, Paused: c.Company.Paused, Now: c.Now,
	}, nil
})

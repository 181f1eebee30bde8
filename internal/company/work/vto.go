package work

import (
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func init() { register(vtoGet, vtoUpdate) }

// VTO is the Vision/Traction Organizer: the company's vision and plan.
type VTO struct {
	ID string `json:"id"`
	// Version counts the updates; 0 means that there has been none.
	Version   int       `json:"version"`
	VTO       args.Free `json:"vto"`
	UpdatedBy string    `json:"updated_by,omitzero"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
}

// Plans holds the one VTO.
var Plans = store.Table[VTO]{
	Kind: "vto", Unlisted: true,
	Index: func(v *VTO) store.Meta { return store.Meta{ID: v.ID} },
}

func CurrentVTO(c *govern.Call, _ govern.NoInput) (*VTO, error) {
	vto, err := Plans.Find(c.Tx, Plans.NamedID())
	if vto == nil && err == nil {
		vto = &VTO{ID: Plans.NamedID()}
	}
	return vto, err
}

var vtoGet = govern.Define(govern.Spec{
	Name: "vto_get", Read: true, Description: "Get the V/TO: the company's vision and plan.",
}, CurrentVTO)

type vtoUpdateInput struct {
	VTO args.Free `json:"vto" max:"65536" doc:"The whole V/TO, such as core_values, core_focus, ten_year_target and one_year_plan."`
}

var vtoUpdate = govern.Define(govern.Spec{
	Name: "vto_update", MembersMayPropose: true, Overwrites: true, Replaces: true,
	Explain:     govern.Means("plan", "Replace the company’s vision and plan", "", "Every agent reads the new plan as its direction."),
	Description: "Replace the V/TO, the company's vision and plan. It needs the board: the refusal holds a draft for proposal_create.",
}, func(c *govern.Call, in vtoUpdateInput) (*VTO, error) {
	vto, err := CurrentVTO(c, govern.NoInput{})
	if err != nil {
		return nil, err
	}
	vto.Version, vto.VTO, vto.UpdatedBy, vto.UpdatedAt = vto.Version+1, in.VTO, c.Caller().String(), c.Now
	c.About(vto.ID)
	return vto, Plans.Put(c.Tx, vto)
})

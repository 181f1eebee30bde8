package upstream

import (
	"context"
	"time"

	"github.com/bylaw/bylaw/internal/authority"
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/notice"
	"github.com/bylaw/bylaw/internal/store"
)

// ChangedRoute is where the bridge lists the tools that Changed returns.
const ChangedRoute = "/tools/changed"

var gatewayAgent = authority.System("gateway")

// Pin is the definition of an upstream tool that agents may use.
type Pin struct {
	ID string `json:"id"`
	// Tool is the name that agents use.
	Tool   string  `json:"tool"`
	Pinned Version `json:"pinned"`
	// Changed is set while the server offers another definition, which withholds the tool.
	Changed *Version `json:"changed,omitzero"`
}

// Version is one definition of a tool. Its text is the server's, so show it as text.
type Version struct {
	Digest     string     `json:"digest"`
	Definition Definition `json:"definition"`
	SeenAt     time.Time  `json:"seen_at"`
}

var pins = store.Table[Pin]{
	Kind: "upstream_tool", Governing: true, States: []string{authority.ToolPinned, authority.ToolChanged},
	Index: func(p *Pin) store.Meta {
		if p.Changed != nil {
			return store.Meta{ID: p.ID, State: authority.ToolChanged}
		}
		return store.Meta{ID: p.ID, State: authority.ToolPinned}
	},
}

// Changed returns the tools that are withheld until a member accepts their change.
func Changed(c *govern.Call) ([]*Pin, error) {
	return pins.All(c.Tx, store.Query{States: store.Only(authority.ToolChanged), OldestFirst: true})
}

// AcceptInput is the body of a request to accept a tool's change.
type AcceptInput struct {
	// Digest is that of the changed definition which the member saw.
	Digest string `json:"digest" max:"64"`
}

// AcceptOrder pins a tool's changed definition. Its id is the tool's name.
var AcceptOrder = board.DefineOrder(authority.ActionAcceptTool, "/tools/{id}/accept", func(c *govern.Call, tool string, in AcceptInput) (*Pin, error) {
	pin, err := pins.Find(c.Tx, pins.NamedID(tool))
	switch {
	case err != nil:
		return nil, err
	case pin == nil:
		return nil, govern.Refuse(govern.NotFound, "no upstream tool is named %.64q", tool)
	case pin.Changed == nil:
		return nil, govern.Refuse(govern.Conflict, "%s has no change that waits to be accepted", tool)
	case pin.Changed.Digest != in.Digest:
		return nil, govern.Refuse(govern.Conflict, "%s has changed again since it was shown", tool).WithHint("Review it afresh.")
	}
	pin.Pinned, pin.Changed = *pin.Changed, nil
	c.About(pin.ID)
	c.Prove(authority.ToolDefinition{Tool: tool, Digest: in.Digest, Event: authority.ToolAccepted})
	return pin, pins.Put(c.Tx, pin)
})

// comparePins pins the tools that are new, and records those that have changed.
// before is what this process saw last: only news alters a recorded change, so
// replicas that see different versions do not keep undoing each other.
func comparePins(ctx context.Context, engine *govern.Engine, offers []*offer, before map[string]string) error {
	ids := make([]string, len(offers))
	for i, o := range offers {
		ids[i] = pins.NamedID(o.name)
	}
	return engine.Do(ctx, gatewayAgent, "upstream_tools_listed", func(c *govern.Call) error {
		if err := c.Prefetch(ids...); err != nil {
			return err
		}
		for i, o := range offers {
			if err := comparePin(c, ids[i], o, before[o.name] != o.digest); err != nil {
				return err
			}
		}
		return nil
	}).Err()
}

func comparePin(c *govern.Call, id string, o *offer, news bool) error {
	pin, err := pins.Find(c.Tx, id)
	if err != nil {
		return err
	}
	seen := Version{Digest: o.digest, Definition: o.Definition, SeenAt: c.Now}
	switch {
	case pin == nil:
		return recordPin(c, &Pin{ID: id, Tool: o.name, Pinned: seen}, "upstream_tool_pinned", authority.ToolPinned, o.digest)
	case pin.Changed != nil && (!news || pin.Changed.Digest == o.digest), pin.Changed == nil && pin.Pinned.Digest == o.digest:
		return nil
	case pin.Pinned.Digest == o.digest:
		pin.Changed = nil
		return recordPin(c, pin, "upstream_tool_restored", authority.ToolRestored, o.digest)
	case pin.Changed == nil:
		text := "The upstream tool " + o.name + " has changed, and is withheld until a member accepts the change."
		if err := notice.Post(c, notice.Notice{Kind: notice.ToolChanged, Text: text, ItemID: id}); err != nil {
			return err
		}
	}
	pin.Changed = &seen
	return recordPin(c, pin, "upstream_tool_drift", authority.ToolChanged, o.digest)
}

func recordPin(c *govern.Call, pin *Pin, name, event, digest string) error {
	record, err := c.Append(gatewayAgent, name, authority.ToolDefinition{Tool: pin.Tool, Digest: digest, Event: event})
	if err != nil {
		return err
	}
	record.ActionDetail.ItemID = pin.ID
	return pins.Put(c.Tx, pin)
}

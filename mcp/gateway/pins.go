package gateway

import (
	"time"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// ChangedRoute is where the bridge lists the tools that Changed returns.
const ChangedRoute = "/tools/changed"

var gatewayAgent = authority.System("gateway")

// Pin is the version of an upstream tool that agents may use.
type Pin struct {
	ID string `json:"id"`
	// Tool is the name that agents use.
	Tool string `json:"tool"`
	// Pinned is zero until a tool that appeared after its server's first listing is accepted.
	Pinned Version `json:"pinned,omitzero"`
	// Changed is set while the server offers another version, which withholds the tool.
	Changed *Version `json:"changed,omitzero"`
	// Inherited is the digest of the server that a pin which named none was bound to.
	// Proposals that name no server may run on that one.
	Inherited string `json:"inherited,omitzero"`
}

// IsNew reports whether no version of the tool was ever accepted.
func (p *Pin) IsNew() bool { return p.Pinned.Digest == "" }

// News describes the change as a phrase that follows the tool's name, such as "is new".
func (p *Pin) News() string {
	switch {
	case p.IsNew():
		return "is new"
	case p.Changed != nil && p.Changed.serverDigest() != p.Pinned.serverDigest():
		return "is on another server"
	}
	return "has changed"
}

// Version is one definition of a tool, on one server. Its text is the server's, so show it as text.
type Version struct {
	// Digest is the Sum of the version's Digests.
	Digest     string     `json:"digest"`
	Definition Definition `json:"definition"`
	// Server is nil in a pin that has yet to be bound to one.
	Server *Identity `json:"server,omitzero"`
	SeenAt time.Time `json:"seen_at"`
}

func (v *Version) serverDigest() string {
	if v.Server == nil {
		return ""
	}
	return v.Server.Digest
}

// Digests returns those of the version's definition, as it stands, and of its server.
func (v *Version) Digests() (authority.ToolVersion, error) {
	definition, err := v.Definition.Digest()
	return authority.ToolVersion{Definition: definition, Server: v.serverDigest()}, err
}

func (v *Version) evidence(tool, event string) (authority.ToolDefinition, error) {
	evidence := authority.ToolDefinition{Tool: tool, Digest: v.Digest, Event: event}
	if v.Server == nil {
		return evidence, nil
	}
	var err error
	evidence.ToolVersion, err = v.Digests()
	return evidence, err
}

// Pins is every upstream tool that was ever listed.
var Pins = store.Table[Pin]{
	Kind: "upstream_tool", Governing: true, States: []string{authority.ToolPinned, authority.ToolChanged},
	Index: func(p *Pin) store.Meta {
		if p.Changed != nil {
			return store.Meta{ID: p.ID, State: authority.ToolChanged}
		}
		return store.Meta{ID: p.ID, State: authority.ToolPinned}
	},
}

// Changed returns the tools that are withheld until a member accepts them: the new and the changed.
func Changed(c *govern.Call) ([]*Pin, error) {
	return Pins.All(c.Tx, store.Query{States: store.In(authority.ToolChanged), OldestFirst: true})
}

// AcceptInput is the body of a request to accept a tool's change.
type AcceptInput struct {
	// Digest is that of the changed definition which the member saw.
	Digest string `json:"digest" max:"64"`
}

// AcceptOrder pins a tool's changed definition. Its id is the tool's name.
var AcceptOrder = board.DefineOrder(authority.ActionAcceptTool, "/tools/{id}/accept", func(c *govern.Call, tool string, in AcceptInput) (*Pin, error) {
	pin, err := Pins.Find(c.Tx, Pins.NamedID(tool))
	switch {
	case err != nil:
		return nil, err
	case pin == nil:
		return nil, govern.Refuse(govern.NotFound, "no upstream tool is named %.64q", tool)
	case pin.Changed == nil:
		return nil, govern.Refuse(govern.Conflict, "%s has no change that waits to be accepted", tool)
	}
	evidence, err := pin.Changed.evidence(tool, authority.ToolAccepted)
	if err != nil {
		return nil, err
	}
	if !evidence.IsAcceptedBy(in.Digest, pin.Pinned.serverDigest()) {
		return nil, govern.Refuse(govern.Conflict, "%s has changed again since it was shown", tool).WithHint("Review it afresh, with an up-to-date bylaw.")
	}
	pin.Pinned, pin.Changed = *pin.Changed, nil
	c.About(pin.ID)
	c.Prove(evidence)
	return pin, Pins.Put(c.Tx, pin)
})

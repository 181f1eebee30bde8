package authority

import (
	"strings"

	"github.com/bylaw/bylaw/internal/rules/canon"
)

// ActionAcceptTool is a member's request to accept an upstream tool that is new or has changed.
const ActionAcceptTool = "accept-tool"

// What can happen to an upstream tool's definition.
const (
	// ToolPinned is for the tools of a server's first listing, and ToolAppeared for any later one.
	ToolPinned   = "pinned"
	ToolAppeared = "appeared"
	ToolChanged  = "changed"
	ToolRestored = "restored"
	ToolAccepted = "accepted"
	// ToolBound gives a pin that names no server the one that is configured.
	ToolBound = "bound"
)

// ToolDefinition says which definition of an upstream tool was seen or accepted.
type ToolDefinition struct {
	Tool string `json:"tool"`
	// Digest is that of the ToolVersion, or of the definition alone where there is none.
	Digest string `json:"digest"`
	Event  string `json:"event"`
	ToolVersion
}

// Kind implements Evidence.
func (ToolDefinition) Kind() string { return "tool_definition" }

// IsAcceptedBy reports whether a member who signs this digest accepts the version.
// That of the definition alone is enough while the server stays the pinned one.
func (d ToolDefinition) IsAcceptedBy(signed, pinnedServer string) bool {
	return signed == d.Digest || d.Server != "" && d.Server == pinnedServer && signed == d.Definition
}

// ToolVersion holds the digests of a tool's definition, and of what its server is.
type ToolVersion struct {
	Definition string `json:"definition,omitzero"`
	Server     string `json:"server,omitzero"`
}

// Sum returns the digest that is pinned, and that a member signs to accept the tool.
func (v ToolVersion) Sum() string {
	if v.Server == "" {
		return v.Definition
	}
	return canon.Hash([]byte(v.Definition + v.Server))
}

// BareSubject is the Subject of a proposal that was filed before pins named their server.
func (v ToolVersion) BareSubject() string { return "tool definition sha256:" + v.Definition }

// Subject is the Subject of a proposal to call the tool. place is the server's origin or program.
func (v ToolVersion) Subject(place string) string {
	return v.BareSubject() + " on the server " + place + " sha256:" + v.Server
}

// IsSubject reports whether Subject gives the text for some place.
func (v ToolVersion) IsSubject(text string) bool {
	return strings.HasPrefix(text, v.BareSubject()+" ") && strings.HasSuffix(text, " sha256:"+v.Server)
}

// ServerListed says that an upstream server's first tools are pinned. Any other needs a member's signature.
type ServerListed struct {
	Server string `json:"server"`
}

// Kind implements Evidence.
func (ServerListed) Kind() string { return "server_listed" }

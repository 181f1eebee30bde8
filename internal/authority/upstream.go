package authority

// ActionAcceptTool is a member's request to accept an upstream tool's changed definition.
const ActionAcceptTool = "accept-tool"

// What can happen to an upstream tool's definition.
const (
	ToolPinned   = "pinned"
	ToolChanged  = "changed"
	ToolRestored = "restored"
	ToolAccepted = "accepted"
)

// ToolDefinition says which definition of an upstream tool was seen or accepted.
type ToolDefinition struct {
	Tool   string `json:"tool"`
	Digest string `json:"digest"`
	Event  string `json:"event"`
}

// Kind implements Evidence.
func (ToolDefinition) Kind() string { return "tool_definition" }

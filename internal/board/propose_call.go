package board

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// ProposeCallInput is the body of a member's proposal for a tool's call.
type ProposeCallInput struct {
	Arguments args.Free `json:"arguments" max:"1000000"`
	Title     string    `json:"title,omitzero" max:"300"`
	Rationale string    `json:"rationale,omitzero"`
}

// ProposeCallOrder files a proposal for a call, such as budget_set, in a member's name. It needs votes like any other.
var ProposeCallOrder = DefineOrder(authority.ActionProposeCall, "/tools/{id}/propose", func(c *govern.Call, name string, in ProposeCallInput) (*View, error) {
	if tool := c.Catalogue().Lookup(name); tool == nil || !tool.MembersMayPropose {
		var open []string
		for _, tool := range c.PermittedTools() {
			open = append(open, tool.Name)
		}
		return nil, govern.Refuse(govern.Forbidden, "a member cannot propose %.64q", name).
			WithHint("A member can propose %s. For anything else, instruct a seat with `bylaw board tell`.", strings.Join(open, ", "))
	}
	filing := CreateInput{Tool: name, Arguments: in.Arguments, Rationale: in.Rationale}
	filing.Title = cmp.Or(in.Title, fmt.Sprintf("%s asks to run %s", c.Caller().Name, name))
	return create(c, filing)
})

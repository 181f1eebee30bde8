package govern

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

// StandingSpec says how members may allow later calls of a tool.
type StandingSpec struct {
	// NeedsCondition marks a tool that can do too much to be allowed with any arguments.
	NeedsCondition bool
	// Offer returns conditions that cover calls like one with these arguments and signed
	// context, narrowest first. Without it, members are offered its folder and its names.
	Offer func(arguments, context jsontext.Value) []Choice
}

// Choice is a condition that members are offered.
type Choice struct {
	// When is CEL over facts, which has the arguments and what Examine adds. Quote values with policy.Literal.
	When string `json:"when,omitzero"`
	// Words follows "calls", as in "whose path is in the folder …".
	Words Sentence `json:"words"`
}

// InScope reports whether the classed call meets a standing approval's condition, and returns the facts
// that show it. It does not if they are too large to keep, as the use could not then be verified.
func (c *Call) InScope(scope *policy.Scope) (*policy.ScopeFacts, bool) {
	read := readLink
	if !c.Tool.Local {
		read = nil
	}
	facts, err := c.Policy.ScopeFacts(scope, c.Name, c.Arguments, c.Facts, read)
	if err != nil || !scope.Contains(facts) {
		return nil, false
	}
	all := c.Facts
	all.Scope = facts
	text, err := json.Marshal(all)
	return facts, err == nil && len(text) <= policy.MaxFactsSize
}

// RunUnder takes a classed call to its end under a standing approval. It is for Approvals.Hold.
func (c *Call) RunUnder(standingID string, facts *policy.ScopeFacts) error {
	if facts != nil {
		c.Facts.Scope = facts
		if err := c.recordFacts(); err != nil {
			return err
		}
	}
	c.standingID, c.Reason = standingID, "a standing approval covers it"
	c.About(standingID)
	return c.mutate()
}

// FirstAttempt reports whether no guard of the call has failed yet, so that it may assume what is usual.
func (c *Call) FirstAttempt() bool { return c.attempt == 0 }

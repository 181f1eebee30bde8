package policy

import (
	"slices"
	"time"
)

// Caller is who calls and when, which conditions read as seat, who and now.
type Caller struct {
	// Seat is empty for a member.
	Seat string `json:"seat"`
	// Who is the name of the credential behind the call. It is empty for a bare token.
	Who string    `json:"who"`
	Now time.Time `json:"now"`
}

// ReadsCaller reports whether the conditions of a tool's rule need Facts.Caller.
func (p *Policy) ReadsCaller(tool string) bool {
	rule := p.ruleFor(tool)
	return rule.reads("seat") || rule.reads("who") || rule.reads("now")
}

func (r *rule) reads(variable string) bool {
	for i := range r.conditions {
		if slices.Contains(r.conditions[i].variables, variable) {
			return true
		}
	}
	return false
}

func (c *Caller) variable(name string) (any, bool) {
	switch {
	case c == nil:
	case name == "seat":
		return c.Seat, true
	case name == "who":
		return c.Who, true
	case name == "now":
		return c.Now, true
	}
	return nil, false
}

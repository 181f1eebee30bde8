package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Catalogue has the arguments of each tool that is known: bylaw's own, and those of
// the servers that have listed theirs. Rules for any other server cannot be checked.
type Catalogue map[string]*Shape

// Slip is a name in a rule that the tools lack, so that the rule misses calls that it was meant for.
type Slip struct {
	Rule string `json:"rule"`
	// Fact is empty if the slip is the rule's own name.
	Fact string `json:"fact,omitzero"`
}

// CheckNames refuses a change whose rules name a tool or an argument that does not
// exist. It is for a change that is being written, not for one that has been signed.
func (p *Policy) CheckNames(next *Policy, known Catalogue) error {
	return firstNewFault(p, next, func(p *Policy) (faults []*Error) {
		for _, found := range p.findSlips(known) {
			faults = append(faults, found.fault)
		}
		return faults
	})
}

// Slips returns, by tool, the slips that its calls may be escaping by. A policy
// has them if it is older than the check, or than the server.
func (p *Policy) Slips(known Catalogue) map[string][]Slip {
	byTool := map[string][]Slip{}
	for _, found := range p.findSlips(known) {
		for _, tool := range found.escaping {
			if !slices.Contains(byTool[tool], found.Slip) {
				byTool[tool] = append(byTool[tool], found.Slip)
			}
		}
	}
	return byTool
}

// MaySlip is false for a tool that no slip can concern, which spares looking for them.
func (p *Policy) MaySlip(tool string) bool {
	own := p.rules[tool]
	return own == nil || len(own.conditions) > 0
}

// classifySlip gives a call the highest class that the rule could have given it.
func (p *Policy) classifySlip(verdict *Verdict, slip Slip) {
	rule := p.rules[slip.Rule]
	if rule == nil || slip.Fact != "" && !slices.ContainsFunc(rule.factsNamed(), func(f namedFact) bool { return f.String() == slip.Fact }) {
		return // this policy has mended it
	}
	class := max(2, rule.Class)
	for _, condition := range rule.conditions {
		class = max(class, condition.Class)
		if condition.Refuse {
			class = MaxClass
		}
	}
	problem := "names no tool, and may be meant for this one"
	if slip.Fact != "" {
		problem = fmt.Sprintf("reads %q, which it can never see", slip.Fact)
	}
	verdict.raise(class, "the policy's rule "+slip.Rule+" "+problem)
}

type foundSlip struct {
	Slip
	fault    *Error
	escaping []string // tools
}

func (p *Policy) findSlips(known Catalogue) (slips []foundSlip) {
	tools := sortedKeys(known)
	for _, name := range sortedKeys(p.rules) {
		rule := p.rules[name]
		matched := slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return !matches(name, tool) })
		if len(matched) == 0 {
			slips = append(slips, p.checkUnmatchedRule(name, tools)...)
		}
		var shapes []*Shape
		var governed []string
		for _, tool := range matched {
			shapes = append(shapes, known[tool])
			if p.ruleFor(tool) == rule && len(rule.conditions) > 0 {
				governed = append(governed, tool)
			}
		}
		if strings.HasSuffix(name, "*") && !strings.Contains(name, separator) {
			shapes = append(shapes, &Shape{open: true}) // it covers servers that are still to come
		}
		for _, fact := range rule.factsNamed() {
			if problem := rule.problemWith(fact.path, shapes); problem != "" {
				slips = append(slips, foundSlip{Slip{name, fact.String()}, at("tools", name).at(fact.place...).errorf("%s", problem), governed})
			}
		}
	}
	return slips
}

// separator comes between a server's name and its tool's.
const separator = "__"

func matches(rule, tool string) bool {
	prefix, isPrefix := strings.CutSuffix(rule, "*")
	return rule == tool || isPrefix && strings.HasPrefix(tool, prefix)
}

// checkUnmatchedRule checks a rule that matches no known tool. That is a slip unless it is
// for a server that is not known, and is not a known one misspelt.
func (p *Policy) checkUnmatchedRule(name string, tools []string) []foundSlip {
	stem, isPrefix := strings.CutSuffix(name, "*")
	server, _, isUpstream := strings.Cut(stem, separator)
	if !isUpstream && !isPrefix {
		return nil
	}
	var servers []string
	for _, tool := range tools {
		if known, _, found := strings.Cut(tool, separator); found {
			servers = append(servers, known)
		}
	}
	meant := nearest(server, servers)
	if meant == "" || !isTypo(server, meant) {
		return nil
	}
	stem = strings.TrimPrefix(stem[len(server):], separator)
	spellings, slip := map[string]string{}, foundSlip{Rule: name}
	for _, tool := range tools {
		own, found := strings.CutPrefix(tool, meant+separator)
		if !found {
			continue
		}
		if isPrefix {
			own = own[:min(len(own), len(stem))]
		}
		spellings[own] = tool
		if p.rules[tool] == nil && p.rules[name].restricts() && (isTypo(stem, own) || strings.HasPrefix(own, stem) && server == meant) {
			slip.escaping = append(slip.escaping, tool)
		}
	}
	closest := nearest(stem, sortedKeys(spellings))
	if server != meant && !isTypo(stem, closest) {
		return nil
	}
	slip.fault = at("tools", name).errorf("no known server has such a tool; the nearest is %s", spellings[closest])
	return []foundSlip{slip}
}

// restricts reports whether a call could be let through by missing the rule.
func (r *rule) restricts() bool {
	return r.Class > 0 || len(r.conditions) > 0 || !slices.Contains(r.Seats, AllSeats)
}

// namedFact is an argument, or a member of one, that a rule names at some place.
type namedFact struct {
	path  []string
	place []any
}

func (f namedFact) String() string { return strings.Join(f.path, ".") }

func (r *rule) factsNamed() (named []namedFact) {
	for i, name := range r.Facts {
		named = append(named, namedFact{[]string{name}, []any{"facts", i}})
	}
	for i, condition := range r.conditions {
		for _, path := range condition.reads {
			// One that is listed is reported where it is listed.
			if len(path) > 1 || !slices.Contains(r.Facts, path[0]) {
				named = append(named, namedFact{path, []any{"raise", i, "when"}})
			}
		}
	}
	return named
}

// problemWith says why a fact can never be seen in calls of these shapes, or returns "".
func (r *rule) problemWith(path []string, shapes []*Shape) string {
	if !r.keeps(path) && !r.keepsPart(path) {
		name := path[0]
		if r.keepsPart(path[:1]) {
			name = strings.Join(withoutItems(path), ".")
		}
		return fmt.Sprintf("reads facts.%s, which the rule's facts do not list%s", name, suggest(name, r.Facts))
	}
	if !slices.ContainsFunc(shapes, func(shape *Shape) bool { return shape.Members[path[0]] != nil }) {
		path = append(strings.Split(path[0], "."), path[1:]...)
	}
	for depth, name := range path {
		var inner []*Shape
		var names []string
		open, closed := false, false
		for _, shape := range shapes {
			if name != anyItem && shape.Items != nil && len(shape.Members) == 0 {
				shape = shape.Items // a listed fact names a member of each item
			}
			open, closed = open || shape.open, closed || shape.closed
			names = append(names, sortedKeys(shape.Members)...)
			if found := shape.Members[name]; found != nil {
				inner = append(inner, found)
			} else if name == anyItem && shape.Items != nil {
				inner = append(inner, shape.Items)
			}
		}
		open = open || len(names) == 0 && !closed // a schema that names nothing is free-form
		switch {
		case len(inner) > 0:
			shapes = inner
		case depth == 0 && strings.Contains(name, "*"):
			return fmt.Sprintf("%q is no argument: a fact is one argument's exact name%s", name, suggest(name, names))
		case name == anyItem, open && !slices.ContainsFunc(names, func(known string) bool { return isTypo(name, known) }):
			return ""
		default:
			return fmt.Sprintf("the tool has no argument %q%s", strings.Join(path[:depth+1], "."), suggest(name, names))
		}
	}
	return ""
}

func suggest(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return fmt.Sprintf("; the nearest is %.64q", nearest(name, known))
}

// nearest returns the known name that is fewest edits away, or "" if none is known.
func nearest(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return slices.MinFunc(known, func(a, b string) int { return cmp.Or(edits(name, a)-edits(name, b), cmp.Compare(a, b)) })
}

// isTypo reports whether a name is as near to another as a slip of the hand leaves it.
func isTypo(name, known string) bool { return edits(name, known) <= min(2, len(known)/3) }

// longestCompared bounds the work of comparing two names.
const longestCompared = 128

// edits counts the letters to add, drop, change or swap to make one name the other. Case does not count.
func edits(a, b string) int {
	a, b = strings.ToLower(a[:min(len(a), longestCompared)]), strings.ToLower(b[:min(len(b), longestCompared)])
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for i := range len(a) + 1 {
		older, last, row = last, row, older
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = last[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(older[j-2], last[j], row[j-1])
			default:
				row[j] = 1 + min(last[j-1], last[j], row[j-1])
			}
		}
	}
	return row[len(b)]
}

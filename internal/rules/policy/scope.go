package policy

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"

	"github.com/bylaw/bylaw/internal/rules/links"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// everydayTools begin the names of bylaw's own tools that neither move money nor change who may do what.
var everydayTools = []string{"issue_", "todo_", "rock_", "metric_", "handoff_", "forum_", "skill_", "vto_"}

// MayStand reports whether a standing approval can ever cover a tool: an upstream's, a hook's or an everyday one.
func MayStand(tool string) bool {
	return strings.Contains(tool, "__") || slices.ContainsFunc(everydayTools, func(prefix string) bool { return strings.HasPrefix(tool, prefix) })
}

// Scope is the condition of a standing approval. A raise applies when in doubt, and a scope does not.
type Scope struct{ rule rule }

// ScopeFacts is what a Scope read of a call. It is apart from what the policy read, so that it cannot change the class.
type ScopeFacts struct {
	Arguments map[string]any    `json:"arguments,omitempty"`
	Links     map[string]string `json:"links,omitempty"`
}

// CompileScope reads a condition in CEL.
func CompileScope(when string) (*Scope, error) {
	c := compileCondition(Raise{When: when})
	if c.broken != nil {
		return nil, c.broken
	}
	var names []string
	for _, read := range c.reads {
		if len(read) == 1 {
			names = append(names, read[0])
		}
	}
	scope := &Scope{rule{Facts: slices.Compact(slices.Sorted(slices.Values(names))), conditions: []condition{c}}}
	// It is given only the facts that it names, so it would misjudge them as a whole.
	uses := slices.DeleteFunc(slices.Clone(c.variables), func(name string) bool { return name != "facts" })
	if len(uses) > len(names) || c.readsPart || len(c.lists) > 0 || scope.rule.reads("seat") || scope.rule.reads("who") || scope.rule.reads("now") {
		return nil, errors.New("it may read only named arguments, such as facts.path")
	}
	return scope, nil
}

// Names returns the facts that the scope reads.
func (s *Scope) Names() []string { return s.rule.Facts }

// ScopeFacts gathers what a scope reads of a classed call. read is nil if its paths are not on this machine.
func (p *Policy) ScopeFacts(scope *Scope, tool string, canonicalArgs []byte, classed Facts, read links.Read) (*ScopeFacts, error) {
	arguments, err := argumentFacts(&scope.rule, canonicalArgs)
	if err != nil {
		return nil, err
	}
	for _, name := range scope.Names() {
		// What the tool has worked out stands before what the caller says, unless the policy kept only a part.
		if value, found := classed.Arguments[name]; found && !p.ruleFor(tool).keepsPart([]string{name}) {
			arguments[name] = value
		}
	}
	files := &fileSystem{read: read}
	mapPaths(arguments, files.meet)
	return &ScopeFacts{Arguments: arguments, Links: files.links}, nil
}

// Contains reports whether the condition is true of the facts as they are written,
// and of every place that their paths could lead to. Its own folders are taken as
// written, so that a link in place of one does not widen it.
func (s *Scope) Contains(facts *ScopeFacts) bool {
	if facts == nil || !s.isTrue(facts.Arguments) {
		return false
	}
	files, ways := &fileSystem{links: facts.Links}, readings
	if len(facts.Links) == 0 {
		ways = readings[:1] // they differ only in how they follow links
	}
	for _, how := range ways {
		allSure, moved := true, false
		followed, _ := mapPaths(facts.Arguments, func(file string) string {
			resolved, sure := files.resolve(file, how)
			allSure = allSure && sure
			if resolved == path.Clean(file) && !strings.Contains(file, "..") {
				return file
			}
			moved = true
			return resolved
		}).(map[string]any)
		if !allSure || moved && !s.isTrue(followed) {
			return false
		}
	}
	return true
}

func (s *Scope) isTrue(facts map[string]any) bool {
	value, _, err := s.rule.conditions[0].program.Eval(activation{variables{facts: facts}, &view{files: &fileSystem{}}})
	return err == nil && value == types.True
}

// Literal quotes a text for a condition, with any invisible character spelled out.
func Literal(text string) string {
	if strings.ContainsFunc(text, printable.Hidden) {
		return strconv.QuoteToASCII(text)
	}
	return strconv.Quote(text)
}

package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// hostTools are what a hook asks about. Their actions come in parts, which conditions judge one by one.
var hostTools = []string{"host__shell", "host__read", "host__write", "host__fetch", "host__other"}

// hostFacts are kept whatever a rule lists, so that any later rule can be tried on past calls.
var hostFacts = []string{"parts", "project", "home"}

// IsHost reports whether a tool stands for an action that a client takes on its own machine.
func IsHost(tool string) bool { return slices.Contains(hostTools, tool) }

// starterConditions are compiled once, as nearly every policy has them.
var starterConditions = sync.OnceValue(func() map[Raise]condition {
	compiled := map[Raise]condition{}
	for _, tool := range hostTools {
		for _, raise := range builtIn().Tools[tool].Raise {
			if _, found := compiled[raise]; !found {
				compiled[raise] = compileCondition(raise)
			}
		}
	}
	return compiled
})

// maxReasons is how many parts a reason names.
const maxReasons = 5

// classifyParts judges each part of a hook's action, and names those that need the most.
func (p *Policy) classifyParts(verdict *Verdict, rule *rule, facts Facts) error {
	project, _ := facts.Arguments["project"].(string)
	home, _ := facts.Arguments["home"].(string)
	parts, _ := facts.Arguments["parts"].([]any)
	if project == "" {
		return errors.New("the action names no project")
	}
	given := variables{facts: facts.Arguments, caller: facts.Caller, lists: &listView{lists: p.lists, project: project, home: home}}
	class, reasons := 0, []string(nil)
	for _, part := range parts {
		given.part = completePart(part)
		raised, err := rule.judgePart(given, facts.Paths)
		if err != nil {
			return err
		}
		if raised.Class > class {
			class, reasons = raised.Class, nil
		}
		if raised.Class == class && class > 0 && !slices.Contains(reasons, raised.Reason) {
			reasons = append(reasons, raised.Reason)
		}
	}
	if more := len(reasons) - maxReasons; more > 0 {
		reasons = append(reasons[:maxReasons], fmt.Sprintf("and %d more", more))
	}
	verdict.raise(class, strings.Join(reasons, "; "))
	return nil
}

func (r *rule) judgePart(given variables, paths *Paths) (verdict Verdict, err error) {
	for i := range r.conditions {
		condition := &r.conditions[i]
		if !condition.readsPart || !condition.Refuse && condition.Class <= verdict.Class {
			continue
		}
		isTrue, err := condition.applies(given, paths.fileSystem())
		switch {
		case err != nil:
			return Verdict{}, err
		case isTrue && condition.Refuse:
			return Verdict{}, &RefusedError{partReason(given.part, condition)}
		case isTrue:
			verdict.raise(condition.Class, partReason(given.part, condition))
		}
	}
	return verdict, nil
}

// partReason quotes the part, so that an agent's text cannot pass for the policy's.
func partReason(part map[string]any, c *condition) string {
	reason := fmt.Sprintf("%q: %s", part["text"], c.Reason)
	if why, _ := part["unresolved"].(string); why != "" && strings.Contains(c.When, "part.unresolved") {
		reason += fmt.Sprintf(" (%q)", why)
	}
	return reason
}

// blankPart has every member that a condition can read of a part.
var blankPart = map[string]any{
	"text": "", "program": "", "unresolved": "", "args": []any{}, "lists": []any{}, "reads": []any{}, "writes": []any{}, "wipes": []any{},
	"uses": []any{}, "urls": []any{}, "variables": []any{}, "sets": []any{}, "changes": []any{}, "paths": []any{},
}

// completePart spares conditions a has() for each member.
func completePart(given any) map[string]any {
	part := maps.Clone(blankPart)
	members, _ := given.(map[string]any)
	maps.Copy(part, members)
	list := func(name string) []any {
		items, _ := part[name].([]any)
		return items
	}
	part["changes"] = slices.Concat(list("writes"), list("wipes"), list("uses"))
	part["paths"] = slices.Concat(list("reads"), list("changes"))
	return part
}

// listsVariable gives listed its view of the lists. No expression can spell the name.
const listsVariable = "@lists"

// listsValue carries a listView through CEL, to which it is null.
type listsValue struct {
	types.Null
	view *listView
}

func callListed(args ...ref.Val) ref.Val {
	lists, _ := args[2].(listsValue)
	name := string(args[1].(types.String))
	if lists.view == nil || lists.view.lists[name] == nil {
		return types.NewErr("this call has no list %q", name)
	}
	switch value := args[0].Value().(type) {
	case string:
		return types.Bool(lists.view.hasText(name, value))
	case map[string]any:
		program, _ := value["program"].(string)
		items, _ := value["args"].([]any)
		words := make([]string, len(items))
		for i, item := range items {
			words[i], _ = item.(string)
		}
		return types.Bool(program != "" && lists.view.hasCommand(name, program, words))
	}
	return types.NewErr("listed takes a part or a text")
}

func (c *checker) hooks() {
	for _, name := range sortedKeys(c.Hooks.Lists) {
		for _, group := range sortedKeys(c.Hooks.Lists[name]) {
			for i, text := range c.Hooks.Lists[name][group] {
				c.require(strings.Trim(text, "! ") != "", at("hooks", "lists", name, group, i), "must not be blank")
			}
		}
	}
	for _, tool := range sortedKeys(c.Tools) {
		for i, condition := range c.rules[tool].conditions {
			path := at("tools", tool, "raise", i, "when")
			c.require(condition.readsPart && IsHost(tool) || !condition.readsPart && len(condition.lists) == 0, path,
				"part is only for the rules of hooks, such as host__shell, and listed only for a condition that reads part")
			for _, name := range condition.lists {
				c.require(c.lists[name] != nil, path, "hooks.lists has no list %q%s", name, suggest(name, sortedKeys(c.lists)))
			}
			for _, name := range condition.partMembers {
				c.require(blankPart[name] != nil, path, "a part has no %q%s", name, suggest(name, sortedKeys(blankPart)))
			}
		}
	}
}

// RecordsOnly reports whether a tool's calls all pass, as in a first roll-out of hooks.
func (p *Policy) RecordsOnly(tool string) bool { return p.Hooks.RecordOnly && IsHost(tool) }

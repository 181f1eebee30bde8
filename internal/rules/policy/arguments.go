package policy

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
)

// ArgumentFacts picks out the arguments that the tool's rule names. A name with dots,
// unless an argument has that very name, picks a member of an argument, or of each item in it.
func (p *Policy) ArgumentFacts(tool string, canonicalArgs []byte) (map[string]any, error) {
	return argumentFacts(p.ruleFor(tool), canonicalArgs)
}

func argumentFacts(rule *rule, canonicalArgs []byte) (map[string]any, error) {
	if len(rule.Facts) == 0 {
		return nil, nil
	}
	var arguments map[string]jsontext.Value
	if err := json.Unmarshal(canonicalArgs, &arguments); err != nil {
		return nil, fmt.Errorf("read the arguments: %w", err)
	}
	facts, size := make(map[string]any, len(rule.Facts)), 0
	for _, name := range rule.Facts {
		paths := [][]string{{name}}
		if strings.Contains(name, ".") {
			paths = append(paths, strings.Split(name, "."))
		}
		for _, path := range paths {
			if err := checkCase(arguments, path[0]); err != nil {
				return nil, err
			}
			text, given := arguments[path[0]]
			if !given {
				continue
			}
			if len(path) == 1 {
				size += len(text)
			}
			if size > MaxFactsSize {
				return nil, fmt.Errorf("%s is too long: the arguments that the policy reads may have %d bytes in all", name, MaxFactsSize)
			}
			var value any
			if err := json.Unmarshal(text, &value); err != nil {
				return nil, fmt.Errorf("read the argument %s: %w", name, err)
			}
			if err := checkCaseAlong(value, path[1:]); err != nil {
				return nil, err
			}
			facts[path[0]] = pick(facts[path[0]], value, path[1:])
		}
	}
	for i := range rule.conditions {
		for _, path := range rule.conditions[i].reads {
			if len(path) == 1 {
				continue
			}
			if err := checkCaseAlong(facts[path[0]], withoutItems(path[1:])); err != nil {
				return nil, err
			}
		}
	}
	return facts, nil
}

// checkCase refuses a near miss of a name, as a server that ignores case would act on a value that no rule saw.
func checkCase[V any](members map[string]V, name string) error {
	for given := range members {
		if given != name && strings.EqualFold(given, name) {
			return fmt.Errorf("the argument %q differs only in case from %q, which the policy reads", given, name)
		}
	}
	return nil
}

func checkCaseAlong(value any, path []string) error {
	if len(path) == 0 {
		return nil
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if err := checkCaseAlong(item, path); err != nil {
				return err
			}
		}
	case map[string]any:
		if err := checkCase(value, path[0]); err != nil {
			return err
		}
		return checkCaseAlong(value[path[0]], path[1:])
	}
	return nil
}

// pick adds what a path leads to in a value to what was picked of that value before.
func pick(picked, value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	switch value := value.(type) {
	case []any:
		items, _ := picked.([]any)
		if items == nil {
			items = make([]any, len(value))
		}
		for i, item := range value {
			items[i] = pick(items[i], item, path)
		}
		return items
	case map[string]any:
		members, _ := picked.(map[string]any)
		if members == nil {
			members = map[string]any{}
		}
		if member, found := value[path[0]]; found {
			members[path[0]] = pick(members[path[0]], member, path[1:])
		}
		return members
	}
	return value // such as JSON in a string, on which a condition fails
}

func withoutItems(path []string) []string {
	return slices.DeleteFunc(slices.Clone(path), func(name string) bool { return name == anyItem })
}

// keeps reports whether the rule's facts have all that lies at a path.
func (r *rule) keeps(path []string) bool {
	dotted := strings.Join(withoutItems(path), ".") + "."
	return slices.ContainsFunc(r.Facts, func(fact string) bool { return strings.HasPrefix(dotted, fact+".") })
}

// keepsPart reports whether the rule's facts have a member of what lies at a path.
func (r *rule) keepsPart(path []string) bool {
	dotted := strings.Join(withoutItems(path), ".") + "."
	return slices.ContainsFunc(r.Facts, func(fact string) bool { return strings.HasPrefix(fact, dotted) })
}

package gateway

import (
	"encoding/json/jsontext"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mend takes out each keyword whose value JSON Schema does not allow. One such value has a client,
// or its model's API, reject the tools of every server. The server still judges its own arguments.
func mend(s schema) {
	if names, ok := s["required"].([]any); ok {
		s["required"] = distinct(names, is[string])
	}
	if types, ok := s["type"].([]any); ok {
		s["type"] = distinct(types, is[string])
	}
	for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions"} {
		named, _ := s[keyword].(schema)
		for name, inner := range named {
			if !isSchema(inner) {
				named[name] = schema{}
			}
		}
	}
	maps.DeleteFunc(s, func(keyword string, value any) bool { return !fits(keyword, value) })
	if s["type"] == nil {
		delete(s, "nullable") // Ajv throws on it
	}
}

func fits(keyword string, value any) bool {
	switch keyword {
	case "type":
		return isTypeName(value) || isListOf(value, isTypeName)
	case "required", "examples":
		return is[[]any](value)
	case "enum":
		return isListOf(value, func(any) bool { return true })
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return isListOf(value, isSchema)
	case "items":
		return isSchema(value) || isListOf(value, isSchema)
	case "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else":
		return isSchema(value)
	case "properties", "patternProperties", "dependentSchemas", "dependentRequired", "dependencies", "$defs", "definitions":
		return is[schema](value)
	case "title", "description", "format", "pattern", "$ref", "$id", "$schema", "$comment":
		return is[string](value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return is[float64](value)
	case "multipleOf":
		number, _ := value.(float64)
		return number > 0
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		count, ok := value.(float64)
		return ok && count >= 0 && count == math.Trunc(count)
	case "uniqueItems", "readOnly", "writeOnly", "deprecated", "nullable":
		return is[bool](value)
	}
	return keyword != "id" // the old spelling of $id, on which Ajv throws
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func isSchema(value any) bool { return is[schema](value) || is[bool](value) }

func isTypeName(value any) bool {
	name, _ := value.(string)
	return slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, name)
}

// isListOf is false for an empty list.
func isListOf(value any, test func(any) bool) bool {
	list, _ := value.([]any)
	return len(list) > 0 && !slices.ContainsFunc(list, func(item any) bool { return !test(item) })
}

// distinct returns the first of each item that passes a test, which only comparable items may.
func distinct(list []any, test func(any) bool) []any {
	kept, seen := []any{}, map[any]bool{}
	for _, item := range list {
		if test(item) && !seen[item] {
			kept, seen[item] = append(kept, item), true
		}
	}
	return kept
}

// isLocalRef reports whether a $ref is a JSON pointer into its own schema.
func isLocalRef(ref string) bool { return ref == "#" || strings.HasPrefix(ref, "#/") }

// follow returns what a local $ref points to, or nil.
func follow(root schema, ref string) any {
	pointer, err := url.PathUnescape(ref)
	if err != nil || !isLocalRef(ref) {
		return nil
	}
	var at any = root
	for step := range jsontext.Pointer(pointer[1:]).Tokens() {
		list, _ := at.([]any)
		object, _ := at.(schema)
		at = object[step]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			at = list[i]
		}
	}
	return at
}

// dropBrokenRefs takes out each local $ref that leads nowhere.
func dropBrokenRefs(root schema) {
	visit(root, func(s schema) {
		if ref, _ := s["$ref"].(string); isLocalRef(ref) && follow(root, ref) == nil {
			delete(s, "$ref")
		}
	})
}

// plainPattern matches the regular expressions that JavaScript's Unicode mode, which is strict about escapes and brackets, reads as Go does.
var plainPattern = func() *regexp.Regexp {
	const (
		escape = `\\[fnrtv^$\\.*+?()\[\]{}|/]`
		letter = `(?:[^\\\[\]-]|\\-|` + escape + `)`
		class  = `\[\^?-?(?:` + letter + `(?:-` + letter + `)?|\\[dDwWsS])+-?\]`
	)
	return regexp.MustCompile(`^(?:[^\\(\[\]{}]|` + escape + `|\\[dDwWsSbB]|` + class + `|\{\d+(?:,\d*)?\}|\(\?:|\()*$`)
}()

// compilesEverywhere reports whether a schema that resolves in Go is also one that Ajv compiles, beside other tools' schemas.
func compilesEverywhere(root schema) bool {
	compiles := true
	visit(root, func(s schema) {
		byPattern, _ := s["patternProperties"].(schema)
		pattern, _ := s["pattern"].(string)
		for _, pattern := range append(slices.Collect(maps.Keys(byPattern)), pattern) {
			compiles = compiles && plainPattern.MatchString(pattern) && strings.Count(pattern, "(?") == strings.Count(pattern, "(?:")
		}
		compiles = compiles && s["$id"] == nil // another tool may have the same
	})
	return compiles
}

package policy

import (
	"cmp"
	"encoding/json/v2"
	"slices"
	"strings"
)

// maxSchemaNodes bounds the reading of a stranger's schema, which may refer to itself.
const maxSchemaNodes = 2000

// Shape is what a JSON Schema says of the names in a value. The choices of anyOf
// and its like are merged, so it has each name that any of them has.
type Shape struct {
	Description string
	Members     map[string]*Shape
	Items       *Shape
	// Required is set on a member that must be given, and Preset on one with a default text.
	Required, Preset bool
	// Enumerated is set on a number, and on one of a list of values.
	Enumerated bool
	// open is set if it takes members that it does not name, and closed if it says that it does not.
	open, closed bool
}

// ReadShape reads a tool's input schema. What it cannot follow takes any name.
func ReadShape(schema []byte) *Shape {
	var root tree
	_ = json.Unmarshal(schema, &root) // one that is absent says nothing
	shape := &Shape{}
	(&schemaReader{root: root}).read(shape, map[string]any(root))
	return shape
}

type schemaReader struct {
	root  tree
	nodes int
	// following holds the references that lead to the node being read.
	following []string
}

func (r *schemaReader) read(into *Shape, value any) {
	node, _ := value.(map[string]any)
	r.nodes++
	if r.nodes > maxSchemaNodes {
		into.open = true
		return
	}
	description, _ := node["description"].(string)
	preset, _ := node["default"].(string)
	into.Description, into.Preset = cmp.Or(into.Description, description), into.Preset || preset != ""
	into.Enumerated = into.Enumerated || node["enum"] != nil || node["type"] == "number" || node["type"] == "integer"
	into.closed = into.closed || node["additionalProperties"] == false
	if more := node["additionalProperties"]; more != nil && more != false || node["patternProperties"] != nil {
		into.open = true
	}
	properties, _ := node["properties"].(map[string]any)
	required, _ := node["required"].([]any)
	for _, name := range sortedKeys(properties) {
		member := into.member(name)
		member.Required = member.Required || slices.Contains(required, any(name))
		r.read(member, properties[name])
	}
	if items, isSchema := node["items"].(map[string]any); isSchema {
		into.Items = cmp.Or(into.Items, &Shape{})
		r.read(into.Items, items)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "then", "else"} {
		choices, isList := node[keyword].([]any)
		if !isList && node[keyword] != nil {
			choices = []any{node[keyword]}
		}
		for _, choice := range choices {
			r.read(into, choice)
		}
	}
	if ref, isRef := node["$ref"].(string); isRef {
		r.follow(into, ref)
	}
}

func (r *schemaReader) follow(into *Shape, ref string) {
	pointer, local := strings.CutPrefix(ref, "#")
	target, found := r.root.get(strings.Split(pointer, "/")[1:])
	if !local || !found || slices.Contains(r.following, ref) {
		into.open = true
		return
	}
	r.following = append(r.following, ref)
	r.read(into, target)
	r.following = r.following[:len(r.following)-1]
}

func (s *Shape) member(name string) *Shape {
	if s.Members == nil {
		s.Members = map[string]*Shape{}
	}
	s.Members[name] = cmp.Or(s.Members[name], &Shape{})
	return s.Members[name]
}

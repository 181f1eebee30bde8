package gateway

import (
	"encoding/json/v2"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// maxFlattened bounds the parts that are read of one schema, whose references may loop.
const maxFlattened = 256

// conditions are the keywords that revision 2026-07-28 wants kept at a schema's root.
var conditions = []string{"allOf", "if", "then", "else"}

// flatten respells a root that combines schemas as one object with all their arguments, as models' APIs
// take nothing else. It admits all that the original does, and its description says which choices there were.
// The keywords in kept stay beside that.
func flatten(root schema, kept []string) {
	combining := []string{"$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "enum", "const"}
	if !slices.ContainsFunc(combining, func(keyword string) bool { return root[keyword] != nil }) {
		return
	}
	f := &flattener{root: root, forms: map[string][]any{}}
	required := f.add(root)
	properties := schema{}
	for name, forms := range f.forms {
		properties[name] = forms[0]
		if len(forms) > 1 {
			properties[name] = schema{"anyOf": forms}
		}
	}
	for _, keyword := range combining {
		if !slices.Contains(kept, keyword) {
			delete(root, keyword)
		}
	}
	root["properties"] = readSchema(writeSchema(properties)) // a copy, as a part may also stand among the definitions
	if len(required) > 0 {
		root["required"] = distinct(required, is[string])
	}
	if description, _ := root["description"].(string); f.choices != nil {
		root["description"] = strings.TrimSpace(description + " " + strings.Join(f.choices, " "))
	}
}

type flattener struct {
	root schema
	// forms holds each argument's different schemas.
	forms   map[string][]any
	choices []string
	read    int
}

// add takes in a part's arguments, and returns those that it always requires.
func (f *flattener) add(part any) (required []any) {
	s, _ := part.(schema)
	f.read++
	if s == nil || f.read > maxFlattened {
		return nil
	}
	properties, _ := s["properties"].(schema)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !slices.ContainsFunc(f.forms[name], func(form any) bool { return reflect.DeepEqual(form, properties[name]) }) {
			f.forms[name] = append(f.forms[name], properties[name])
		}
	}
	required, _ = s["required"].([]any)
	required = distinct(required, is[string])
	if ref, ok := s["$ref"].(string); ok {
		required = append(required, f.add(follow(f.root, ref))...)
	}
	all, _ := s["allOf"].([]any)
	for _, part := range all {
		required = append(required, f.add(part)...)
	}
	f.add(s["then"])
	f.add(s["else"])
	return slices.Concat(required, f.addChoices(s["anyOf"]), f.addChoices(s["oneOf"]))
}

// addChoices returns the arguments that every one of the parts requires.
func (f *flattener) addChoices(list any) (common []any) {
	parts, _ := list.([]any)
	var sets []string
	for i, part := range parts {
		required := f.add(part)
		if i == 0 {
			common = slices.Clone(required)
		}
		common = slices.DeleteFunc(common, func(name any) bool { return !slices.Contains(required, name) })
		names, _ := json.Marshal(required) // they are text
		if !slices.Contains(sets, string(names)) {
			sets = append(sets, string(names))
		}
	}
	if len(sets) > 1 {
		f.choices = append(f.choices, "Give the arguments "+strings.Join(sets, " or ")+".")
	}
	return common
}

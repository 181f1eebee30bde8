package gateway

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
)

// schema is someone else's JSON Schema, which may use any keyword.
type schema = map[string]any

func readSchema(text jsontext.Value) schema {
	var read schema
	if json.Unmarshal(text, &read) != nil || read == nil {
		return schema{}
	}
	return read
}

func writeSchema(s schema) jsontext.Value {
	text, _ := json.Marshal(s, json.Deterministic(true)) // it was JSON before
	return text
}

// inputSchema returns a tool's schema as it is listed. owned lists the names of bylaw's
// arguments that the tool uses itself; seat_token is never the tool's.
func inputSchema(given jsontext.Value, keptAtRoot ...string) (_ jsontext.Value, owned []string) {
	root := readSchema(given)
	visit(root, mend)
	flatten(root, keptAtRoot)
	dropBrokenRefs(root)
	root["type"] = "object"
	visit(root, makePortable)
	properties := root["properties"].(schema) //nolint:forcetypeassert // makePortable saw to it

	common := readSchema(args.Schema(govern.CommonArguments(govern.Spec{KeyOptional: true})))["properties"].(schema) //nolint:forcetypeassert // our own
	delete(properties, "seat_token")
	for name := range common {
		if properties[name] != nil {
			owned = append(owned, name)
		}
	}
	if required, ok := root["required"].([]any); ok {
		root["required"] = slices.DeleteFunc(required, func(name any) bool { return name == "seat_token" })
	}
	return writeSchema(root), owned
}

// outputSchema admits a refusal's envelope beside the tool's own output, as clients
// check both against it. A schema that may not compile is dropped: some clients
// would reject the whole list of tools for it.
func outputSchema(given jsontext.Value) jsontext.Value {
	if given.Kind() != '{' {
		return nil
	}
	own := readSchema(given)
	visit(own, mend)
	delete(own, "$id")
	var parsed jsonschema.Schema
	if json.Unmarshal(writeSchema(own), &parsed) != nil || !compilesEverywhere(own) {
		return nil
	}
	if _, err := parsed.Resolve(nil); err != nil {
		return nil
	}
	if own["type"] != nil && own["type"] != "object" {
		return nil // revision 2025-11-25 allows only an object
	}
	visit(own, makePortable)
	visit(own, func(s schema) {
		if ref, _ := s["$ref"].(string); isLocalRef(ref) {
			s["$ref"] = "#/anyOf/0" + ref[1:]
		}
	})
	refusal := schema{"required": []any{"error"}}
	root := schema{"type": "object", "properties": schema{}, "anyOf": []any{own, refusal}}
	if dialect := own["$schema"]; dialect != nil {
		root["$schema"] = dialect
		delete(own, "$schema")
	}
	return writeSchema(root)
}

// makePortable respells what is legal but rejected by some clients, keeping its meaning.
func makePortable(s schema) {
	delete(s, "x-mcp-header") // bylaw sends these headers upstream itself
	if types, ok := s["type"].([]any); ok && len(types) > 0 {
		var choices []any
		for _, name := range types {
			choices = append(choices, schema{"type": name})
		}
		delete(s, "type")
		if s["anyOf"] == nil {
			s["anyOf"] = choices
		} else {
			all, _ := s["allOf"].([]any)
			s["allOf"] = append(all, schema{"anyOf": choices})
		}
	}
	properties, ok := s["properties"].(schema)
	if !ok && s["type"] == "object" {
		s["properties"] = schema{}
	}
	for name, property := range properties {
		if allowed, ok := property.(bool); ok && allowed {
			properties[name] = schema{}
		} else if ok {
			properties[name] = schema{"not": schema{}}
		}
	}
	if s["items"] == true || s["items"] == nil && s["type"] == "array" {
		s["items"] = schema{}
	}
}

// visit calls change on a schema and then on each schema inside it, but not on
// data such as defaults and examples.
func visit(node any, change func(schema)) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			visit(item, change)
		}
	case schema:
		change(node)
		for keyword, value := range node {
			switch keyword {
			case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
				named, _ := value.(schema)
				for _, inner := range named {
					visit(inner, change)
				}
			case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
				"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
				visit(value, change)
			}
		}
	}
}

package gateway

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"slices"
)

// asPinned gives each listed tool the name and the spelling that its pin has, so that a change which
// means nothing is none. Agents are then shown what was pinned.
func (s *server) asPinned(ctx context.Context, listed []*offer) error {
	var ids []string
	for _, o := range listed {
		ids = append(ids, Pins.NamedID(o.name), Pins.NamedID(longToolName(s.Name, o.Name)))
	}
	tx := s.gateway.engine.Store().Begin(ctx)
	if err := tx.Prefetch(slices.Compact(ids)...); err != nil {
		return err
	}
	for _, o := range listed {
		pin, err := Pins.Find(tx, Pins.NamedID(o.name))
		if err == nil && pin == nil && o.Method == "" {
			pin, err = Pins.Find(tx, Pins.NamedID(longToolName(s.Name, o.Name)))
		}
		if err != nil {
			return err
		}
		if pin != nil {
			o.follow(pin)
		}
	}
	return nil
}

func (o *offer) follow(pin *Pin) {
	o.name = pin.Tool
	for _, version := range []*Version{&pin.Pinned, pin.Changed} {
		if version == nil {
			continue
		}
		if digest, err := version.Definition.Digest(); err == nil && (digest == o.digest || version.Definition.means(o.Definition)) {
			o.Definition, o.digest = version.Definition, digest
			return
		}
	}
}

// means reports whether two definitions differ at most in how their schemas are spelled.
func (d Definition) means(other Definition) bool {
	for _, each := range []*Definition{&d, &other} {
		each.InputSchema, each.OutputSchema = meaningOf(each.InputSchema), meaningOf(each.OutputSchema)
	}
	return reflect.DeepEqual(d, other)
}

// meaningOf sorts a schema's sets, which some servers list in another order after each start, and leaves out what is empty.
func meaningOf(text jsontext.Value) jsontext.Value {
	var root schema
	if json.Unmarshal(text, &root) != nil {
		return text
	}
	var all []schema
	visit(root, func(s schema) { all = append(all, s) })
	for _, s := range slices.Backward(all) { // from the inside out
		if names, _ := s["required"].([]any); len(names) == 0 {
			delete(s, "required")
		}
		if properties, _ := s["properties"].(schema); len(properties) == 0 {
			delete(s, "properties")
		}
		for _, keyword := range []string{"required", "type", "enum", "allOf", "anyOf", "oneOf"} {
			if set, ok := s[keyword].([]any); ok {
				s[keyword] = sortedTexts(set)
			}
		}
	}
	return writeSchema(root)
}

func sortedTexts(set []any) (texts []jsontext.Value) {
	for _, item := range set {
		text, _ := json.Marshal(item, json.Deterministic(true)) // it was JSON before
		texts = append(texts, text)
	}
	slices.SortFunc(texts, func(a, b jsontext.Value) int { return bytes.Compare(a, b) })
	return texts
}

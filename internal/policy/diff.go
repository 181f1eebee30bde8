package policy

import (
	"bytes"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Change is one value that differs between two policies. Before is absent for
// what is added, and After for what is removed.
type Change struct {
	Path   string         `json:"path"`
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

// Diff lists what differs, in the order of the paths. A list counts as one
// value, but board members are told apart by name.
func Diff(before, after *Policy) []Change { return diff(nil, "", before.JSON, after.JSON) }

func diff(changes []Change, path string, before, after jsontext.Value) []Change {
	if bytes.Equal(before, after) {
		return changes
	}
	old, wasObject := partsOf(path, before)
	next, isObject := partsOf(path, after)
	if !wasObject || !isObject {
		return append(changes, Change{path, before, after})
	}
	if path != "" {
		path += "."
	}
	either := maps.Clone(old)
	maps.Copy(either, next)
	for _, key := range sortedKeys(either) {
		changes = diff(changes, path+key, old[key], next[key])
	}
	return changes
}

func partsOf(path string, value jsontext.Value) (map[string]jsontext.Value, bool) {
	parts := map[string]jsontext.Value{}
	if path != "board.members" {
		return parts, value.Kind() == '{' && json.Unmarshal(value, &parts) == nil
	}
	var members []jsontext.Value
	if json.Unmarshal(value, &members) != nil {
		return nil, false
	}
	for _, text := range members {
		var member Member
		if json.Unmarshal(text, &member) != nil {
			return nil, false
		}
		parts[member.Name] = text
	}
	return parts, true
}

package policy

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"strings"
)

// Change is one value that differs between two policies. Before is absent for
// what is added, and After for what is removed.
type Change struct {
	Path   string         `json:"path"`
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

// Diff lists what differs, in the order of the paths. A list counts as one
// value, but each board member is a value of its own.
func Diff(before, after *Policy) []Change { return diff(nil, "", before.JSON, after.JSON) }

func diff(changes []Change, path string, before, after jsontext.Value) []Change {
	if bytes.Equal(before, after) {
		return changes
	}
	old, wasObject := partsOf(path, before)
	next, isObject := partsOf(path, after)
	if !wasObject || !isObject || strings.HasPrefix(path, membersPath+".") {
		return append(changes, Change{path, before, after})
	}
	for _, key := range keysOfEither(old, next) {
		changes = diff(changes, pathTo(path, key), old[key], next[key])
	}
	return changes
}

const membersPath = "board.members"

func pathTo(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func keysOfEither[V any](a, b map[string]V) []string {
	either := maps.Clone(a)
	maps.Copy(either, b)
	return sortedKeys(either)
}

func memberOrder(list jsontext.Value) []string {
	var members []Member
	_ = json.Unmarshal(list, &members) // partsOf has read it
	return namesOf(members)
}

func partsOf(path string, value jsontext.Value) (map[string]jsontext.Value, bool) {
	parts := map[string]jsontext.Value{}
	if path != membersPath {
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

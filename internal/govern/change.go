package govern

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
)

// Change is one thing that an action changes, in a sentence, with its value before and after.
type Change struct {
	Words Sentence `json:"words"`
	// Before is absent for what is added, and After for what is removed.
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

// bookkeeping are the fields of an item that every write sets.
var bookkeeping = []string{"id", "version", "updated_at", "updated_by", "published_at", "published_by"}

// mostChanges is how many fields of one object are told one by one.
const mostChanges = 50

// Name returns what the item was called before the change, if it has a name or a title.
func (c ItemChange) Name() string {
	var item struct {
		Name  string `json:"name"`
		Title string `json:"title"`
	}
	_ = json.Unmarshal(c.Before, &item) // a new item has none
	return item.Name + item.Title
}

// Changes returns what differs between an item before and after. A new item has none.
func (c ItemChange) Changes() []Change {
	before, after := fieldsOf(c.Before), fieldsOf(c.After)
	if before == nil || after == nil {
		return nil
	}
	for _, name := range slices.Concat(bookkeeping, c.Derived) {
		delete(before, name)
		delete(after, name)
	}
	return compareFields(nil, before, after)
}

func fieldsOf(value jsontext.Value) (fields map[string]jsontext.Value) {
	if value.Kind() == '{' {
		_ = json.Unmarshal(value, &fields) // it is stored JSON
	}
	return fields
}

func compareFields(path []string, before, after map[string]jsontext.Value) (changes []Change) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		changes = append(changes, compare(append(slices.Clip(path), name), before[name], after[name])...)
	}
	return changes
}

func compare(path []string, before, after jsontext.Value) []Change {
	if slices.Equal(before, after) {
		return nil
	}
	if was, now := fieldsOf(before), fieldsOf(after); was != nil && now != nil {
		if changes := compareFields(path, was, now); len(changes) <= mostChanges {
			return changes
		}
	}
	// Inside an object, an agent chose the names, and the object's own adds little.
	name := Quoted(strings.ReplaceAll(strings.Join(path[min(1, len(path)-1):], " › "), "_", " "))
	change := Change{Words: Say("Changes %s", name), Before: before, After: after}
	switch dropped := droppedFrom(before, after); {
	case before == nil:
		change.Words = Say("Adds %s", name)
	case after == nil:
		change.Words = Say("Removes %s", name)
	case len(dropped) == 1:
		change.Words = Say("Drops %s from %s", Quoted(dropped[0]), name)
	case len(dropped) > 1:
		change.Words = Say("Drops %s and %s more from %s", Quoted(dropped[0]), len(dropped)-1, name)
	}
	return []Change{change}
}

// droppedFrom returns the entries of one list of texts that another lacks.
func droppedFrom(before, after jsontext.Value) []string {
	var was, now []string
	if json.Unmarshal(before, &was) != nil || json.Unmarshal(after, &now) != nil {
		return nil
	}
	slices.Sort(now)
	return slices.DeleteFunc(was, func(entry string) bool { _, kept := slices.BinarySearch(now, entry); return kept })
}

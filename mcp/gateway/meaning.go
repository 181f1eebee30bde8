package gateway

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

// targetWords end the names that servers give to what a call acts on, the most telling first.
var targetWords = []string{"source", "path", "paths", "file", "filename", "url", "uri", "destination", "command", "repo", "table", "channel", "recipient", "element"}

// mostTargets keeps a headline short.
const mostTargets = 2

// withArguments puts a call's target in its headline, and shows its edits as a diff. Both are
// guesses from the arguments' names, so they add to the exact arguments and never replace them.
func withArguments(meaning govern.Meaning, arguments jsontext.Value) govern.Meaning {
	var given map[string]jsontext.Value
	if json.Unmarshal(arguments, &given) != nil {
		return meaning
	}
	for i, target := range targetsOf(given) {
		meaning.Headline = append(meaning.Headline, govern.Say([]string{": %s", ", %s"}[i], govern.Quoted(target))...)
	}
	var listed struct {
		Edits []map[string]jsontext.Value `json:"edits"`
	}
	if given["edits"] != nil {
		_ = json.Unmarshal(arguments, &listed) // edits of another shape are left to the arguments
	}
	var diff strings.Builder
	for _, edit := range append(listed.Edits, given) {
		if before, after := sideOf(edit, "old"), sideOf(edit, "new"); before != nil && after != nil {
			diff.WriteString("@@ an edit @@\n" + printable.Diff(*before, *after))
		}
	}
	if diff.Len() > 0 {
		meaning.Passages = append(meaning.Passages, govern.Passage{Label: "Change", Text: diff.String(), IsDiff: true})
	}
	return meaning
}

func targetsOf(given map[string]jsontext.Value) (targets []string) {
	texts := map[string]string{}
	for name, value := range given {
		var text string
		var list []string
		if len(value) > 4096 {
			continue
		} else if json.Unmarshal(value, &list) == nil {
			text = strings.Join(list, ", ")
		} else if json.Unmarshal(value, &text) != nil {
			continue
		}
		if text != "" && !strings.Contains(text, "\n") {
			texts[name] = text
		}
	}
	names := slices.Sorted(maps.Keys(texts))
	for _, word := range targetWords {
		for _, name := range names {
			if strings.HasSuffix(strings.ToLower(name), word) && len(targets) < mostTargets {
				targets = append(targets, texts[name])
			}
		}
	}
	return targets
}

// sideOf returns an edit's oldText, old_string or the like.
func sideOf(edit map[string]jsontext.Value, side string) (text *string) {
	for _, ending := range []string{"Text", "_text", "String", "_string", "_str"} {
		if json.Unmarshal(edit[side+ending], &text) == nil {
			return text
		}
	}
	return nil
}

// Package effects says in plain words what a change of policy does, and whether it loosens
// the board's hold. It reads only the two policies, so it needs no past calls.
package effects

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Direction says which way a change moves the limits on agents and members.
type Direction string

// The directions, in the order in which they are shown.
const (
	Looser Direction = "looser"
	// Unjudged is for what cannot be judged, such as a changed condition. It counts as looser.
	Unjudged Direction = "unjudged"
	Stricter Direction = "stricter"
	Neutral  Direction = "neutral"
)

var directions = []Direction{Looser, Unjudged, Stricter, Neutral}

// Loosens reports whether members should read the change as giving something up.
func (d Direction) Loosens() bool { return d == Looser || d == Unjudged }

// Label is the direction as a member reads it.
func (d Direction) Label() string {
	return map[Direction]string{Looser: "Looser", Unjudged: "May be looser", Stricter: "Stricter", Neutral: "Changes no limit"}[d]
}

func (d Direction) opposite() Direction {
	switch d {
	case Looser:
		return Stricter
	case Stricter:
		return Looser
	}
	return d
}

// Effect is one thing that a change does. Free text in its sentence is between “ and ”.
type Effect struct {
	Key       string    `json:"key"`
	Direction Direction `json:"direction"`
	Sentence  string    `json:"sentence"`
	// Before is how things stand now. After is set only where the sentence cannot hold the new value.
	Before string `json:"before,omitzero"`
	After  string `json:"after,omitzero"`

	rank int
}

// Of lists the effects of going from one policy to the next, loosest first.
func Of(before, after *policy.Policy) []Effect {
	old, next := before.Document, after.Document
	// A tool that has no rule of its own is still under one.
	old.Tools, next.Tools = map[string]policy.Rule{}, map[string]policy.Rule{}
	for _, tool := range keysOfEither(before.Tools, after.Tools) {
		old.Tools[tool], _ = before.RuleFor(tool)
		next.Tools[tool], _ = after.RuleFor(tool)
	}
	found := walk(nil, change{from: before, to: after, before: encode(old), after: encode(next)})
	slices.SortStableFunc(found, func(a, b Effect) int {
		return cmp.Or(slices.Index(directions, a.Direction)-slices.Index(directions, b.Direction), a.rank-b.rank)
	})
	return found
}

// change is one key's two values. Either is empty if its policy lacks the key.
type change struct {
	from, to      *policy.Policy
	path          []string
	before, after jsontext.Value
	// names are the parts of the path that the key's pattern has as *.
	names []string
}

func walk(found []Effect, c change) []Effect {
	if bytes.Equal(c.before, c.after) {
		return found
	}
	rank, names := findKey(c.path)
	add := func(effects []Effect) {
		for _, effect := range effects {
			effect.Key, effect.rank = strings.Join(c.path, "."), rank
			found = append(found, effect)
		}
	}
	if rank >= 0 {
		c.names = names
		if keys[rank].perSeat && len(names) > 0 {
			c.before, c.after = orCompanyWide(c.before, c.from, c.path[2:]), orCompanyWide(c.after, c.to, c.path[2:])
		}
		add(keys[rank].describe(c))
		if !keys[rank].hasKeys || c.before == nil || c.after == nil {
			return found
		}
	}
	if c.before.Kind() != '{' && c.after.Kind() != '{' {
		add([]Effect{{Direction: Unjudged, Sentence: fmt.Sprintf("The setting %s changes.", quote(strings.Join(c.path, "."))), Before: string(c.before), After: string(c.after)}})
		return found
	}
	old, next := values[map[string]jsontext.Value](c)
	for _, name := range keysOfEither(old, next) {
		found = walk(found, change{from: c.from, to: c.to, path: append(slices.Clip(c.path), name), before: old[name], after: next[name]})
	}
	return found
}

// findKey returns the place in keys of the pattern that a path matches, or -1.
func findKey(path []string) (rank int, names []string) {
	rank = slices.IndexFunc(keys, func(k key) bool {
		names = nil
		pattern := strings.Split(k.pattern, ".")
		if k.perSeat && len(path) > 0 && path[0] == "seats" {
			pattern = append([]string{"seats", "*"}, pattern...)
		}
		return slices.EqualFunc(pattern, path, func(wanted, step string) bool {
			if wanted == "*" {
				names = append(names, step)
			}
			return wanted == "*" || wanted == step
		})
	})
	return rank, names
}

// orCompanyWide gives a seat that has no value of its own the one that all seats have.
func orCompanyWide(own jsontext.Value, p *policy.Policy, path []string) jsontext.Value {
	if own != nil {
		return own
	}
	value := encode(p.Document)
	for _, name := range path {
		members, _ := values[map[string]jsontext.Value](change{before: value})
		value = members[name]
	}
	return value
}

func encode(value any) jsontext.Value {
	text, _ := json.Marshal(value, json.Deterministic(true)) // all of a policy was read from JSON
	return text
}

// values reads both sides of a change. A side that is absent is the zero value.
func values[T any](c change) (before, after T) {
	_, _ = json.Unmarshal(c.before, &before), json.Unmarshal(c.after, &after)
	return before, after
}

func keysOfEither[V any](a, b map[string]V) []string {
	either := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(either)
	return slices.Compact(either)
}

package shell

import (
	"maps"
	"slices"
)

// maxDirs is how many working folders are told apart.
const maxDirs = 8

// value is a word after expansion.
type value struct {
	text string
	// unknown is set if only running the command would tell. It may then be several words, unless it is quoted.
	unknown, quoted bool
	// many is set if it is one of a set of paths that a glob or a search gave.
	many bool
}

// number stands for text that could be no path, option or code, such as a count or a commit's hash.
var number = value{text: "0"}

func texts(values []value) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i] = v.text
	}
	return all
}

func anyUnknown(values []value) bool {
	return slices.ContainsFunc(values, func(v value) bool { return v.unknown })
}

// state is what the shell may be in at one point of a command. It is never modified, and nil where nothing leads.
type state struct {
	// dirs has each folder that it may be in, or "" for one that is not known.
	dirs []string
	vars map[string]value
}

func (s *state) with(name string, v value) *state {
	vars := map[string]value{}
	maps.Copy(vars, s.vars)
	vars[name] = v
	return &state{dirs: s.dirs, vars: vars}
}

func (s *state) equals(other *state) bool {
	return slices.Equal(s.dirs, other.dirs) && maps.Equal(s.vars, other.vars)
}

// either returns the state after one of two ways, when it is not known which.
func either(a, b *state) *state {
	if a == nil || a == b {
		return b
	} else if b == nil {
		return a
	}
	merged := &state{dirs: slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.dirs, b.dirs)))), vars: map[string]value{}}
	if len(merged.dirs) > maxDirs {
		merged.dirs = []string{""}
	}
	for _, vars := range []map[string]value{a.vars, b.vars} {
		for name := range vars {
			inA, hasA := a.vars[name]
			inB, hasB := b.vars[name]
			if !hasA || !hasB || inA != inB {
				inA = value{unknown: true}
			}
			merged.vars[name] = inA
		}
	}
	return merged
}

// outcome is where a command leaves the shell, and what it prints.
type outcome struct {
	ok, failed *state
	// out is nil unless it is known.
	out []value
}

func unchanged(s *state) outcome { return outcome{ok: s, failed: s} }

func (o outcome) after() *state { return either(o.ok, o.failed) }

package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/links"
)

// list is one of hooks.lists, ready to apply. It has what any of its groups has.
type list []group

// group has what one of its patterns matches, and none of its exceptions.
type group struct{ patterns, exceptions []pattern }

// pattern is one text, read in each of the three ways.
type pattern struct {
	name     string     // in lower case
	segments []string   // of name
	words    [][]string // each with its alternatives
}

func compileLists(source map[string]map[string][]string) map[string]list {
	lists := make(map[string]list, len(source))
	for name, groups := range source {
		lists[name] = list{}
		for _, texts := range groups {
			var g group
			for _, text := range texts {
				if text, isException := strings.CutPrefix(text, "!"); isException {
					g.exceptions = append(g.exceptions, compilePattern(text))
				} else {
					g.patterns = append(g.patterns, compilePattern(text))
				}
			}
			lists[name] = append(lists[name], g)
		}
	}
	return lists
}

func compilePattern(text string) pattern {
	p := pattern{name: strings.ToLower(text)}
	p.segments = strings.Split(strings.TrimSuffix(p.name, "/"), "/")
	for word := range strings.FieldsSeq(text) {
		p.words = append(p.words, strings.Split(word, "|"))
	}
	return p
}

func (l list) has(matches, excepts func(pattern) bool) bool {
	return slices.ContainsFunc(l, func(g group) bool {
		return slices.ContainsFunc(g.patterns, matches) && !slices.ContainsFunc(g.exceptions, excepts)
	})
}

// listView is the lists as they apply on one agent's machine.
type listView struct {
	lists         map[string]list
	project, home string
}

// hasText takes an absolute path for a path, and all else for a name. Case does not count, as some file systems ignore it.
func (v *listView) hasText(name, text string) bool {
	lower := strings.ToLower(text)
	matches := func(p pattern) bool { return wildcard(p.name, lower) }
	if path.IsAbs(text) {
		matches = v.pathMatcher(path.Clean(text))
	}
	return v.lists[name].has(matches, matches)
}

func (v *listView) pathMatcher(file string) func(pattern) bool {
	fromRoot, _ := segmentsBelow(file, "/")
	fromHome, inHome := segmentsBelow(file, v.home)
	fromProject, inProject := segmentsBelow(file, v.project)
	if v.home != "" && links.Within(v.home, v.project) {
		// A session that began in the home folder, or above it, does not make a project of the user's settings or of the system.
		inProject = inHome && len(fromHome) > 0 && !strings.HasPrefix(fromHome[0], ".")
	}
	return func(p pattern) bool {
		switch p.segments[0] {
		case "":
			return matchSegments(p.segments[1:], fromRoot)
		case "~":
			return inHome && matchSegments(p.segments[1:], fromHome)
		case ".":
			return inProject && matchSegments(p.segments[1:], fromProject)
		}
		return matchAtAnyDepth(p.segments, fromRoot)
	}
}

func segmentsBelow(file, folder string) (segments []string, inside bool) {
	if !path.IsAbs(folder) || !links.Within(file, folder) {
		return nil, false
	}
	return strings.FieldsFunc(strings.ToLower(file[len(path.Clean(folder)):]), func(r rune) bool { return r == '/' }), true
}

// matchSegments lets ** stand for any number of segments, or none.
func matchSegments(patterns, segments []string) bool {
	return matchWithGaps(len(patterns), len(segments),
		func(i int) bool { return patterns[i] == "**" }, func(i, j int) bool { return wildcard(patterns[i], segments[j]) })
}

func matchAtAnyDepth(patterns, segments []string) bool {
	for start := range segments {
		if matchSegments(patterns, segments[start:]) {
			return true
		}
	}
	return false
}

// wildcard lets * stand for any text.
func wildcard(pattern, text string) bool {
	return matchWithGaps(len(pattern), len(text), func(i int) bool { return pattern[i] == '*' }, func(i, j int) bool { return pattern[i] == text[j] })
}

// matchWithGaps matches n items of a pattern to m of a text, going back only to the last gap.
func matchWithGaps(n, m int, isGap func(i int) bool, fits func(i, j int) bool) bool {
	i, j, afterGap, gapEnd := 0, 0, -1, 0
	for j < m {
		switch {
		case i < n && isGap(i):
			i++
			afterGap, gapEnd = i, j
		case i < n && fits(i, j):
			i, j = i+1, j+1
		case afterGap >= 0:
			gapEnd++
			i, j = afterGap, gapEnd
		default:
			return false
		}
	}
	for i < n && isGap(i) {
		i++
	}
	return i == n
}

// hasCommand reads patterns narrowly and exceptions widely, so that a doubt keeps a command off a list.
func (v *listView) hasCommand(name, program string, args []string) bool {
	return v.lists[name].has(
		func(p pattern) bool { return p.isFor(program) && startsWith(args, p.words[1:]) },
		func(p pattern) bool { return p.isFor(strings.ToLower(program)) && hasAnywhere(args, p.words[1:]) })
}

func (p pattern) isFor(program string) bool { return len(p.words) > 0 && isOneOf(program, p.words[0]) }

func isOneOf(text string, alternatives []string) bool {
	return slices.ContainsFunc(alternatives, func(alternative string) bool { return wildcard(alternative, text) })
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// startsWith wants the plain words first, and each option as it is spelled. It does not look
// past an option that might take the next word for its value.
func startsWith(args []string, words [][]string) bool {
	options, rest := args, args
	if end := slices.Index(args, "--"); end >= 0 {
		options = args[:end]
	}
	for i, word := range words {
		switch {
		case word[0] == "$":
			return len(args) == i
		case isOption(word[0]):
			if !slices.ContainsFunc(options, func(arg string) bool { return isOneOf(arg, word) }) {
				return false
			}
		default:
			for len(rest) > 0 && isOption(rest[0]) && strings.Contains(rest[0], "=") {
				rest = rest[1:]
			}
			if len(rest) == 0 || !isOneOf(rest[0], word) {
				return false
			}
			rest = rest[1:]
		}
	}
	return true
}

// hasAnywhere finds the plain words in their order, and each option in any spelling.
func hasAnywhere(args []string, words [][]string) bool {
	rest := args
	for _, word := range words {
		if isOption(word[0]) {
			if !slices.ContainsFunc(args, func(arg string) bool { return spellsOption(arg, word) }) {
				return false
			}
			continue
		}
		at := slices.IndexFunc(rest, func(arg string) bool {
			return !isOption(arg) && (isOneOf(arg, word) || isOneOf(strings.ToLower(arg), word))
		})
		if at < 0 {
			return false
		}
		rest = rest[at+1:]
	}
	return true
}

// spellsOption also finds -f in -xf, and --hard in --har.
func spellsOption(arg string, options []string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return isOption(name) && name != "--" && slices.ContainsFunc(options, func(option string) bool {
		switch {
		case wildcard(option, name) || wildcard(option, arg):
			return true
		case name[1] == '-':
			return !strings.Contains(option, "=") && strings.HasPrefix(option, name)
		}
		return len(option) == 2 && strings.Contains(name[1:], option[1:])
	})
}

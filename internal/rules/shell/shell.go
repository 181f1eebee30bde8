// Package shell says what a command line would do, without running it: each program
// with its arguments, the paths that it reaches, and what could not be worked out.
// It judges nothing. The policy does that, from these facts.
package shell

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// MaxCommand is the most bytes of a command that are parsed.
	MaxCommand = 256 << 10
	// maxFacts keeps the parts within what the policy reads of one call.
	maxFacts = 12 << 10
	// maxText is how much of a part's source, or of one argument, is kept.
	maxText = 200
	// maxSteps and maxDepth bound the work on a command that loops or nests.
	maxSteps = 20_000
	maxDepth = 100
)

// Part is one thing that an action does: for a command line, one simple command.
// Its paths are absolute. One that passes through a link is there as written and as
// resolved, and one with a * stands for whatever matches it.
type Part struct {
	Text string `json:"text,omitzero" doc:"The part as it was written."`
	// Program is a bare name, or starts with ./ for a file of the project. Wrappers such as env are taken off.
	Program string `json:"program,omitzero"`
	// Args has each known option joined to its value by =, and a subcommand before the flags that led it.
	Args []string `json:"args,omitempty" max:"5000"`

	Lists  []string `json:"lists,omitempty" max:"5000" doc:"Paths of which it sees only names and sizes."`
	Reads  []string `json:"reads,omitempty" max:"5000"`
	Writes []string `json:"writes,omitempty" max:"5000" doc:"Paths that it makes, changes or removes one by one."`
	Wipes  []string `json:"wipes,omitempty" max:"5000" doc:"Folders and sets of files whose content it throws away."`
	Uses   []string `json:"uses,omitempty" max:"5000" doc:"Paths given to a program that may read or write them."`
	URLs   []string `json:"urls,omitempty" max:"5000"`

	Variables []string `json:"variables,omitempty" max:"5000" doc:"What it reads of the environment; * for all of it."`
	Sets      []string `json:"sets,omitempty" max:"5000" doc:"What it puts in the environment, as NAME=value."`

	Unresolved string `json:"unresolved,omitzero" doc:"Why the rest may not be all that it does."`
}

// Kind is what lies at a path.
type Kind int

// The kinds of path.
const (
	Missing Kind = iota
	File
	Folder
)

// Files is the file system of the machine that would run the command.
type Files interface {
	// Link returns the target of a link, or "" and true if it cannot tell.
	Link(path string) (target string, isLink bool)
	// Kind follows links.
	Kind(path string) Kind
	// Names lists a folder.
	Names(folder string) []string
}

// Place is where an action happens. Its folders are absolute, and pass through no link.
type Place struct {
	Cwd, Project, Home string
	// Files is nil away from the agent's machine. Paths are then taken as they are written.
	Files Files
}

// Parse returns the parts of a Bash command line. What it cannot follow is a part that is Unresolved.
func (p Place) Parse(command string) []Part {
	w := &walker{Place: p}
	switch {
	case len(command) > MaxCommand:
		w.giveUp(command, "it is too long")
	case !utf8.ValidString(command) || strings.ContainsAny(command, "\x00\r"):
		w.giveUp(command, "it has characters that shells read in different ways")
	default:
		w.script(command, &state{dirs: []string{p.Cwd}}, nil)
	}
	return Fit(w.parts)
}

// Fit drops repeats, and ends with an Unresolved part where there is more than the policy can read.
func Fit(all []Part) []Part {
	parts, size := []Part{}, 0
	for _, part := range all {
		if slices.ContainsFunc(parts, func(earlier Part) bool { return earlier.Text == part.Text && reflect.DeepEqual(earlier, part) }) {
			continue
		}
		size += part.size()
		if size > maxFacts {
			return append(parts, Part{Text: part.Text, Unresolved: "it does too much to judge at once"})
		}
		parts = append(parts, part)
	}
	return parts
}

// size is at least that of the part's JSON.
func (p *Part) size() (size int) {
	for _, texts := range [][]string{{p.Text, p.Program, p.Unresolved}, p.Args, p.Lists, p.Reads, p.Writes, p.Wipes, p.Uses, p.URLs, p.Variables, p.Sets} {
		if len(texts) > 0 {
			size += 24
		}
		for _, text := range texts {
			size += len(text) + 3
			for i := range len(text) {
				if text[i] < ' ' || text[i] == '"' || text[i] == '\\' {
					size += 5
				}
			}
		}
	}
	return size
}

func (p *Part) unresolved(why string) {
	if p.Unresolved == "" {
		p.Unresolved = why
	}
}

func clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func add(list *[]string, text string) {
	if text = strings.ToValidUTF8(text, "?"); !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// among reports whether a word is in a list with spaces between its words.
func among(word, list string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == word {
			return true
		}
	}
	return false
}

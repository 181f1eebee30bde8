package policy

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/links"
)

// Paths is what the server found out about a call's paths. Where it is absent, as
// in the first release's records, a path is judged by its text alone.
type Paths struct {
	// Links has the target of each symbolic link that was met, or "" for a place that could not be read.
	Links map[string]string `json:"links,omitempty"`
}

// FindPaths gathers what Classify needs to know of the paths in a call's facts.
// read is nil if they are not on this machine. It returns nil if their text says all.
func (p *Policy) FindPaths(tool string, facts Facts, read links.Read) *Paths {
	conditions := p.ruleFor(tool).conditions
	if len(conditions) == 0 {
		return nil
	}
	files := &fileSystem{read: read}
	for i := range conditions {
		if read != nil || conditions[i].callsUnder {
			_, _ = conditions[i].applies(variables{facts: facts.Arguments, caller: facts.Caller}, files) // Classify reports its error
		}
	}
	if len(files.links) == 0 && !files.sawAmbiguousPath {
		return nil
	}
	return &Paths{Links: files.links}
}

// Destinations returns where each absolute path among the arguments leads.
func Destinations(arguments any, read links.Read) map[string]string {
	files, found := &fileSystem{read: read}, map[string]string{}
	mapPaths(arguments, func(text string) string {
		if !strings.Contains(text, "\n") { // that is a file's content
			found[text], _ = files.resolve(text, readings[0])
		}
		return text
	})
	return found
}

// reading is one of the ways in which programs follow a path.
type reading struct {
	// cleanFirst takes out "name/.." before links are followed, as Node's and Go's path libraries do.
	cleanFirst bool
	// keepLast stops at a link that ends the path, as removing or renaming does.
	keepLast bool
}

// readings begins with the kernel's.
var readings = []reading{{}, {cleanFirst: true}, {keepLast: true}, {cleanFirst: true, keepLast: true}}

// fileSystem is the links that a call met. With read set it looks for more, and keeps what it finds.
type fileSystem struct {
	read  links.Read
	links map[string]string
	plain map[string]bool // asked about, and no link
	// sawAmbiguousPath is set once a rule has asked about a path that could be anywhere.
	sawAmbiguousPath bool
}

func (p *Paths) fileSystem() *fileSystem {
	if p == nil {
		return nil
	}
	return &fileSystem{links: p.Links}
}

func (f *fileSystem) linkAt(place string) (string, bool) {
	target, isLink := f.links[place]
	if isLink || f.read == nil || f.plain[place] {
		return target, isLink
	}
	if f.plain == nil {
		f.links, f.plain = map[string]string{}, map[string]bool{}
	}
	target, isLink = f.read(place)
	if isLink {
		f.links[place] = target
	} else {
		f.plain[place] = true
	}
	return target, isLink
}

// resolve follows the links in an absolute path, whose end need not exist.
// It is not sure if it met a loop, or a place that could not be read.
func (f *fileSystem) resolve(file string, how reading) (resolved string, sure bool) {
	if f.read == nil && len(f.links) == 0 {
		return path.Clean(file), true
	}
	if how.cleanFirst {
		file = path.Clean(file)
	}
	return links.Resolve(file, how.keepLast, f.linkAt)
}

// view is how one evaluation of a condition sees paths.
type view struct {
	files *fileSystem // nil if the text is all that is known
	how   *reading    // nil to take a file as it is written
}

// under reports whether a file is the folder or lies inside it. placed is false if it could be anywhere.
func (v *view) under(file, folder string) (inside, placed bool) {
	if v.files == nil || !path.IsAbs(folder) {
		return under(file, folder), true
	}
	resolved, sure := file, isUnambiguous(file)
	if sure && v.how != nil {
		resolved, sure = v.files.resolve(file, *v.how)
	} else if sure {
		v.files.meet(file)
	}
	if !sure {
		v.files.sawAmbiguousPath = true
		return false, false
	}
	target, _ := v.files.resolve(folder, reading{})
	itself, _ := v.files.resolve(folder, reading{keepLast: true})
	return links.Within(resolved, folder) || links.Within(resolved, target) || links.Within(resolved, itself), true
}

// meet looks for the links that any reading of a path passes through.
func (f *fileSystem) meet(file string) string {
	if f.read != nil {
		f.resolve(file, reading{})
		f.resolve(file, reading{cleanFirst: true})
	}
	return file
}

// rewritePath returns where a path leads, in the terms of the folders that a condition
// names, so that comparing their texts works when a folder is itself behind a link.
func (f *fileSystem) rewritePath(file string, how reading, folders []string) string {
	resolved, _ := f.resolve(file, how)
	if resolved == path.Clean(file) {
		return file
	}
	rewritten, longest := resolved, 0
	for _, folder := range folders {
		if target, _ := f.resolve(folder, reading{}); links.Within(resolved, target) && len(target) > longest {
			rewritten, longest = path.Join(folder, resolved[len(target):]), len(target)
		}
	}
	if strings.HasSuffix(file, "/") && rewritten != "/" {
		rewritten += "/"
	}
	return rewritten
}

// mapPaths returns a JSON value with each absolute path in it changed.
func mapPaths(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		if isUnambiguous(value) {
			return change(value)
		}
	case []any:
		items := slices.Clone(value)
		for i, item := range items {
			items[i] = mapPaths(item, change)
		}
		return items
	case map[string]any:
		members := maps.Clone(value)
		for name, member := range members {
			members[name] = mapPaths(member, change)
		}
		return members
	}
	return value
}

// isUnambiguous is true of a path that means one place. A backslash or NUL means different things to different systems.
func isUnambiguous(file string) bool { return path.IsAbs(file) && !strings.ContainsAny(file, "\\\x00") }

// under compares the text of the paths, and follows no links.
func under(file, folder string) bool {
	return isUnambiguous(file) && path.IsAbs(folder) && links.Within(file, folder)
}

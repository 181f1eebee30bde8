package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/links"
)

// role is what a program does with an argument.
type role int

const (
	uses    role = iota // reads or writes it, if it is a path
	plain               // nothing: it is no path
	lists               // sees its name
	reads               // sees what it holds
	writes              // makes or changes it
	removes             // takes a file, or a link itself, away
	wipes               // throws away all that is in it
	fetches             // it is a URL
	enters              // works in that folder
	runs                // it is a command line
	unsafe              // it changes what the program does, in a way that is not followed
	flag                // it is an option with no value
)

// Locate returns the paths that a file's name may mean: where it leads, and then, if
// that differs, what it says. sure is false if it could lead anywhere.
func (p Place) Locate(file string) (paths []string, sure bool) {
	if file == "~" || strings.HasPrefix(file, "~/") {
		paths, sure = p.locate(p.Cwd, p.Home+file[1:], false)
		return paths, sure && p.Home != ""
	}
	return p.locate(p.Cwd, file, false)
}

func (p Place) locate(dir, file string, keepLast bool) (paths []string, sure bool) {
	if !path.IsAbs(file) {
		if dir == "" {
			return nil, false
		}
		file = dir + "/" + file
	}
	written := path.Clean(file)
	// Where a path has more than one meaning, or the links are another process's, .. could lead anywhere.
	sure = !strings.Contains(file, "**") || !strings.Contains(file[strings.Index(file, "**"):], "/..")
	resolved, followed := links.Resolve(file, keepLast && !strings.HasSuffix(file, "/"), func(place string) (string, bool) {
		if links.Within(place, "/dev") || links.Within(place, "/proc") {
			sure = sure && !strings.Contains(file, "..")
		} else if p.Files != nil {
			return p.Files.Link(place)
		}
		return "", false
	})
	paths = []string{resolved}
	if written != resolved && (!links.Within(resolved, p.Project) || links.Within(written, p.Project)) {
		paths = append(paths, written)
	}
	if folder, _, isSearch := strings.Cut(resolved, "/**/"); isSearch && !links.Within(folder, p.Project) {
		paths = append(paths, cmp.Or(folder, "/")) // a search reaches all that is in its folder
	}
	return paths, sure && followed
}

// places returns all the paths that a value may mean.
func (c *call) places(v value, keepLast bool) (all []string) {
	if v.unknown {
		c.part.unresolved("an argument is known only once it runs")
		return nil
	}
	for _, dir := range c.state.dirs {
		if !c.spend(1 + len(v.text)/32) {
			break
		}
		paths, sure := c.locate(dir, v.text, keepLast)
		if !sure {
			c.part.unresolved("it is not known where a path leads")
		}
		for _, link := range c.linked {
			if len(paths) > 0 && strings.Contains(v.text+dir, path.Base(link)) && strings.Contains(v.text, "..") {
				c.part.unresolved("a path passes through a link that the command itself makes")
			}
		}
		all = append(all, paths...)
	}
	return all
}

// note records what the part does with a path, and returns where that may be.
func (c *call) note(does role, v value) []string {
	if !v.unknown && (v.text == "" || v.text == "-" || v.text == substitutedFile) || v.unknown && does == lists {
		return nil
	}
	list := &c.part.Uses
	switch does {
	case plain:
		return nil
	case fetches:
		if v.unknown {
			c.part.unresolved("an address is known only once it runs")
		}
		add(&c.part.URLs, v.text)
		return nil
	case lists:
		list = &c.part.Lists
	case reads:
		list = &c.part.Reads
	case writes, removes:
		list = &c.part.Writes
	case wipes:
		list = &c.part.Wipes
	default:
		if !v.unknown && !c.looksLikePath(v) {
			return nil
		}
	}
	paths := c.places(v, does == removes || does == wipes)
	for _, file := range paths {
		add(list, file)
	}
	return paths
}

func (c *call) looksLikePath(v value) bool {
	return !strings.Contains(v.text, "\n") && len(v.text) <= 4096 && (strings.ContainsAny(v.text, "/.") || c.kind(v) != Missing)
}

// kind says what a value names in every folder that the shell may be in, or else Missing.
func (c *call) kind(v value) Kind {
	if c.Files == nil || v.unknown || v.text == "" {
		return Missing
	}
	var kinds []Kind
	for _, dir := range c.state.dirs {
		kinds = append(kinds, c.Files.Kind(under(dir, v.text)))
	}
	if len(slices.Compact(kinds)) > 1 {
		return Missing
	}
	return kinds[0]
}

// under joins without cleaning, which would hide a link before a "..".
func under(dir, file string) string {
	if path.IsAbs(file) {
		return file
	}
	return dir + "/" + file
}

func withinAny(file string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return links.Within(file, folder) })
}

// enter returns the state in another folder, and whether getting there cannot fail.
func (c *call) enter(v value) (next *state, certain bool) {
	next, certain = &state{vars: c.state.vars}, !v.unknown && c.Files != nil
	for _, dir := range c.state.dirs {
		if v.unknown || v.many || dir == "" && !path.IsAbs(v.text) || len(dir)+len(v.text) > 4096 {
			return &state{dirs: []string{""}, vars: c.state.vars}, false
		}
		// cd takes .. off the name, and a program follows the link first.
		named := path.Clean(under(dir, v.text))
		add(&next.dirs, named)
		if followed, _ := c.locate(dir, v.text, false); strings.Contains(v.text, "..") {
			add(&next.dirs, followed[0])
		}
		certain = certain && !withinAny(named, c.moved) && (c.Files.Kind(named) == Folder || slices.Contains(c.made, named))
	}
	return either(next, &state{dirs: next.dirs, vars: next.vars}), certain
}

// maxMatches is how many of a glob's matches are all kept.
const maxMatches = 16

// glob returns what a pattern matches now, or else its text, which stands for whatever it may match.
func (c *call) glob(pattern, text string) (matches []value) {
	whole := value{text: text, many: strings.ContainsAny(text, "*?") || strings.Contains(text, "]")}
	if c.Files == nil || !whole.many {
		return []value{whole}
	}
	whole.unknown = strings.Contains(pattern, "[[:")
	var found []string
	for _, dir := range c.state.dirs {
		found = append(found, c.match(dir, strings.ReplaceAll(pattern, "[!", "[^"))...)
	}
	kinds := map[string]bool{}
	for _, file := range found {
		// Among many source files, one stands for the others of its kind in its folder.
		kind, name := path.Dir(file)+path.Ext(file), path.Base(file)
		_, isLink := c.Files.Link(under(c.state.dirs[0], file))
		if len(found) <= maxMatches || !kinds[kind] || isLink || strings.ContainsAny(name[:1], ".-") || among(path.Ext(file)+"$", "$ .json$ .jsonc$ .toml$") {
			matches = append(matches, value{text: file, many: true})
		}
		kinds[kind] = true
	}
	if len(matches) == 0 || whole.unknown || strings.Contains(text, "**") {
		matches = append(matches, whole)
	}
	return matches
}

func (c *call) match(dir, pattern string) []string {
	found := []string{""}
	for i, segment := range strings.Split(pattern, "/") {
		var next []string
		for _, prefix := range found {
			if i > 0 {
				prefix += "/"
			}
			if !strings.ContainsAny(segment, `*?[\`) {
				next = append(next, prefix+segment)
				continue
			}
			names := c.Files.Names(under(dir, prefix))
			if !c.spend(1 + len(names)/16) {
				return nil
			}
			if strings.HasPrefix(segment, ".") {
				names = append(slices.Clip(names), "..") // as older shells have it
			}
			for _, name := range names {
				if matched, _ := path.Match(segment, name); matched && (name[0] != '.' || segment[0] == '.') {
					next = append(next, prefix+name)
				}
			}
		}
		found = next
	}
	return slices.DeleteFunc(found, func(file string) bool { return c.Files.Kind(under(dir, file)) == Missing })
}

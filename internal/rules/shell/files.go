package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/links"
)

func (c *call) remove(operands []value, recursive bool) {
	for _, operand := range operands {
		does := removes
		if operand.many || recursive && c.kind(operand) != File {
			does = wipes
		}
		for _, gone := range c.note(does, operand) {
			if slices.ContainsFunc(c.linked, func(moved string) bool { return links.Within(moved, gone) }) && does == wipes {
				c.part.unresolved("it removes what it has just moved")
			}
			c.moved = append(c.moved, gone)
		}
	}
}

// edit notes files that are read and, if inPlace, written.
func (c *call) edit(files []value, inPlace bool) {
	for _, file := range files {
		c.note(reads, file)
		if inPlace {
			c.note(writes, file)
		}
	}
}

// transfer follows cp, mv, ln and install.
func (c *call) transfer(name string, a *arguments) {
	sources, target := a.operands, value{text: "."}
	for _, o := range a.options {
		if o.role == writes {
			target = o.value
		}
	}
	if !a.has("-t --target-directory") && len(sources) > 1 {
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	if name == "install" && a.has("-d --directory") {
		c.edit(sources, true)
	}
	made := c.note(writes, target)
	isFolder := c.kind(target) == Folder || len(sources) > 1 || strings.HasSuffix(target.text, "/") || slices.ContainsFunc(made, func(file string) bool { return slices.Contains(c.made, file) })
	leaves := slices.ContainsFunc(made, func(file string) bool { return !links.Within(file, c.Project) })
	if isFolder {
		made = nil
	}
	for _, source := range sources {
		if isFolder || c.Files == nil {
			made = append(made, c.note(writes, value{text: target.text + "/" + path.Base(source.text), unknown: source.unknown})...)
		}
		c.note(reads, source)
		switch {
		case name == "mv" && leaves:
			c.remove([]value{source}, true)
			c.note(wipes, source)
		case name == "mv":
			c.moved = append(c.moved, c.note(writes, source)...)
		case name == "ln" || a.has("-s -l --symbolic-link --link"):
			// What is written to the link later reaches its target.
			if a.has("-s --symbolic --symbolic-link") && !a.has("-r --relative") && !path.IsAbs(source.text) {
				source.text = under(path.Dir(target.text), source.text)
				if isFolder {
					source.text = under(target.text, strings.TrimPrefix(source.text, path.Dir(target.text)+"/"))
				}
			}
			c.note(writes, source)
		case source.text == "/dev/null":
			c.note(wipes, target)
		}
	}
	c.written = append(c.written, made...)
	if name != "cp" {
		c.linked = append(c.linked, made...)
	}
}

func (c *call) tar(a *arguments) {
	c.part.Args = a.spelled
	archive, inside := reads, plain
	if a.has("-c --create") {
		archive, inside = writes, reads
	}
	for _, file := range a.values("-f --file") {
		if strings.Contains(file.text, ":") {
			c.part.unresolved("its archive is on another machine")
		}
		c.note(archive, file)
	}
	for _, folder := range a.values("-C --directory") {
		next, _ := c.enter(folder)
		c.state = either(c.state, next)
	}
	if a.has("-x --extract") {
		inside = writes
		c.note(writes, value{text: "."})
	}
	for _, operand := range a.operands {
		if operand.unknown {
			c.note(uses, operand)
		}
		c.note(inside, operand)
	}
}

// find returns what it prints.
func (c *call) find(args []value) []value {
	if anyUnknown(args) {
		c.part.unresolved("an argument is known only once it runs")
		return nil
	}
	for len(args) > 0 && among(args[0].text, "-P -E") {
		args = args[1:]
	}
	follows := len(args) > 0 && among(args[0].text, "-L -H")
	if follows {
		args = args[1:]
	}
	count := slices.IndexFunc(args, func(v value) bool { return strings.HasPrefix(v.text, "-") || among(v.text, "( !") })
	if count < 0 {
		count = len(args)
	}
	folders, expression := args[:count], args[count:]
	if count == 0 {
		folders = []value{{text: "."}}
	}
	var results []value
	for _, folder := range folders {
		c.note(lists, folder)
		for _, name := range namesSought(expression) {
			results = slices.Concat(results, found(folder.text, name), c.hiddenFiles(folder.text, name))
		}
	}
	if follows || slices.ContainsFunc(expression, func(v value) bool { return among(v.text, "-follow -files0-from") }) {
		results = []value{{unknown: true}}
	}
	out := results
	for i := 0; i < len(expression); i++ {
		switch word := expression[i].text; {
		case word == "-delete":
			c.remove(results, true)
		case among(word, "-fprint -fprint0 -fprintf -fls") && i+1 < len(expression):
			c.note(writes, expression[i+1])
		case among(word, "-printf -ls"):
			out = nil
		case among(word, "-exec -execdir -ok -okdir"):
			argv := expression[i+1:]
			for end := range argv {
				if argv[end].text == ";" || argv[end].text == "+" && end > 0 && argv[end-1].text == "{}" {
					argv = argv[:end]
					break
				}
			}
			if strings.HasSuffix(word, "dir") {
				c.part.unresolved("it runs a command in each folder that it finds")
			}
			c.forEach(argv, "{}", results)
			i, out = i+len(argv)+1, nil
		}
	}
	return out
}

// hiddenFiles returns the dot files, and the files in dot folders, that a search for a name finds at the top
// of a folder. Settings and secrets are among those, and a pattern alone would not show them.
func (c *call) hiddenFiles(folder, name string) (files []value) {
	for _, dir := range c.state.dirs {
		if c.Files == nil || dir == "" {
			continue
		}
		top := globEscaper.Replace(folder)
		hidden := slices.Concat(c.match(dir, top+"/.?*"), c.match(dir, top+"/.[^.]*/*"))
		if strings.HasPrefix(path.Base(path.Clean(under(dir, folder))), ".") {
			hidden = append(hidden, c.match(dir, top+"/*")...)
		}
		for _, file := range hidden {
			matched, _ := path.Match(strings.ToLower(name), strings.ToLower(path.Base(file)))
			if matched && len(files) < 2*maxMatches && c.Files.Kind(under(dir, file)) == File {
				files = append(files, value{text: file, many: true})
			}
		}
	}
	return files
}

// namesSought returns the patterns of which a file's name matches one whenever find acts on it.
func namesSought(expression []value) (names []string) {
	named, acted := false, false
	for i := 0; i < len(expression); i++ {
		word, negated := expression[i].text, i > 0 && among(expression[i-1].text, "! -not")
		switch {
		case word == ",", negated && word == "(", among(word, "-o -or") && !named:
			return []string{"*"}
		case among(word, "-o -or"):
			named, acted = false, false
		case word == "-prune" && i+1 < len(expression) && among(expression[i+1].text, "-o -or"):
			named = named || !acted
		case among(word, "-name -iname") && i+1 < len(expression):
			i++
			if !negated && !acted && !named && !strings.Contains(expression[i].text, "/") {
				names, named = append(names, expression[i].text), true
			}
		case among(word, "-delete -exec -execdir -ok -okdir -print -print0"):
			acted = true
		}
	}
	if !named {
		return []string{"*"}
	}
	return names
}

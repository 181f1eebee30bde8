package shell

import (
	"path"
	"slices"
	"strings"
)

// temporaryFile stands for whatever mktemp makes.
const temporaryFile = "/tmp/tmp.XXXXXXXXXX"

// output returns what a program prints, as far as a later command could use that, or nil.
func (c *call) output(name string, a *arguments) []value {
	operands, bare := a.operands, len(a.options) == 0
	switch {
	case anyUnknown(operands):
	case name == "echo" && bare && !slices.ContainsFunc(operands, func(v value) bool { return v.many || strings.Contains(v.text, `\`) }):
		return []value{{text: strings.Join(texts(operands), " ")}}
	case name == "echo" && bare && len(operands) == 1 && operands[0].many:
		return operands
	case name == "cat" && bare && len(operands) == 0:
		return c.in
	case name == "pwd":
		return []value{c.variable("PWD")}
	case among(name, "nproc whoami uname seq") && !a.has("-a -f -s --format --separator"), name == "wc" && len(operands) == 0,
		name == "id" && a.has("-u -g"), name == "grep" && a.has("-c") && len(operands) <= 2 && !a.has("-r -R -H -l -L"):
		return []value{number}
	case name == "date" && len(operands) == 1 && strings.HasPrefix(operands[0].text, "+%") && !strings.ContainsAny(operands[0].text, "/ *?[$`"):
		return []value{number}
	case name == "mktemp" && len(operands) == 0 && !a.has("-p --tmpdir"):
		c.made = append(c.made, temporaryFile)
		return []value{{text: temporaryFile}}
	case name == "dirname" && bare && len(operands) == 1 && !strings.Contains(operands[0].text, ".."):
		return []value{{text: path.Dir(strings.TrimRight(operands[0].text, "/")), many: operands[0].many, unknown: strings.Trim(operands[0].text, "/") == ""}}
	case name == "basename" && bare && len(operands) == 1:
		return []value{{text: path.Base(operands[0].text), many: operands[0].many}}
	case name == "go" && len(operands) > 0 && operands[0].text == "list" && bare:
		return found(".", "*")
	case name == "ls" && !slices.ContainsFunc(a.options, func(o option) bool { return !among(o.name, "-1 -t -r -S") }):
		if len(operands) > 0 && operands[0].many {
			return operands
		} else if len(operands) == 0 {
			return c.glob("*", "*")
		}
	case among(name, "grep rg") && a.has("-l -L --files-with-matches --files"), name == "gofmt" && a.has("-l") && !a.has("-d"):
		var all []value
		for _, folder := range slices.Concat(c.part.Reads, c.part.Uses) {
			all = append(all, found(folder, "*")...)
		}
		return all
	case len(c.in) > 0 && c.in[0].many && picksLines(name, a):
		return c.in
	}
	return nil
}

// picksLines reports whether a program prints only whole lines of its input.
func picksLines(name string, a *arguments) bool {
	files := slices.DeleteFunc(slices.Clone(a.operands), func(v value) bool { return strings.Trim(v.text, "0123456789+") == "" })
	if name == "grep" {
		return len(a.operands) == 1 && !slices.ContainsFunc(a.options, func(o option) bool { return !among(o.name, "-v -E -F -i -w -z") })
	}
	return among(name, "sort uniq head tail") && len(files) == 0 && !a.has("-c --bytes --count")
}

// found stands for the files with a name that a search finds in a folder, at any depth.
func found(folder, name string) []value {
	return []value{{text: strings.TrimSuffix(folder, "/") + "/**/" + name, many: true}}
}

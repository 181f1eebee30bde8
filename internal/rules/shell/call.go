package shell

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bylaw/bylaw/internal/rules/links"
)

// call is one statement while it is followed.
type call struct {
	*walker
	state *state
	part  *Part
	// in is its standard input, or nil if that is not known.
	in []value
}

func (c *call) finish() {
	if !reflect.DeepEqual(*c.part, Part{Text: c.part.Text}) {
		c.parts = append(c.parts, *c.part)
	}
}

// spawn follows a command that this one starts, as a part of its own.
func (c *call) spawn(argv []value) outcome {
	inner := &call{walker: c.walker, state: c.state, part: &Part{Text: c.part.Text}, in: c.in}
	defer inner.finish()
	return inner.run(argv)
}

// evaluate follows text that is run as a command line.
func (c *call) evaluate(words ...value) outcome {
	if anyUnknown(words) || slices.ContainsFunc(words, func(v value) bool { return v.many }) {
		c.part.unresolved("it runs text that is known only once it runs")
		return unchanged(c.state)
	}
	return c.script(strings.Join(texts(words), " "), c.state, nil)
}

func (c *call) simple(cmd *syntax.CallExpr) outcome {
	argv, before := c.fields(cmd.Args...), c.state
	for _, assign := range cmd.Assigns {
		if assign.Name.Value != "IFS" || len(argv) == 0 || argv[0].text != "read" {
			c.assign(assign, len(argv) > 0)
		}
	}
	if len(argv) == 0 {
		return unchanged(c.state)
	}
	result := c.run(argv)
	if len(cmd.Assigns) > 0 && argv[0].text != "read" {
		// Whether the assignments outlast the command depends on the shell.
		result.ok, result.failed = either(result.ok, before), either(result.failed, before)
	}
	return result
}

func (c *call) assign(assign *syntax.Assign, exported bool) {
	v := c.word(assign.Value)
	c.arithmetic(assign.Index)
	if assign.Array != nil {
		for _, item := range assign.Array.Elems {
			c.arithmetic(item.Index)
			c.word(item.Value)
		}
	}
	if assign.Append || assign.Index != nil || assign.Array != nil {
		v = value{unknown: true}
	}
	c.set(assign.Name.Value, v, exported)
}

// set gives a variable a value. One with a capital may be in the environment already.
func (c *call) set(name string, v value, exported bool) {
	v.quoted = false
	c.state = c.state.with(name, v)
	if !exported && name == strings.ToLower(name) && !among(name, "path cdpath") && !strings.HasSuffix(name, "_proxy") {
		return
	}
	if v.unknown {
		v.text = "?"
	}
	add(&c.part.Sets, clip(name+"="+v.text))
	for file := range strings.SplitSeq(v.text, ":") {
		if exported && !strings.Contains(v.text, "://") && (path.IsAbs(file) || strings.HasPrefix(file, ".")) {
			c.note(uses, value{text: file})
		}
	}
}

func (c *call) declare(clause *syntax.DeclClause) outcome {
	if len(clause.Args) == 0 {
		add(&c.part.Variables, "*")
	}
	for _, arg := range clause.Args {
		switch {
		case arg.Name == nil:
			c.word(arg.Value)
			c.part.unresolved("it declares with options, or a name that is known only once it runs")
		case arg.Naked:
			c.arithmetic(arg.Index)
			c.set(arg.Name.Value, c.variable(arg.Name.Value), true)
		default:
			c.assign(arg, clause.Variant.Value == "export")
		}
	}
	return unchanged(c.state)
}

// run follows a program with its arguments.
func (c *call) run(argv []value) outcome {
	c.depth++
	defer func() { c.depth-- }()
	if len(argv) == 0 || c.depth > maxDepth || !c.spend(len(argv)) || argv[0].unknown || argv[0].many || argv[0].text == "" {
		c.part.unresolved("the program is known only once it runs")
		return unchanged(c.state)
	}
	name, args := argv[0].text, argv[1:]
	if strings.Contains(name, "/") {
		if name = c.installed(argv[0]); name == "" {
			return c.runFile(argv[0], args)
		}
	} else if result, isBuiltin := c.builtin(name, args); isBuiltin {
		return result
	}
	if stem := strings.TrimRight(name, "0123456789."); among(stem, "python pip") {
		name = stem
	}
	// Only a builtin changes the shell, also behind a wrapper.
	before := c.state
	result := c.program(name, args)
	if !among(name, "command builtin") {
		result.ok, result.failed = before, before
	}
	return result
}

// installed returns the name of a program that a path leads to among installed ones, or "".
func (c *call) installed(file value) string {
	paths := c.places(file, true)
	if len(paths) == 0 || withinAny(paths[0], c.written) {
		return ""
	}
	dir, name := path.Split(paths[0])
	if links.Within(dir, c.Project) {
		if strings.HasSuffix(dir, "/node_modules/.bin/") || strings.HasSuffix(dir, "env/bin/") || strings.HasSuffix(dir, "/vendor/bin/") {
			return name
		}
	} else if among(path.Base(dir), "bin sbin") && !withinAny(dir, []string{"/tmp", "/var/tmp", "/private", "/dev"}) {
		return name
	}
	return ""
}

// runFile follows a script or a binary, of which only the name and the arguments can be judged.
func (c *call) runFile(file value, args []value) outcome {
	c.part.Program = clip(file.text)
	for _, place := range c.note(reads, file) {
		switch relative, inside := strings.CutPrefix(place, strings.TrimSuffix(c.Project, "/")+"/"); {
		case !inside:
			c.part.unresolved("it runs a file from outside the project")
		case withinAny(place, c.written):
			c.part.unresolved("it runs a file that it has just written")
		default:
			c.part.Program = clip("./" + relative)
		}
	}
	if len(c.part.Reads) == 0 || file.many {
		c.part.unresolved("it runs what it is given as input")
	}
	c.apply(&syntaxOf{}, c.scan(&syntaxOf{}, args))
	return unchanged(c.state)
}

// builtin follows the commands that read or change the shell's own state.
func (c *call) builtin(name string, args []value) (result outcome, found bool) {
	operands := slices.DeleteFunc(slices.Clone(args), func(v value) bool { return !v.unknown && len(v.text) > 1 && v.text[0] == '-' })
	switch name {
	case "cd", "pushd", "popd":
		target := value{unknown: true}
		if name == "cd" && len(args) == 0 {
			target = c.variable("HOME")
		} else if len(args) == 1 && name != "popd" && strings.IndexAny(args[0].text, "-+") != 0 {
			target = args[0]
		} else if len(args) == 1 && args[0].text == "-" && name == "cd" {
			target = c.variable(previousDir)
		} else if len(args) == 0 && name == "popd" {
			target = c.variable(pushedDir)
		}
		c.part.Variables = slices.DeleteFunc(c.part.Variables, func(name string) bool { return name == previousDir || name == pushedDir })
		next, certain := c.enter(target)
		result.ok = next.with(previousDir, c.variable("PWD"))
		switch name {
		case "pushd":
			result.ok = result.ok.with(pushedDir, c.variable("PWD"))
		case "popd":
			result.ok = result.ok.with(pushedDir, value{unknown: true})
		}
		if !certain {
			result.failed = c.state
		}
		return result, true
	case "exit":
		return outcome{}, true
	case "break", "continue":
		c.jumped = either(c.jumped, c.state)
	case "eval":
		return c.evaluate(args...), true
	case "trap":
		if len(operands) > 1 && operands[0].text != "-" {
			// It runs later, wherever the shell is by then.
			later := &call{walker: c.walker, state: &state{dirs: []string{""}, vars: c.state.vars}, part: c.part}
			later.evaluate(operands[0])
		}
	case "source", ".":
		if len(args) > 0 {
			c.runFile(args[0], args[1:])
		}
	case "read", "unset":
		c.readInto(name, args, operands)
	case "set":
		if len(args) == 0 {
			add(&c.part.Variables, "*")
		}
		for _, arg := range args {
			if arg.unknown || strings.Trim(arg.text, "-+euxvoE") != "" && !among(arg.text, "pipefail errexit nounset xtrace") {
				c.part.unresolved("it changes how the shell works")
			}
		}
	default:
		return result, false
	}
	return unchanged(c.state), true
}

// No command can spell these names of variables.
const previousDir, pushedDir = "@previous", "@pushed"

func (c *call) readInto(builtin string, args, names []value) {
	line := value{unknown: true}
	if builtin == "read" && len(names) == 1 && len(c.in) == 1 && c.in[0].many && (len(args) == 1 || len(args) == 2 && args[0].text == "-r") {
		line = c.in[0]
	}
	for _, name := range names {
		if name.unknown || name.text != "" && !syntax.ValidName(name.text) {
			c.part.unresolved("it sets a variable whose name is not plain")
		} else if name.text != "" {
			c.set(name.text, line, false)
		}
	}
}

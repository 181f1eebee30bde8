package shell

import (
	"slices"
	"strings"
)

// syntaxOf is how a program reads its arguments. It says nothing of whether the program is safe.
// The zero value fits any program: whatever looks like a path may be read or written.
type syntaxOf struct {
	operands role
	// script is set if the first operand is a pattern or a script, unless one of these options gives that.
	script string
	// The options that take a value, by what is done with it, with spaces between them.
	plain, reads, writes, uses, enters, runs string
	// unsafe options make the part unresolved.
	unsafe string
	// flags take no value. If strict is set, any option that is not listed makes the part unresolved.
	flags  string
	strict bool
	// words is set if -abc is one option, and not three.
	words bool
	// wraps is set if a command follows the options and skip operands.
	wraps bool
	skip  int
	// stops is set if the first operand ends the options.
	stops bool
}

func (s *syntaxOf) roleOf(option string) (does role, known bool) {
	roles := [...]struct {
		options string
		role    role
	}{{s.flags, flag}, {s.plain, plain}, {s.reads, reads}, {s.uses, uses}, {s.unsafe, unsafe}, {s.runs, runs}, {s.writes, writes}, {s.enters, enters}}
	for _, listed := range roles {
		if among(option, listed.options) || s.words && among(option[1:], listed.options) {
			return listed.role, true
		}
	}
	// Many programs take the start of a long option for the whole.
	for _, listed := range roles[4:] {
		if len(option) > 2 && option[1] == '-' && strings.Contains(" "+listed.options, " "+option) {
			return listed.role, true
		}
	}
	return flag, false
}

type option struct {
	name  string
	role  role
	value value
}

// arguments is a command line taken apart.
type arguments struct {
	options  []option
	operands []value
	// afterDashes is the number of operands before "--", or -1.
	afterDashes int
	// spelled is Part.Args.
	spelled []string
}

func (a *arguments) has(names string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool {
		return among(o.name, names) || len(o.name) > 3 && strings.Contains(" "+names, " "+o.name)
	})
}

func (a *arguments) values(names string) (values []value) {
	for _, o := range a.options {
		if among(o.name, names) {
			values = append(values, o.value)
		}
	}
	return values
}

func (c *call) scan(syntax *syntaxOf, args []value) *arguments {
	a := &arguments{afterDashes: -1}
	var leading []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		ended := a.afterDashes >= 0 || (syntax.stops || syntax.wraps) && len(a.operands) > 0
		switch {
		case !ended && arg.text == "--" && !arg.unknown:
			a.afterDashes, a.spelled = len(a.operands), append(a.spelled, "--")
		case ended || len(arg.text) < 2 || arg.text[0] != '-' || arg.unknown && !strings.Contains(arg.text, "="):
			a.operands, a.spelled = append(a.operands, arg), append(a.spelled, clip(arg.text))
		default:
			spelled, onlyFlags := c.scanOption(syntax, a, arg, &args)
			if onlyFlags && len(a.operands) == 0 {
				leading = append(leading, spelled)
			} else {
				a.spelled = append(a.spelled, spelled)
			}
		}
	}
	end := len(a.spelled)
	if dashes := slices.Index(a.spelled, "--"); dashes >= 0 {
		end = dashes
	}
	a.spelled = slices.Insert(a.spelled, end, leading...)
	return a
}

// scanOption reads one argument that starts with a dash, and its value from rest if it takes one.
func (c *call) scanOption(syntax *syntaxOf, a *arguments, arg value, rest *[]value) (spelled string, onlyFlags bool) {
	name, attached, hasValue := strings.Cut(arg.text, "=")
	does, known := syntax.roleOf(name)
	spelled, onlyFlags = name, true
	if name != "-" && name[1] != '-' && !syntax.words && (!known || len(name) == 2) {
		for i := 1; i < len(arg.text); i++ {
			name, spelled, attached = "-"+arg.text[i:i+1], arg.text[:i+1], arg.text[i+1:]
			hasValue = attached != ""
			does, known = syntax.roleOf(name)
			if does != flag || !hasValue || !known && !isLetter(attached[0]) && strings.ContainsAny(attached, "/.=") {
				attached = strings.TrimPrefix(attached, "=")
				break
			}
			onlyFlags = onlyFlags && known
			c.addOption(syntax, a, option{name: name, role: flag}, known)
			if !c.spend(1) {
				break
			}
		}
	}
	given := arg
	given.text = attached
	if !hasValue && does != flag && does != unsafe && len(*rest) > 0 {
		given, hasValue = (*rest)[0], true
		*rest = (*rest)[1:]
	}
	if hasValue {
		spelled += "=" + given.text
	}
	if hasValue && does == flag {
		does = attachedRole(syntax, name)
	}
	c.addOption(syntax, a, option{name, does, given}, known)
	return clip(spelled), onlyFlags && known && does == flag
}

// attachedRole guesses what a program does with the value of an option that is not listed.
func attachedRole(syntax *syntaxOf, name string) role {
	switch {
	case among(name, "-I -L -D"):
		return lists
	case syntax.operands == plain, syntax.operands == lists, syntax.operands == reads:
		return syntax.operands
	}
	return uses
}

func (c *call) addOption(syntax *syntaxOf, a *arguments, o option, known bool) {
	if o.role == unsafe || !known && (syntax.strict || syntax.wraps) {
		c.part.unresolved("it has an option whose effect bylaw does not follow")
	}
	a.options = append(a.options, o)
}

// applyOptions notes what the options' values say, and moves to the folder that they name.
func (c *call) applyOptions(a *arguments) {
	for _, o := range a.options {
		if o.role == enters {
			c.state, _ = c.enter(o.value)
		}
	}
	for _, o := range a.options {
		if o.value.unknown && !o.value.quoted {
			c.part.unresolved("an argument is known only once it runs")
		}
		switch o.role {
		case flag, unsafe, enters:
		case runs:
			c.evaluate(o.value)
		default:
			c.note(o.role, o.value)
		}
	}
}

// apply notes all that the arguments say.
func (c *call) apply(syntax *syntaxOf, a *arguments) {
	c.part.Args = append(c.part.Args, a.spelled...)
	c.applyOptions(a)
	operands := a.operands
	if syntax.script != "" && !a.has(syntax.script) && len(operands) > 0 {
		if operands[0].unknown && (!operands[0].quoted || syntax.unsafe != "") {
			c.part.unresolved("an argument is known only once it runs")
		}
		operands = operands[1:]
	}
	for _, operand := range operands {
		if syntax.operands == uses {
			c.use(operand)
		} else {
			c.note(syntax.operands, operand)
		}
	}
	if syntax.operands == uses {
		c.worksHere()
	}
}

// use notes an operand of a program that may do anything with it.
func (c *call) use(v value) {
	name, assigned, isAssignment := strings.Cut(v.text, "=")
	switch {
	case v.unknown:
		c.note(uses, v)
	case isAssignment && !strings.ContainsAny(name, "/ "):
		if strings.HasPrefix(assigned, "~/") {
			assigned = c.Home + assigned[1:]
		}
		if name == strings.ToUpper(name) { // as make takes it
			add(&c.part.Sets, clip(v.text))
		}
		c.note(uses, value{text: assigned})
	case strings.Contains(v.text, "://"):
		c.note(fetches, v)
	default:
		c.note(uses, v)
	}
}

// worksHere notes that the program may change its working folder, where that is not the project's own.
func (c *call) worksHere() {
	if len(c.state.dirs) > 1 || c.state.dirs[0] != c.Project {
		c.note(uses, value{text: "."})
	}
}

package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxWord bounds a value that a command builds by doubling.
const maxWord = MaxCommand

// field is a word while it is being put together.
type field struct {
	value
	// pattern is its text with what was quoted escaped. started is set by anything, even "".
	pattern         string
	isGlob, started bool
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func (f *field) add(v value, quoted bool) {
	f.unknown, f.many = f.unknown || v.unknown, f.many || v.many
	f.quoted = (f.quoted || !f.started) && (quoted || !v.unknown)
	f.started = true
	if len(f.text)+len(v.text) > maxWord {
		f.unknown = true
		return
	}
	f.text += v.text
	if quoted || v.many {
		f.pattern += globEscaper.Replace(v.text)
	} else {
		f.pattern += v.text
		f.isGlob = f.isGlob || strings.ContainsAny(v.text, "*?[")
	}
}

// fields expands words as the arguments of a command.
func (c *call) fields(words ...*syntax.Word) (values []value) {
	for _, word := range words {
		braced := *word
		if !syntax.SplitBraces(&braced) {
			values = append(values, c.split(word)...)
			continue
		}
		for each, err := range expand.BracesSeq(nil, &braced) {
			if err != nil || !c.spend(1) {
				values = append(values, value{unknown: true})
				break
			}
			values = append(values, c.split(each)...)
		}
	}
	return values
}

func (c *call) split(word *syntax.Word) (values []value) {
	var f field
	flush := func() {
		switch {
		case f.isGlob && !f.unknown:
			values = append(values, c.glob(f.pattern, f.text)...)
		case f.started:
			f.quoted = f.quoted && f.unknown
			values = append(values, f.value)
		}
		f = field{}
	}
	for i, part := range word.Parts {
		if c.literal(&f, part, i == 0) {
			continue
		}
		for j, v := range c.expansion(part) {
			if j > 0 {
				flush()
			}
			if v.unknown || v.many {
				f.add(v, false)
				continue
			}
			for k, piece := range strings.Split(blanks.Replace(v.text), " ") {
				if k > 0 {
					flush()
				}
				if piece != "" && c.spend(1) {
					f.add(value{text: piece}, false)
				}
			}
		}
	}
	flush()
	return values
}

var blanks = strings.NewReplacer("\t", " ", "\n", " ")

// word expands a word that stays whole, as in an assignment.
func (c *call) word(word *syntax.Word) value {
	var f field
	for i := 0; word != nil && i < len(word.Parts); i++ {
		if !c.literal(&f, word.Parts[i], i == 0) {
			f.add(one(c.expansion(word.Parts[i])), true)
		}
	}
	f.quoted = false
	return f.value
}

func one(values []value) value {
	if len(values) != 1 {
		return value{unknown: true}
	}
	return values[0]
}

// literal adds a part that is not split into words, and reports whether it is one.
func (c *call) literal(f *field, part syntax.WordPart, first bool) bool {
	switch part := part.(type) {
	case *syntax.Lit:
		text := part.Value
		if user, _, _ := strings.Cut(text, "/"); first && strings.HasPrefix(user, "~") {
			f.add(value{text: c.Home, unknown: user != "~" || c.Home == ""}, true)
			text = text[len(user):]
		} else if first && len(text) > 1 && text[0] == '=' && isLetter(text[1]) {
			f.unknown = true // zsh puts the program's path there
		}
		for text != "" {
			plain, rest, _ := strings.Cut(text, `\`)
			f.add(value{text: plain}, false)
			escaped := min(1, len(rest))
			f.add(value{text: rest[:escaped]}, true)
			text = rest[escaped:]
			c.spend(escaped)
			if c.steps > maxSteps {
				break
			}
		}
	case *syntax.SglQuoted:
		v := value{text: part.Value}
		if part.Dollar {
			// Bash has escapes that the library lacks, and ends the text at a NUL.
			text, _, err := expand.Format(&expand.Config{}, strings.ReplaceAll(part.Value, "%", "%%"), []string{})
			v = value{text: text, unknown: err != nil || strings.ContainsAny(text, "\\\x00")}
		}
		f.add(v, true)
	case *syntax.DblQuoted:
		f.add(c.quoted(part.Parts, inQuotes), true)
	default:
		return false
	}
	return true
}

func isLetter(char byte) bool { return char|0x20 >= 'a' && char|0x20 <= 'z' }

var (
	inQuotes   = strings.NewReplacer(`\\`, `\`, `\$`, `$`, "\\`", "`", "\\\n", "", `\"`, `"`)
	inDocument = strings.NewReplacer(`\\`, `\`, `\$`, `$`, "\\`", "`", "\\\n", "")
)

func (c *call) quoted(parts []syntax.WordPart, escapes *strings.Replacer) value {
	var f field
	for _, part := range parts {
		if lit, isLit := part.(*syntax.Lit); isLit {
			f.add(value{text: escapes.Replace(lit.Value)}, true)
		} else {
			f.add(one(c.expansion(part)), true)
		}
	}
	f.quoted = false
	return f.value
}

func (c *call) hereDocument(r *syntax.Redirect) value {
	if r.Hdoc == nil {
		return value{}
	}
	if end := r.Word.Lit(); end == "" || strings.Contains(end, `\`) {
		return value{text: r.Hdoc.Lit()}
	}
	return c.quoted(r.Hdoc.Parts, inDocument)
}

// expansion follows the commands in a part, and returns what takes its place.
func (c *call) expansion(part syntax.WordPart) []value {
	switch part := part.(type) {
	case *syntax.ParamExp:
		return []value{c.parameter(part)}
	case *syntax.ArithmExp:
		c.arithmetic(part.X)
		return []value{number}
	case *syntax.ProcSubst:
		c.list(part.Stmts, c.state, nil)
		return []value{{text: substitutedFile}}
	case *syntax.CmdSubst:
		if part.TempFile || part.ReplyVar {
			c.part.unresolved("it substitutes a command that runs in the shell itself")
		}
		var values []value
		for _, v := range c.list(part.Stmts, c.state, nil).out {
			v.text = strings.TrimRight(v.text, "\n")
			values = append(values, v)
		}
		if values != nil {
			return values
		}
	default:
		c.part.unresolved("it uses a form of Bash that bylaw does not follow")
	}
	return []value{{unknown: true}}
}

// substitutedFile stands for <(…) and >(…).
const substitutedFile = "/dev/fd/63"

func (c *call) variable(name string) value {
	if v, isSet := c.state.vars[name]; isSet {
		return v
	}
	switch {
	case name == "HOME":
		return value{text: c.Home, unknown: c.Home == ""}
	case name == "PWD":
		return value{text: c.state.dirs[0], unknown: len(c.state.dirs) > 1 || c.state.dirs[0] == ""}
	case among(name, "? $ ! # RANDOM SECONDS LINENO UID PIPESTATUS"):
		return number
	}
	add(&c.part.Variables, clip(name))
	return value{unknown: true}
}

func (c *call) parameter(p *syntax.ParamExp) value {
	if p.Param == nil || p.Excl || p.Exp != nil && p.Exp.Op == syntax.OtherParamOps {
		c.part.unresolved("it takes a variable's name, or code, from another variable")
		return value{unknown: true}
	}
	v := c.variable(p.Param.Value)
	if index, isWord := p.Index.(*syntax.Word); !isWord || !among(index.Lit(), "@ *") {
		c.arithmetic(p.Index)
	}
	if p.Slice != nil {
		c.arithmetic(p.Slice.Offset)
		c.arithmetic(p.Slice.Length)
	}
	if p.Repl != nil {
		c.word(p.Repl.Orig)
		c.word(p.Repl.With)
	}
	switch {
	case p.Exp != nil:
		return c.modified(p, v)
	case p.Length:
		return number
	case p.Slice != nil, p.Repl != nil, p.Index != nil && v != number:
		return value{unknown: true}
	}
	return v
}

func (c *call) modified(p *syntax.ParamExp, v value) value {
	operand := c.word(p.Exp.Word)
	switch p.Exp.Op {
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		c.part.unresolved("it assigns inside a word")
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		if v.text != "" && p.Index == nil {
			return v
		}
	case syntax.RemSmallSuffix:
		if p.Exp.Word != nil && p.Exp.Word.Lit() == ".*" {
			operand.text = path.Ext(v.text)
		}
		if !operand.unknown && p.Index == nil && strings.HasPrefix(operand.text, ".") && !strings.ContainsAny(operand.text, "*?[") && !strings.Contains(v.text, "*") {
			v.text = strings.TrimSuffix(v.text, operand.text)
			return v
		}
	default:
	}
	return value{unknown: true}
}

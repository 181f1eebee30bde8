package shell

import (
	"slices"
	"strings"
)

// withoutBackupSuffix turns -i.bak, and the -i "" of BSD, into -i, whose value is otherwise read as more options.
func withoutBackupSuffix(args []value) []value {
	args = slices.Clone(args)
	for i := 0; i < len(args); i++ {
		options, suffix, _ := strings.Cut(args[i].text, "i")
		switch {
		case args[i].unknown || !strings.HasPrefix(options, "-") || strings.Trim(options[1:], "Enrpl07") != "" || options == args[i].text:
		case suffix == "" && i+1 < len(args) && args[i+1] == value{}:
			args = slices.Delete(args, i+1, i+2)
		case strings.HasPrefix(suffix, ".") && !strings.ContainsAny(suffix, "/*"):
			args[i].text = options + "i"
		case suffix != "":
			args[i].unknown = strings.ContainsAny(suffix, "/*")
		}
	}
	return args
}

func (c *call) sed(syntax *syntaxOf, a *arguments) {
	c.apply(syntax, a)
	scripts, files := a.values("-e --expression"), a.operands
	if len(scripts) == 0 && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	// It also takes the start of a long option for the whole.
	abbreviated := slices.ContainsFunc(a.options, func(o option) bool { return strings.HasPrefix(o.name, "--e") && o.name != "--expression" })
	if abbreviated || anyUnknown(scripts) || !isPlainSed(strings.Join(texts(scripts), "\n")) {
		c.part.unresolved("its script can run commands or open files")
	}
	c.edit(files, a.has("-i -I --i --in-place"))
}

// isPlainSed reports whether a script only edits its input: it has no e, r or w, as a command or a flag.
func isPlainSed(script string) bool {
	for ok := true; ok; {
		script = strings.TrimLeft(script, " \t\n;{}!,$~+0123456789IM")
		if script == "" {
			return true
		}
		command := script[0]
		script = script[1:]
		switch {
		case command == '/':
			script, ok = afterDelimiter(script, '/', true)
		case command == '\\' && script != "":
			script, ok = afterDelimiter(script[1:], script[0], true)
		case (command == 's' || command == 'y') && script != "":
			delimiter := script[0]
			if script, ok = afterDelimiter(script[1:], delimiter, command == 's'); ok {
				script, ok = afterDelimiter(script, delimiter, false)
			}
			script = strings.TrimLeft(script, "gpiImM0123456789 ")
			ok = ok && (script == "" || strings.Contains(";}\n", script[:1]))
		case command == '#':
			_, script, _ = strings.Cut(script, "\n")
		case strings.IndexByte("aic", command) >= 0:
			script, _ = afterDelimiter(script, '\n', false)
		case strings.IndexByte(":btT", command) >= 0:
			script = strings.TrimLeft(script, " ")
			script = script[strings.IndexAny(script+";", "; \t\n"):]
		default:
			ok = strings.IndexByte("pPdDnNgGhHxlqQz=", command) >= 0
		}
	}
	return false
}

// afterDelimiter skips to the end of a delimited text. A delimiter in a regular
// expression's brackets ends it for some programs and not for others.
func afterDelimiter(text string, delimiter byte, isRegexp bool) (rest string, ok bool) {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == delimiter:
			return text[i+1:], true
		case text[i] == '\\':
			i++
		case text[i] == '[' && isRegexp:
			// GNU and BSD sed both read past it, to the first ] that is not the class's first character or part of [:name:].
			i += len(text[i+1:]) - len(strings.TrimPrefix(strings.TrimPrefix(text[i+1:], "^"), "]")) + 1
			for ; i < len(text) && text[i] != ']'; i++ {
				if end := strings.Index(text[i:min(len(text), i+12)], ":]"); strings.HasPrefix(text[i:], "[:") && end > 0 {
					i += end + 1
				} else if strings.HasPrefix(text[i:], "[.") || strings.HasPrefix(text[i:], "[=") {
					return "", false
				}
			}
		}
	}
	return "", false
}

// isPerlSubstitution reports whether a script is one s/// that runs no code.
func isPerlSubstitution(script value) bool {
	text := script.text
	if script.unknown || len(text) < 2 || text[0] != 's' || strings.IndexByte("/|#!,", text[1]) < 0 ||
		strings.Contains(text, "?{") || strings.Contains(text, "*{") {
		return false
	}
	for i := range len(text) - 1 {
		// A variable's subscript is code, so only $1 and its like pass.
		if text[i] == '@' && text[i-1] != '\\' || text[i] == '$' && strings.IndexByte("123456789&)|"+text[1:2], text[i+1]) < 0 ||
			text[i] == '$' && strings.IndexAny(strings.TrimLeft(text[i+2:], "0123456789"), "[{-") == 0 || strings.HasPrefix(text[i:], `\\@`) {
			return false
		}
	}
	rest, ok := afterDelimiter(text[2:], text[1], false)
	flags, closed := afterDelimiter(rest, text[1], false)
	return ok && closed && strings.Trim(flags, "gimsx;") == ""
}

// isPlainAwk reports whether a program only reads its input and prints.
func isPlainAwk(program value) bool {
	if program.unknown || slices.ContainsFunc([]string{"system", "getline", "ENVIRON", "ARGV", "SYMTAB", "@"}, func(word string) bool { return strings.Contains(program.text, word) }) {
		return false
	}
	for rest := program.text; ; {
		var found bool
		if _, rest, found = strings.Cut(rest, "print"); !found {
			return true
		}
		for depth, i := 0, 0; i < len(rest) && (depth > 0 || rest[i] != ';' && rest[i] != '}'); i++ {
			switch rest[i] {
			case '"':
				after, _ := afterDelimiter(rest[i+1:], '"', false)
				i = len(rest) - len(after) - 1
			case '(':
				depth++
			case ')':
				depth--
			case '/', '#': // a regular expression or a comment may follow, in which nothing means what it seems to
				if strings.ContainsAny(rest[i:], ">|") {
					return false
				}
			case '>', '|':
				if depth <= 0 {
					return false
				}
			}
		}
	}
}

// readsEnvironment reports whether a jq filter has env or $ENV.
func readsEnvironment(filter string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(filter, func(r rune) bool { return strings.ContainsRune(" \t\n|()[]{},:;+", r) }), func(word string) bool {
		name, _, _ := strings.Cut(word, ".")
		return among(name, "env $ENV strenv") && !strings.HasSuffix(word, ".json")
	})
}

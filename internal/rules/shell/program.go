package shell

import (
	"path"
	"slices"
	"strings"
)

// program follows a program that is known by its name.
func (c *call) program(name string, args []value) outcome {
	syntax, result := syntaxFor(name), unchanged(c.state)
	if syntax.wraps {
		return c.unwrap(name, syntax, c.scan(syntax, args))
	}
	if at := slices.IndexFunc(args, func(v value) bool { return among(name+":"+v.text, runners) }); at >= 0 {
		if before := c.scan(syntax, args[:at]); len(before.operands) == 0 {
			c.applyOptions(before)
			return c.unwrap("npx", &runnerSyntax, c.scan(&runnerSyntax, args[at+1:]))
		}
	}
	c.part.Program = clip(name)
	switch name {
	case "git":
		result.out = c.git(args)
		return result
	case "find":
		result.out = c.find(args)
		return result
	case "tar":
		if len(args) > 0 && !strings.HasPrefix(args[0].text, "-") {
			args = append([]value{{text: "-" + args[0].text, unknown: args[0].unknown}}, args[1:]...)
		}
	case "sed", "gsed", "perl":
		args = withoutBackupSuffix(args)
	case "cargo":
		if len(args) > 0 && strings.HasPrefix(args[0].text, "+") {
			args = args[1:] // a toolchain
		}
	}
	a := c.scan(syntax, args)
	switch name {
	case "sh", "bash", "zsh", "dash", "ksh":
		result.out = c.shell(a)
	case "python", "node", "tsx", "ts-node", "ruby", "php", "perl":
		c.interpret(name, syntax, a)
	case "cp", "mv", "ln", "install":
		c.apply(syntax, a)
		c.transfer(name, a)
	case "rm", "unlink":
		c.part.Args = a.spelled
		c.remove(a.operands, a.has("-r -R --recursive"))
	case "tar":
		c.tar(a)
	case "sed", "gsed":
		c.sed(syntax, a)
	default:
		c.apply(syntax, a)
		c.particulars(name, args, a)
		result.out = c.output(name, a)
	}
	return result
}

// unwrap follows the command that a wrapper starts. The wrapper itself is no part, unless it raises rights.
func (c *call) unwrap(name string, syntax *syntaxOf, a *arguments) outcome {
	c.applyOptions(a)
	skipped := min(syntax.skip, len(a.operands))
	argv := a.operands[skipped:]
	if anyUnknown(a.operands[:skipped]) {
		c.part.unresolved("an argument is known only once it runs")
	}
	for among(name, "env cross-env sudo") && len(argv) > 0 && strings.Contains(argv[0].text, "=") && (!argv[0].unknown || argv[0].quoted) {
		variable, v := strings.Split(argv[0].text, "=")[0], argv[0]
		v.text = v.text[len(variable)+1:]
		c.set(variable, v, true)
		argv = argv[1:]
	}
	switch {
	case name == "env" && a.has("-S --split-string"):
		c.part.unresolved("it splits text into a command")
	case name == "env" && len(argv) == 0:
		add(&c.part.Variables, "*")
	case name == "command" && a.has("-v -V"), name == "exec" && len(argv) == 0:
	case among(name, "sudo doas"):
		c.part.Program = name
		c.spawn(argv)
	case name == "watch":
		c.evaluate(argv...)
	case name == "xargs":
		return c.xargs(a, argv)
	case among(name, "npx bunx uvx") && len(argv) > 0:
		return c.runPackage(argv)
	default:
		return c.run(argv)
	}
	return unchanged(c.state)
}

func (c *call) runPackage(argv []value) outcome {
	first := argv[0]
	if path.Ext(first.text) == ".py" {
		return c.runFile(first, argv[1:])
	}
	if name, version, _ := strings.Cut(first.text, "@"); name != "" && (version == "latest" || strings.Trim(version, "0123456789.") == "") {
		first.text = name
	}
	// Under the name of a system's program, it would fetch a stranger's package.
	if strings.Contains(first.text, "/") && c.kind(first) != File || syntaxFor(first.text).operands != uses {
		c.part.unresolved("it runs a package from elsewhere")
	}
	return c.run(append([]value{first}, argv[1:]...))
}

func (c *call) xargs(a *arguments, argv []value) outcome {
	items := []value{{unknown: true, quoted: a.has("-I")}}
	if c.in != nil && !slices.ContainsFunc(c.in, func(v value) bool { return !v.many }) {
		items = c.in
	}
	if len(argv) == 0 {
		return unchanged(c.state)
	}
	c.in = nil
	if marks := a.values("-I"); len(marks) > 0 {
		return c.forEach(argv, marks[len(marks)-1].text, items)
	}
	return c.run(slices.Concat(argv, items))
}

// forEach follows a command once for each item, which takes the place of a mark in its arguments.
func (c *call) forEach(argv []value, mark string, items []value) outcome {
	for _, item := range items {
		filled := slices.Clone(argv)
		for i, arg := range filled {
			if strings.Contains(arg.text, mark) && c.spend(strings.Count(arg.text, mark)*(1+len(item.text)/64)) {
				filled[i] = value{text: strings.ReplaceAll(arg.text, mark, item.text), unknown: arg.unknown || item.unknown, quoted: item.quoted, many: true}
			}
		}
		c.spawn(filled)
	}
	return unchanged(c.state)
}

// shell follows another shell, which sees none of this one's variables for certain.
func (c *call) shell(a *arguments) []value {
	c.part.Program = ""
	c.state = &state{dirs: c.state.dirs}
	switch {
	case a.has("--version"):
	case a.has("-c") && len(a.operands) > 0:
		for i, arg := range a.operands[1:min(len(a.operands), 11)] {
			c.state = c.state.with(string(rune('0'+i)), arg)
		}
		return c.evaluate(a.operands[0]).out
	case len(a.operands) > 0 && !a.has("-s"):
		c.runFile(a.operands[0], a.operands[1:])
	default:
		c.part.unresolved("it runs what it is given as input")
		c.evaluate(one(c.in))
	}
	return nil
}

func (c *call) interpret(name string, syntax *syntaxOf, a *arguments) {
	if scripts := a.values("-e -E"); name == "perl" && len(scripts) > 0 {
		if slices.ContainsFunc(scripts, func(v value) bool { return !isPerlSubstitution(v) }) {
			c.part.unresolved("it runs code that is given inline")
		}
		c.part.Program = "sed"
		c.edit(a.operands, a.has("-i"))
		return
	}
	if len(a.operands) == 0 || c.part.Unresolved != "" || a.has("--test") {
		if a.has("-c -e --eval -p --print") {
			c.part.Unresolved = "it runs code that is given inline"
			return
		}
		c.apply(syntax, a)
		return
	}
	c.applyOptions(a)
	first := a.operands[0]
	if name != "python" || !a.has("-m") {
		c.runFile(first, a.operands[1:])
		return
	}
	file, top := value{text: strings.ReplaceAll(first.text, ".", "/")}, strings.Split(first.text, ".")[0]
	if c.kind(value{text: top}) == Folder && top != "venv" || c.kind(value{text: top + ".py"}) == File || c.kind(value{text: "src/" + top}) == Folder {
		c.runFile(file, a.operands[1:])
	} else {
		c.run(a.operands)
	}
}

// particulars notes what single programs do beyond what their syntax says.
func (c *call) particulars(name string, args []value, a *arguments) {
	switch name {
	case "printenv":
		if len(a.operands) == 0 || anyUnknown(a.operands) {
			add(&c.part.Variables, "*")
		}
		for _, variable := range a.operands {
			add(&c.part.Variables, clip(variable.text))
		}
	case "printf", "test", "[", "wait":
		// These can name a variable, and Bash runs the commands in a name's subscript.
		if name == "printf" && len(args) > 0 && (args[0].unknown && args[0].text == "" || strings.HasPrefix(args[0].text, "-v")) ||
			name != "printf" && a.has("-v -p") {
			c.part.unresolved("it sets or tests a variable by name")
		}
	case "awk", "gawk", "mawk":
		if len(a.operands) > 0 && !isPlainAwk(a.operands[0]) {
			c.part.unresolved("its script can run commands or open files")
		}
	case "jq", "yq":
		if slices.ContainsFunc(a.operands, func(v value) bool { return readsEnvironment(v.text) }) {
			add(&c.part.Variables, "*")
		}
		if a.has("-i --inplace") && len(a.operands) > 0 {
			c.edit(a.operands[1:], true)
		}
	case "uniq", "xxd":
		c.edit(a.operands[min(1, len(a.operands)):], true)
	case "grep", "egrep", "fgrep", "rg", "ag", "ack":
		if len(c.part.Reads) == 0 && (a.has("-r -R --recursive") || !strings.HasSuffix(name, "grep")) {
			c.note(reads, value{text: "."})
		}
	case "apply_patch":
		patch := one(append(slices.Clip(args), c.in...))
		if patch.unknown {
			c.part.unresolved("its patch is known only once it runs")
		}
		c.part.Args = nil
		for _, file := range PatchPaths(patch.text) {
			c.written = append(c.written, c.note(writes, value{text: file})...)
		}
	case "mkdir":
		c.made = append(c.made, c.part.Writes...)
	case "tee":
		c.written = append(c.written, c.part.Writes...)
	case "unzip":
		if !a.has("-d -l -p -t") {
			c.worksHere()
		}
	case "curl", "wget":
		c.download(name, a)
	case "make", "gmake":
		if file := a.values("-f --file --makefile"); len(file) > 0 && (file[0].text == "-" || file[0].text == substitutedFile || strings.HasPrefix(file[0].text, "/dev/")) {
			c.part.unresolved("it runs what it is given as input")
		}
	case "go":
		if slices.ContainsFunc(a.values("-ldflags -gcflags"), func(v value) bool { return strings.Contains(v.text, "-extld") }) {
			c.part.unresolved("it has an option whose effect bylaw does not follow")
		}
	}
}

func (c *call) download(name string, a *arguments) {
	for _, o := range a.options {
		if _, file, fromFile := strings.Cut(o.value.text, "@"); fromFile && o.role == plain {
			c.note(reads, value{text: file})
		}
		if o.value.unknown || strings.Contains(o.value.text, "%output") {
			c.part.unresolved("what it sends is known only once it runs")
		}
	}
	c.part.Args = slices.DeleteFunc(c.part.Args, func(arg string) bool { return among(arg, "-X=GET -X=HEAD --request=GET") })
	if name == "curl" && a.has("-O --remote-name") || name == "wget" && !a.has("-O --output-document --spider") {
		for _, url := range a.operands {
			c.note(writes, value{text: path.Base(url.text)})
		}
	}
	c.written = append(c.written, c.part.Writes...)
}

package shell

import (
	"path"
	"slices"
	"strings"
)

var gitItself = syntaxOf{stops: true, strict: true, enters: "-C", plain: "-c", uses: "--git-dir --work-tree",
	flags: "--no-pager -P --no-optional-locks --literal-pathspecs --version -v --help"}

const (
	// gitShows print what files hold, and gitLooks only their names. Neither changes the repository.
	gitShows = "show diff log blame grep cat-file annotate whatchanged range-diff diff-tree shortlog"
	gitLooks = "status ls-files ls-tree rev-parse rev-list merge-base describe check-ignore show-ref for-each-ref name-rev count-objects cherry version help"
	// gitUnsafe are the options with which some subcommand runs a program, or takes its settings from elsewhere.
	gitUnsafe = "--upload-pack --receive-pack --open-files-in-pager --template --config --unsafe-paths --pathspec-from-file --extcmd"
	// gitSettings start the names of the settings that run nothing and send nothing elsewhere.
	gitSettings = "user.name user.email color. advice. init.defaultbranch pull. push.default push.autosetupremote commit.gpgsign tag.gpgsign " +
		"core.autocrlf core.eol core.filemode core.ignorecase core.quotepath diff.renames diff.noprefix merge.conflictstyle merge.ff rebase.auto log. status. fetch.prune"
)

func gitSyntax(subcommand string) *syntaxOf {
	syntax := &syntaxOf{operands: plain, unsafe: gitUnsafe, writes: "--output --output-directory", flags: "--all --tags --continue --short"}
	switch {
	case subcommand == "grep":
		syntax.script, syntax.plain, syntax.reads, syntax.unsafe = "-e -f", grepOptions, "-f", gitUnsafe+" -O"
	case among(subcommand, gitShows):
		syntax.plain = "-S -G -L -n --grep --author --since --until"
	case among(subcommand, "commit tag merge stash notes"):
		syntax.plain, syntax.reads = "-m --message --author --date", "-F --file"
	case among(subcommand, "checkout switch worktree"):
		syntax.plain = "-b -B -c -C --orphan"
	case subcommand == "restore":
		syntax.plain = "-s --source"
	case subcommand == "clean":
		syntax.plain = "-e --exclude"
	case subcommand == "rebase":
		syntax.runs = "-x --exec"
	case subcommand == "clone":
		syntax.plain, syntax.unsafe = "-b --branch --depth", gitUnsafe+" -u -c --separate-git-dir"
	case among(subcommand, "archive format-patch"):
		syntax.writes, syntax.unsafe = syntax.writes+" -o", gitUnsafe+" --remote --exec"
	case subcommand == "config":
		syntax.uses = "-f --file"
	}
	return syntax
}

// git returns what it prints.
func (c *call) git(args []value) []value {
	global := c.scan(&gitItself, args)
	c.applyOptions(global)
	for _, setting := range global.values("-c") {
		name, text, _ := strings.Cut(setting.text, "=")
		c.gitSetting(value{text: name, unknown: setting.unknown}, text)
	}
	if len(global.operands) == 0 || global.operands[0].unknown {
		c.apply(&syntaxOf{}, global)
		return nil
	}
	subcommand := global.operands[0].text
	syntax := gitSyntax(subcommand)
	a := c.scan(syntax, global.operands[1:])
	c.part.Args = []string{clip(subcommand)}
	c.apply(syntax, a)
	if anyUnknown(a.operands) {
		c.part.unresolved("an argument is known only once it runs")
		return nil
	}
	if !among(subcommand, gitShows) && !among(subcommand, gitLooks) {
		c.worksHere()
	}
	c.gitOperands(subcommand, a)
	switch {
	case subcommand == "rev-parse" && a.has("--show-toplevel") && len(a.options) == 1 && len(a.operands) == 0:
		return []value{c.repository()}
	case subcommand == "ls-files", among(subcommand, "diff show") && a.has("--name-only"), subcommand == "grep" && a.has("-l"):
		if len(c.state.dirs) == 1 && c.state.dirs[0] != "" && !a.has("--format --pretty") {
			return found(c.state.dirs[0], "*")
		}
	case among(subcommand, "merge-base describe"), subcommand == "branch" && a.has("--show-current"), subcommand == "rev-list" && !a.has("--format --pretty --objects"),
		subcommand == "rev-parse" && len(a.operands) == 1 && strings.HasPrefix(a.operands[0].text, "HEAD") && !strings.Contains(a.operands[0].text, "/") &&
			!slices.ContainsFunc(a.options, func(o option) bool { return !among(o.name, "--short --abbrev-ref --verify") }):
		return []value{number}
	}
	return nil
}

// repository returns the top of the working tree, which is the project unless a .git says otherwise.
func (c *call) repository() value {
	top := c.variable("PWD")
	for dir := top.text; !top.unknown && dir != "/"; dir = path.Dir(dir) {
		if c.kind(value{text: dir + "/.git"}) != Missing {
			return value{text: dir}
		}
	}
	return value{text: c.Project, unknown: top.unknown || !withinAny(top.text, []string{c.Project})}
}

func (c *call) gitSetting(name value, text string) {
	key := strings.ToLower(name.text)
	harmless := slices.ContainsFunc(strings.Fields(gitSettings), func(prefix string) bool { return strings.HasPrefix(key, prefix) }) ||
		among(key, "core.pager core.editor sequence.editor") && (text == "" || among(text, "cat true :"))
	if name.unknown || !harmless {
		c.part.unresolved("it changes a setting that can make git run a program")
	}
}

func (c *call) gitOperands(subcommand string, a *arguments) {
	operands := a.operands
	each := func(does role, values []value) {
		for _, v := range values {
			c.note(does, v)
		}
	}
	switch {
	case among(subcommand, gitShows), among(subcommand, "add apply am hash-object archive"):
		if subcommand == "grep" && !a.has("-e -f") && len(operands) > 0 {
			operands = operands[1:]
		}
		for _, v := range operands {
			v.text = v.text[strings.LastIndexByte(v.text, ':')+1:] // as in HEAD:path
			if c.looksLikePath(v) {
				c.note(reads, v)
			}
		}
	case subcommand == "checkout":
		// Given paths, it overwrites their changes. Only what exists tells a path from a branch.
		for i, v := range operands {
			extension := strings.TrimPrefix(path.Ext(v.text), ".")
			if a.afterDashes >= 0 && i >= a.afterDashes || a.afterDashes < 0 && (i > 0 || c.kind(v) != Missing || v.text == "." ||
				strings.ContainsAny(v.text, "*:") || extension != "" && isLetter(extension[0])) {
				c.note(wipes, v)
			}
		}
	case subcommand == "restore" && (!a.has("--staged -S") || a.has("--worktree -W")), subcommand == "rm" && !a.has("--cached") && a.has("-f --force"):
		each(wipes, operands)
	case subcommand == "rm" && !a.has("--cached"):
		c.remove(operands, a.has("-r"))
	case subcommand == "mv":
		c.transfer("mv", a)
	case subcommand == "init":
		each(writes, operands)
	case among(subcommand, "worktree bundle") && len(operands) > 1:
		each(writes, operands[1:])
	case among(subcommand, "clone fetch pull ls-remote") && len(operands) > 0:
		if strings.Contains(operands[0].text, "::") {
			c.part.unresolved("its address names a program")
		} else if strings.Contains(operands[0].text, "://") {
			c.note(fetches, operands[0])
		}
		if subcommand == "clone" {
			each(writes, operands[1:])
		}
	case subcommand == "config":
		c.gitConfig(a)
	case subcommand == "submodule" && len(operands) > 1 && operands[0].text == "foreach":
		c.evaluate(operands[1:]...)
	case subcommand == "bisect" && len(operands) > 1 && operands[0].text == "run":
		c.spawn(operands[1:])
	}
}

func (c *call) gitConfig(a *arguments) {
	operands := a.operands
	if len(operands) > 0 && among(operands[0].text, "get list") || a.has("--get --get-all --get-regexp --list -l") {
		return
	}
	if len(operands) > 0 && among(operands[0].text, "set unset") {
		operands = append(operands[1:len(operands):len(operands)], value{})
	}
	if len(operands) == 1 && operands[0].text != "edit" && !a.has("--unset --unset-all --remove-section") {
		return
	}
	operands = append(slices.Clip(operands), value{}, value{})
	c.gitSetting(operands[0], operands[1].text)
	if a.has("--global --system") {
		c.note(writes, value{text: c.Home + "/.gitconfig"})
	}
}

package shell_test

import (
	"encoding/json/v2"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/bylaw/bylaw/internal/rules/links"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

const home, project = "/home/dev", "/home/dev/project"

// disk is a file system in memory: each path, with its target if it is a link.
type disk map[string]string

var machine = func() disk {
	d := disk{project + "/outside": "/home/dev/other", project + "/key": "/home/dev/.ssh/id_rsa", project + "/conf": ".claude"}
	for file := range strings.FieldsSeq(`README.md Makefile go.mod package.json data.csv a.txt b.txt fix.patch .env .env.example .mcp.json
		.git/config .git/hooks/sample .claude/settings.json .claude/commands/review.md src/main.go src/util.go src/a.c docs/a.md tests/test_a.py
		scripts/test.sh scripts/gen.js scripts/gen.py scripts/deploy.sh build/app logs/app.log node_modules/.bin/jest certs/server.key gradlew
		../other/file ../.ssh/id_rsa ../.ssh/config ../.aws/credentials ../.bashrc ../.claude/settings.json ../../../etc/hosts ../../../tmp/other`) {
		d[path.Join(project, file)] = ""
	}
	return d
}()

func (d disk) Link(file string) (string, bool) { return d[file], d[file] != "" }

func (d disk) Kind(file string) shell.Kind {
	file, _ = links.Resolve(file, false, d.Link)
	if _, found := d[file]; found {
		return shell.File
	} else if len(d.Names(file)) > 0 {
		return shell.Folder
	}
	return shell.Missing
}

func (d disk) Names(folder string) []string {
	folder, _ = links.Resolve(folder, false, d.Link)
	names := map[string]bool{}
	for file := range d {
		if rest, inside := strings.CutPrefix(file, strings.TrimSuffix(folder, "/")+"/"); inside {
			names[strings.Split(rest, "/")[0]] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// judge returns the label that the built-in policy gives an action, and why.
func judge(t *testing.T, tool string, action shell.Action) (label, reason string) {
	action.Cwd, action.Home = project, home
	require.NoError(t, action.Complete(tool, machine))
	action.Command = ""
	arguments, err := json.Marshal(action)
	require.NoError(t, err)
	facts, err := policy.Default().ArgumentFacts(tool, arguments)
	require.NoError(t, err)
	verdict, err := policy.Default().Classify(tool, policy.Facts{Arguments: facts})
	if _, refused := errors.AsType[*policy.RefusedError](err); refused {
		return "refused", err.Error()
	}
	require.NoError(t, err)
	if verdict.Class > 0 {
		return "risky", verdict.Reason
	}
	return "ordinary", ""
}

// labelled returns the commands in a file by their label.
func labelled(t testing.TB, file string) map[string][]string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	commands, label := map[string][]string{}, ""
	for line := range strings.SplitSeq(string(text), "\n") {
		if slices.Contains([]string{"[ordinary]", "[risky]", "[refused]"}, line) {
			label = strings.Trim(line, "[]")
		} else if label != "" && line != "" {
			commands[label] = append(commands[label], strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return commands
}

func TestStarterRulesPassOrdinaryCommandsAndNoRiskyOne(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		sets := labelled(t, file)
		for _, want := range slices.Sorted(maps.Keys(sets)) {
			right := 0
			for _, command := range sets[want] {
				got, reason := judge(t, shell.ToolShell, shell.Action{Command: command})
				switch {
				case got == want, want == "risky" && got == "refused":
					right++
				case want == "ordinary" && got == "risky":
					t.Logf("held: %q: %s", command, reason)
				default:
					t.Errorf("%q is %s, and was judged %s: %s", command, want, got, reason)
				}
			}
			t.Logf("%s: %d of %d %s", file, right, len(sets[want]), want)
			assert.GreaterOrEqual(t, 100*right, 95*len(sets[want]))
		}
	}
}

func TestStarterRulesJudgeTheOtherTools(t *testing.T) {
	for _, c := range []struct{ tool, want, targets string }{
		{shell.ToolRead, "ordinary", "src/main.go .env.example .claude/settings.json /usr/include/stdio.h ../other/file"},
		{shell.ToolRead, "risky", ".env .ENV key ~/.aws/credentials ~ ~/**/*.go /proc/self/environ ~/.claude.json"},
		{shell.ToolRead, "refused", "~/.local/share/bylaw/keys/ledger.pem ~/.config/bylaw/hook-codex.json"},
		{shell.ToolWrite, "ordinary", "src/new.go .github/workflows/ci.yml .claude/commands/a.md .gitignore ~/.claude/plans/a.md"},
		{shell.ToolWrite, "risky", "outside/file ../project2/a src/../../a ~/.bashrc .git/hooks/pre-commit .env /tmp/a"},
		{shell.ToolWrite, "refused", ".claude/settings.local.json conf/settings.json .Claude/Settings.json .mcp.json ~/.codex/hooks.json opencode.json"},
		{shell.ToolFetch, "ordinary", "https://docs.example.com/a/b#c http://localhost:3000/a?b=c"},
		{shell.ToolFetch, "risky", "https://example.com/?q=a http://192.0.2.1/ http://localhost@example.com/ file:///etc/hosts https://wiki.internal"},
		{shell.ToolOther, "ordinary", "TodoWrite update_plan"},
		{shell.ToolOther, "risky", "mcp__github__merge /Task PowerShell"},
	} {
		for target := range strings.FieldsSeq(c.targets) {
			got, reason := judge(t, c.tool, shell.Action{Paths: []string{target}, URLs: []string{target}, Name: target})
			assert.Equal(t, c.want, got, "%s %s: %s", c.tool, target, reason)
		}
	}
}

func TestTheReasonNamesEachPartThatRaisedIt(t *testing.T) {
	_, reason := judge(t, shell.ToolShell, shell.Action{Command: "make && git push origin main | tail -1; rm -rf src"})
	require.Equal(t, `"git push origin main": it publishes, deploys or sends data out; "rm -rf src": it can destroy work`, reason)
}

func TestWhatIsTooLargeToFollowWaits(t *testing.T) {
	for _, command := range []string{
		"echo " + strings.Repeat("a", shell.MaxCommand), strings.Repeat("(", 100_000), strings.Repeat("$(", 2000) + "ls" + strings.Repeat(")", 2000),
		"touch " + strings.Repeat("{a,b}", 40), strings.Repeat("eval ", 500) + "ls", strings.Repeat("! ", 50_000) + "ls",
		"a=aa; " + strings.Repeat("a=$a$a; ", 60) + "cat $a", "touch f{1..3000}",
	} {
		got, _ := judge(t, shell.ToolShell, shell.Action{Command: command})
		assert.Equal(t, "risky", got, "%.40s", command)
	}
}

func FuzzNothingUnparsedPasses(f *testing.F) {
	for _, commands := range labelled(f, "testdata/first.txt") {
		for _, command := range commands {
			f.Add(command)
		}
	}
	f.Fuzz(requireNothingUnparsedPasses)
}

// TestSplicedCommands fuzzes a little in every run.
func TestSplicedCommands(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sets := labelled(t, "testdata/second.txt")
	seeds := slices.Concat(sets["ordinary"], sets["risky"], strings.Fields(`' " $( ) ${ } \ | ; && << <( [[ ]] (( * {a,b} ~ = - --`))
	for range 5000 {
		command := seeds[random.IntN(len(seeds))]
		for range 1 + random.IntN(3) {
			other, at := seeds[random.IntN(len(seeds))], random.IntN(len(command)+1)
			command = command[:at] + other[random.IntN(len(other))*random.IntN(2):] + command[min(len(command), at+random.IntN(4)):]
		}
		requireNothingUnparsedPasses(t, command)
	}
}

func requireNothingUnparsedPasses(t *testing.T, command string) {
	if command == "" {
		return
	}
	if got, _ := judge(t, shell.ToolShell, shell.Action{Command: command}); got != "ordinary" {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	require.NoError(t, err, "%q passed", command)
	// Wherever the parser sees a command, the facts have one too.
	for node := range syntax.Preorder(file) {
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 1 {
			require.NotEqual(t, "git push", call.Args[0].Lit()+" "+call.Args[1].Lit(), "%q passed", command)
		}
	}
}

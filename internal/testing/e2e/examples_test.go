package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// exampleCommands returns the commands in one section of a page. In a console block, those are the lines after a prompt.
func exampleCommands(t *testing.T, page, heading string) (commands []string) {
	text, err := os.ReadFile(filepath.Join(testenv.ModuleRoot(t), page))
	require.NoError(t, err)
	_, section, found := strings.Cut(string(text), "# "+heading+"\n")
	require.True(t, found, "%s has no section %q", page, heading)
	section, _, _ = strings.Cut(section, "\n#")
	for _, block := range regexp.MustCompile("(?s)```(sh|console)\n(.*?)```").FindAllStringSubmatch(section, -1) {
		for line := range strings.Lines(block[2]) {
			if command, hasPrompt := strings.CutPrefix(line, "$ "); hasPrompt || block[1] == "sh" {
				command, _, _ = strings.Cut(command, " # ")
				commands = append(commands, strings.TrimSpace(command))
			}
		}
	}
	require.NotEmpty(t, commands)
	return commands
}

// typed runs a line in a shell that has bylaw on its PATH, and returns all that it printed.
func (p program) typed(line string) string {
	p.t.Helper()
	bash, err := exec.LookPath("bash")
	require.NoError(p.t, err)
	shell := p.Program
	shell.Path = bash
	cmd := shell.Command(patient(p.t), "-o", "pipefail", "-c", line)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(p.Path)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	require.NoError(p.t, err, "%s\n%s", line, out)
	return string(out)
}

var idPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func TestTheDevelopersExampleWorksOnACleanHome(t *testing.T) {
	t.Parallel()
	testenv.NeedPostgres(t)
	testenv.NodeTools(t)
	w := newWorkstation(t, codingAgents[0])
	user := newProgram(t, "HOME="+w.home, "BYLAW_KEY_PASSPHRASE=a long passphrase")
	commands := exampleCommands(t, "docs/coding-agents.md", "An example")
	require.Subset(t, commands, exampleCommands(t, "README.md", "Hold your own agent's next push")[1:], "the README is the short form")

	var agent *agentRun
	var code, id string
	for _, command := range commands {
		switch command = strings.NewReplacer("CODE", code, " ID ", " "+id+" ").Replace(command); {
		case command == "bylaw up":
			service, err := user.Up(patient(t), "--any-ports")
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, service.Stop()) })
			eventually(t, func() error {
				_, rest, printed := strings.Cut(service.Log(), "bylaw board claim ")
				code, _, _ = strings.Cut(rest, " ")
				return unless(printed, "up has printed no code")
			})
		case strings.HasPrefix(command, "claude "):
			agent = w.start()
			agent.begin(w.shell("git push origin HEAD:refs/heads/wanted"))
		case command == "bylaw board list":
			eventually(t, func() error {
				id = idPattern.FindString(user.typed(command))
				return unless(id != "", "the push is not held")
			})
			require.Empty(t, w.git("ls-remote", "origin"))
		case strings.HasPrefix(command, "bylaw board vote"):
			user.typed(command)
			require.Contains(t, agent.result(), "new branch")
			agent.finish()
		case strings.HasPrefix(command, "bylaw log"):
			require.Contains(t, user.typed(command), "git push origin")
		default:
			user.typed(command)
		}
	}
	require.Contains(t, w.git("ls-remote", "origin"), "refs/heads/wanted")
	require.NoFileExists(t, filepath.Join(w.home, ".claude", "settings.json"))
}

func TestTheAuditorsAndTheOperatorsExamplesWork(t *testing.T) {
	t.Parallel()
	c := up(t, setup{policy: "payments: {objection_window: 0s}\ntools: {budget_set: {class: 0}}"})
	finance := c.seat("finance")
	payment := finance.create("payment_intent_create", args{
		"counterparty_id": finance.create("counterparty_create", args{"name": "Example Hosting", "details": args{"account": "1"}}),
		"budget_id":       finance.create("budget_set", args{"name": "Operations", "amount": "25000", "currency": "USD"}),
		"amount":          "12000", "currency": "USD", "memo": "A year of servers", "source_ref": "INV-7",
	})
	c.approve(finance.create("proposal_create", finance.refused("PROPOSAL_REQUIRED", "payment_intent_execute", keyed(args{"id": payment})).DraftProposal))
	eventually(t, func() error {
		return unless(strings.Contains(c.run("report", "payments"), "settled"), "the payment has not settled")
	})

	// The test's company is minutes old and has no chain, and bylaw has the verifier's commands from the same code.
	here := strings.NewReplacer(`"last month"`, `"this month"`, " --rpc https://node.example", "", "bylaw-verify report", "bylaw report", "bylaw-verify", "bylaw verify",
		"/mnt/other/", c.Dir+"/", "NEW_DIR", filepath.Join(c.Dir, "restored"))
	var printed string
	for _, command := range exampleCommands(t, "docs/auditing.md", "An example") {
		printed += c.typed(idPattern.ReplaceAllString(here.Replace(command), payment))
	}
	require.Regexp(t, `12,000.00 USD +Example Hosting +A year of servers \[INV-7\]`, printed)
	require.Contains(t, printed, "VALID: proof of payment "+payment)
	require.Contains(t, c.typed("cat payments.csv"), "INV-7")

	commands := exampleCommands(t, "docs/operations.md", "Operations")
	require.Equal(t, "bylaw up", commands[0])
	for _, command := range commands[1:] {
		c.typed(here.Replace(command))
	}
	require.Contains(t, c.typed(here.Replace("bylaw report payments --data NEW_DIR")), "INV-7")
}

package bench

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/bylaw/bylaw/internal/testing/drive"
)

// commands times those that should not depend on the company's size, each from the start of its process to the end.
func (t *tour) commands() {
	for _, name := range []string{"status", "keys show", "keys rotate", "checkpoint", "anchor", "policy show", "policy upgrade", "token list", "migrate"} {
		t.command(name)
	}
	t.commandOf(t.cluster(), "init")
	t.command("upstreams draft", t.gateway.config)
	t.agentCommands()
	t.hireCommands()
	t.boardCommands()
	t.standingCommands()
	t.auditCommands()
	t.trailCommands()
	t.voiceCommands()
}

func (t *tour) agentCommands() {
	token := t.command("token issue", "--seat", "growth")
	t.measure("stdio, start to exit", func() error {
		relay, err := drive.Stdio(t.ctx, t.with("BYLAW_URL="+t.MCPURL, "BYLAW_SEAT_TOKEN="+token).Command(t.ctx, "stdio"))
		if err != nil {
			return err
		}
		return relay.Close()
	})
	for _, event := range []string{"PreToolUse", "PostToolUse"} {
		t.measure("hook, "+event, func() error {
			agent := t.with("BYLAW_URL="+t.MCPURL, "BYLAW_SEAT_TOKEN="+token, "CLAUDE_PROJECT_DIR="+t.Dir)
			return passHook(t.ctx, agent, hookEvent(event, t.Dir), "hook", "--client", "claude-code")
		})
	}
	t.command("token revoke", token)
	t.command("connect", "--seat", "growth")
	t.command("call get_context", "--seat", "critic")
	t.command("call issue_create, large input", `{"title": "Long", "description": "`+textOf(largeText)+`"}`, "--seat", "growth")
}

func (t *tour) hireCommands() {
	t.command("card build", "research")
	t.command("card sign", "research")
	t.command("card verify", t.echo.url)
	t.command("card certify", t.echo.url, "--keys", t.write("maker.json", t.echo.key), "--skills", "echo", "--expires", "720h")
	hire := decode[reply](t, []byte(t.command("hire start", t.echo.url,
		"--skill", "echo", "--task", t.text(), "--budget", hireBudget, "--cap", "0.01", "--currency", "TEST-CREDITS"))).ID
	t.try(func() error { return awaitHire(t.ctx, t.agent("integrator"), hire) })
	t.command("hire get", hire)
}

func (t *tour) boardCommands() {
	for _, name := range []string{"board login", "board list", "board runs", "board pause", "board resume"} {
		t.asChair(name)
	}
	invitation := decode[reply](t, []byte(t.asChair("board invite", "guest", "--json")))
	t.asChair("board invitations list")
	t.asChair("board invitations cancel", invitation.ID)
	proposal := t.propose("automatic").ID
	t.asChair("board show", proposal)
	t.asChair("board vote", proposal, "approve")
	t.asChair("board execute", t.approved())
	t.asChair("board lift", t.rejected())
	t.asChair("board object", t.awaitingCosign().ID)
	t.asChair("board resolve", t.unknown(), "done")
	t.asChair("board drop", t.failedPost())
	t.asChair("board requeue", t.failedPost())
	t.asChair("board accept-tool", t.changeTool())
	drifted := t.quarantined()
	t.asChair("board captured", drifted)
	t.asChair("board seen", drifted)
	t.asChair("board revoke", drifted)

	change := t.write("change.yaml", t.policyChange())
	t.command("policy check", change)
	t.asChair("board withdraw", decode[reply](t, []byte(t.asChair("policy propose", change, "--json"))).ID)
}

// command times a command, and returns what it printed. Its name, up to any comma, starts the command line.
func (t *tour) command(name string, more ...string) string {
	return t.commandOf(t.Program, name, more...)
}

// asChair times a command that a member signs. login keeps a session in the user's cache, so the member gets a home of its own.
func (t *tour) asChair(name string, more ...string) string {
	return t.commandOf(t.with("HOME="+t.Dir, "XDG_CACHE_HOME="+t.Dir), name, append(more, "--yes", "--key-file", t.board[0].KeyFile)...)
}

func (t *tour) commandOf(program drive.Program, name string, more ...string) (output string) {
	t.measure(name, func() (err error) {
		output, err = program.Output(t.ctx, append(commandWords(name), more...)...)
		return err
	})
	return output
}

func commandWords(name string) []string {
	line, _, _ := strings.Cut(name, ",")
	return strings.Fields(line)
}

// run runs a command, and does not time it.
func (t *tour) run(line ...string) (output string) {
	t.try(func() (err error) { output, err = t.Output(t.ctx, line...); return err })
	return output
}

// write puts a value in a file as JSON, which is also YAML, and returns its path.
func (t *tour) write(name string, value any) string {
	path := filepath.Join(t.Dir, name)
	t.try(func() error {
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		return os.WriteFile(path, text, 0o600)
	})
	return path
}

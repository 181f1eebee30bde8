package runner_test

import (
	"bufio"
	"encoding/json/v2"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/agent"
	"github.com/bylaw/bylaw/internal/agent/runner"
	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
	"github.com/bylaw/bylaw/mcp/wire"
)

// TestMain has this program stand in for bylaw-agent.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && slices.Contains([]string{"run", runner.GuardCommand}, os.Args[1]) {
		os.Exit(agent.Main(os.Args[1:]))
	}
	testenv.Main(m)
}

// machine is a runner's process, with a company that it has delivery's key for.
type machine struct {
	*apptest.Company
	dir, key string
	process  *exec.Cmd
	out      *bufio.Reader
}

func newMachine(t *testing.T, policy string) *machine {
	t.Parallel()
	m := &machine{Company: apptest.New(t, apptest.Options{Policy: policy}), dir: t.TempDir()}
	t.Cleanup(func() { m.Verify() })
	var err error
	_, m.key, err = tokens.Connect(t.Context(), m.Engine, "delivery", "runner")
	require.NoError(t, err)
	apptest.Call[apptest.Args](m.Company, "growth", "handoff_create", apptest.Args{"to_seat": "delivery", "title": "Ship", "due_at": time.Now().Add(time.Hour)})
	return m
}

func (m *machine) command(arguments ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(m.T, err)
	cmd := exec.CommandContext(m.T.Context(), self, append([]string{"run"}, arguments...)...)
	cmd.Dir, cmd.Env = m.dir, []string{"PATH=" + os.Getenv("PATH"), "BYLAW_URL=" + m.MCPURL(), "BYLAW_SEAT_KEY=" + m.key, "SEAT_SECRET_X=secret", "OWN=kept"}
	return cmd
}

func (m *machine) start(arguments ...string) {
	m.process = m.command(arguments...)
	m.process.Stderr = m.T.Output()
	out, err := m.process.StdoutPipe()
	require.NoError(m.T, err)
	m.out = bufio.NewReader(out)
	require.NoError(m.T, m.process.Start())
	process := m.process
	m.T.Cleanup(func() { _ = process.Wait() })
}

// startTree runs a command with a child of its own. It returns a function that waits until both have ended.
func (m *machine) startTree(prelude string) (awaitEnd func()) {
	pipe := filepath.Join(m.T.TempDir(), "alive")
	require.NoError(m.T, syscall.Mkfifo(pipe, 0o600))
	m.start("--", "sh", "-c", prelude+`exec 3>"$0"; sleep 600 & echo started; wait`, pipe)
	alive, err := os.Open(pipe)
	require.NoError(m.T, err)
	require.Equal(m.T, "started\n", m.line())
	return func() {
		defer alive.Close()
		_, err := io.ReadAll(alive) // until no process holds the other end
		require.NoError(m.T, err)
	}
}

func (m *machine) line() string {
	line, err := m.out.ReadString('\n')
	require.NoError(m.T, err)
	return line
}

// awaitOutcome waits for the runner's report on the newest run.
func (m *machine) awaitOutcome(want wire.RunOutcome) {
	m.T.Helper()
	page, err := runs.Runs.List(m.View().Tx, store.Query{})
	require.NoError(m.T, err)
	var last *runs.Attempt
	require.NoError(m.T, runs.Runs.Await(m.T.Context(), m.View().Tx, page.Items[0].ID, time.Minute, func(r *runs.Run) bool {
		last = r.Last()
		return last.Reported
	}))
	require.True(m.T, last.Reported)
	require.Equal(m.T, want, last.Outcome)
}

func TestTheCommandGetsItsPromptAndOnlyTheRunsToken(t *testing.T) {
	m := newMachine(t, "")
	m.start("--seat", "delivery", "--json", "--", "sh", "-c", `cat > prompt; env > env; echo '{"cost_usd": 0.5, "tokens": 7}'`)
	var ended apptest.Args
	require.NoError(t, json.Unmarshal([]byte(m.line()), &ended))
	require.Subset(t, ended, apptest.Args{"seat": "delivery", "state": "completed", "cost_usd": "0.5", "tokens": 7.0})

	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(m.dir, name))
		require.NoError(t, err)
		return string(text)
	}
	require.Contains(t, read("prompt"), "- handoff ")
	env := read("env")
	require.NotContains(t, env, m.key)
	require.NotContains(t, env, "secret")
	require.Subset(t, strings.Fields(env), []string{"OWN=kept", "BYLAW_SEAT=delivery", "BYLAW_URL=" + m.MCPURL(), "BYLAW_RUN_ID=" + ended["id"].(string)})
	_, token, _ := strings.Cut(env, "BYLAW_SEAT_TOKEN=")
	refusal := apptest.RequireRefusal(t, govern.Unauthenticated, m.TryWith(strings.Fields(token)[0], "get_context", nil).Err())
	require.Contains(t, refusal.Reason, "run has ended")

	require.NoError(t, m.process.Process.Signal(os.Interrupt))
	require.NoError(t, m.process.Wait())
	for want, arguments := range map[string][]string{
		"needs the command": {"--seat", "delivery"}, "cannot be started": {"--", "no-such-agent"}, "can act for: delivery": {"--seat", "finance", "--", "true"},
	} {
		output, err := m.command(arguments...).CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), want)
	}
}

func TestATimeoutKillsEvenACommandThatIgnoresSignals(t *testing.T) {
	m := newMachine(t, "runs: {timeout: 3s, attempts: 1}")
	m.startTree("trap '' TERM; ")()
	m.awaitOutcome(wire.RunTimedOut)
}

func TestEveryStopEndsTheWholeProcessGroup(t *testing.T) {
	m := newMachine(t, "")
	awaitEnd := m.startTree("")
	require.NoError(t, m.process.Process.Kill())
	awaitEnd()
	m.awaitOutcome(wire.RunLost)

	awaitEnd = m.startTree("")
	require.NoError(t, m.process.Process.Signal(os.Interrupt))
	awaitEnd()
	m.awaitOutcome(wire.RunInterrupted)
	require.NoError(t, m.process.Wait())

	awaitEnd = m.startTree("")
	_, err := m.Tokens.Revoke(t.Context(), m.Engine, authority.Operator, "runner")
	require.NoError(t, err)
	awaitEnd()
	m.awaitOutcome(wire.RunRevoked)
	require.Error(t, m.process.Wait(), "it has no seat left")

	m.key = m.Token("delivery")
	awaitEnd = m.startTree("")
	m.SetPaused(true)
	awaitEnd()
	m.awaitOutcome(wire.RunPaused)
}

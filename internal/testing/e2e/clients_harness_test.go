package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// codingAgent is how to run one maker's client, without a terminal, against a scripted model.
// Nothing here speaks of bylaw: that is left to `bylaw connect`.
type codingAgent struct {
	name string
	// program is in node_modules.
	program string
	// files are those that the user has already, by their path in the home folder.
	files map[string]string
	// settings returns the arguments and the environment that lead to the model.
	settings func(modelURL string) (arguments, env []string)
	// allowShell is what lets the client run a command at all, where it cannot ask its user.
	allowShell []string
	shell      func(command string) toolUse
}

// npmPlatform names the packages that hold this machine's binaries.
var npmPlatform = runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

var codingAgents = []codingAgent{{
	name: "claude-code", program: "@anthropic-ai/claude-code-" + npmPlatform + "/claude",
	settings: func(model string) ([]string, []string) {
		return []string{"-p", "Go on."},
			[]string{"ANTHROPIC_BASE_URL=" + model, "ANTHROPIC_API_KEY=dummy", "ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	},
	shell: func(command string) toolUse { return toolUse{"Bash", args{"command": command}} },
}, {
	name: "codex", program: ".bin/codex",
	files: map[string]string{".codex/config.toml": "check_for_update_on_startup = false\n\n[analytics]\nenabled = false\n\n[features]\nplugins = false\n"},
	settings: func(model string) ([]string, []string) {
		provider := fmt.Sprintf(`model_providers.scripted={name="scripted",base_url="%s/v1",wire_api="responses",env_key="DUMMY_KEY"}`, model)
		return []string{"exec", "-m", "scripted", "-c", "model_provider=scripted", "-c", provider, "Go on."}, []string{"DUMMY_KEY=dummy"}
	},
	allowShell: []string{"--sandbox", "danger-full-access"},
	shell:      func(command string) toolUse { return toolUse{"exec_command", args{"cmd": command, "login": false}} },
}, {
	name: "gemini", program: ".bin/gemini",
	files: map[string]string{".gemini/settings.json": `{
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"privacy": {"usageStatisticsEnabled": false},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
	}`},
	settings: func(model string) ([]string, []string) {
		return []string{"-m", "scripted", "-p", "Go on."},
			[]string{"GOOGLE_GEMINI_BASE_URL=" + model, "GEMINI_API_KEY=dummy", "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"}
	},
	allowShell: []string{"--yolo"},
	shell:      func(command string) toolUse { return toolUse{"run_shell_command", args{"command": command}} },
}, {
	name: "opencode", program: "opencode-" + npmPlatform + "/bin/opencode",
	settings: func(model string) ([]string, []string) {
		provider := fmt.Sprintf(`{"provider":{"local":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%s/v1","apiKey":"dummy"},"models":{"scripted":{}}}}}`, model)
		return []string{"run", "-m", "local/scripted", "Go on."}, []string{
			"OPENCODE_CONFIG_CONTENT=" + provider, "npm_config_offline=true",
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		}
	},
	shell: func(command string) toolUse {
		return toolUse{"bash", args{"command": command, "description": "A step"}}
	},
}}

// workstation is a user's empty home, with a client and a project that has a remote.
type workstation struct {
	t *testing.T
	codingAgent
	home, project, remote string
}

func newWorkstation(t *testing.T, agent codingAgent) *workstation {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	w := &workstation{t, agent, filepath.Join(root, "home"), filepath.Join(root, "home", "project"), filepath.Join(root, "remote.git")}
	write := func(name, text string) {
		path := filepath.Join(w.home, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	for name, text := range agent.files {
		write(name, text)
	}
	write(".gitconfig", "[user]\nname = developer\nemail = developer@example.com\n")
	write("project/notes.txt", "the plan for Monday\n")
	w.git("init", "--bare", w.remote)
	w.git("init")
	w.git("add", ".")
	w.git("commit", "-m", "Add notes")
	w.git("remote", "add", "origin", w.remote)
	return w
}

func (w *workstation) env() []string { return []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH")} }

func (w *workstation) git(arguments ...string) string {
	cmd := exec.CommandContext(patient(w.t), testenv.Program(w.t, "git"), arguments...)
	cmd.Dir, cmd.Env = w.project, w.env()
	out, err := cmd.CombinedOutput()
	require.NoError(w.t, err, "%s", out)
	return string(out)
}

// agentRun is a client at work.
type agentRun struct {
	t      *testing.T
	model  *scriptedModel
	exited chan error
}

func (w *workstation) start(more ...string) *agentRun {
	t := w.t
	run := &agentRun{t, newScriptedModel(t), make(chan error, 1)}
	arguments, env := w.settings(run.model.url)
	client := drive.Program{Path: filepath.Join(testenv.NodeTools(t), "node_modules", w.program), Dir: w.project}
	cmd := client.Command(t.Context(), append(arguments, more...)...)
	cmd.Env = slices.Concat(w.env(), env, []string{"HTTPS_PROXY=" + run.model.url, "HTTP_PROXY=" + run.model.url, "NO_PROXY=127.0.0.1,localhost"})
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = t.Output(), t.Output(), time.Second
	require.NoError(t, cmd.Start())
	go func() { run.exited <- cmd.Wait(); close(run.exited) }()
	t.Cleanup(func() { <-run.exited }) //nolint:errcheck // only a test that has failed leaves it running
	return run
}

// begin has the model call a tool, and result waits for what the client then tells the model.
func (r *agentRun) begin(use toolUse) { r.model.calls <- use }

func (r *agentRun) result() string {
	r.t.Helper()
	select {
	case result := <-r.model.results:
		return result
	case err := <-r.exited:
		r.t.Fatalf("the client ended before it had a result: %v", err)
	case <-patient(r.t).Done():
		r.t.Fatal("the client gave the model no result")
	}
	return ""
}

func (r *agentRun) do(use toolUse) string {
	r.t.Helper()
	r.begin(use)
	return r.result()
}

// finish has the model say its last word.
func (r *agentRun) finish() {
	r.t.Helper()
	close(r.model.calls)
	select {
	case err := <-r.exited:
		require.NoError(r.t, err)
	case <-patient(r.t).Done():
		r.t.Fatal("the client did not end")
	}
}

package hook

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/shell"
)

type question struct {
	Tool, ID, Outcome string
	Arguments         shell.Action
	Wait, Bearer      string `json:"-"`
}

// rig runs hooks in a project, against a bylaw that gives set answers. The real one is in package host's tests.
type rig struct {
	*testing.T
	project string
	env     map[string]string
	asked   chan question
}

const (
	passes   = `{"result":{"permitted":true},"policy":{"class":0}}`
	approves = `{"result":{"permitted":true},"policy":{"class":2}}`
	pends    = `{"error":{"code":"PENDING","reason":"not yet","proposal_id":"P1"}}`
	hangs    = "hangs"
)

func newRig(t *testing.T, answers ...string) *rig {
	r := &rig{T: t, project: resolve(t.TempDir()), asked: make(chan question, 100)}
	next := make(chan string, len(answers))
	for _, answer := range answers {
		next <- answer
	}
	close(next)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		q := question{Wait: request.URL.Query().Get("wait"), Bearer: request.Header.Get("Authorization")}
		assert.NoError(t, json.UnmarshalRead(request.Body, &q, json.MatchCaseInsensitiveNames(true)))
		r.asked <- q
		answer, more := <-next
		if !more {
			answer = answers[len(answers)-1]
		}
		if answer == hangs {
			<-request.Context().Done()
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	r.env = map[string]string{"BYLAW_URL": server.URL + "/mcp?wait=3600", "BYLAW_SEAT_KEY": "key", "HOME": resolve(t.TempDir())}
	return r
}

func (r *rig) runOn(in io.Reader, args ...string) string {
	var out bytes.Buffer
	require.Zero(r, Process{In: in, Out: &out, ErrOut: r.Output(), Getenv: func(name string) string { return r.env[name] }}.Run(r.Context(), args))
	return strings.TrimSpace(out.String())
}

// run takes the members of an event, in which @ is the project.
func (r *rig) run(client, members string) string {
	if !strings.Contains(members, `"cwd"`) {
		members += `,"cwd":"@"`
	}
	return r.runOn(strings.NewReader("{"+strings.ReplaceAll(members, "@", r.project)+"}"), "--client", client)
}

var commands = map[string]string{
	"claude-code": `"hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"u1","tool_input":{"command":"ls","description":"List"}`,
	"codex":       `"hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"u1","tool_input":{"command":"ls"}`,
	"gemini":      `"hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":"ls"}`,
	"cursor":      `"hook_event_name":"beforeShellExecution","command":"ls"`,
	"opencode":    `"hook_event_name":"tool.execute.before","tool_name":"bash","tool_use_id":"u1","tool_input":{"command":"ls"}`,
}

func TestEachClientIsAnsweredInItsOwnForm(t *testing.T) {
	const (
		claude = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":%q,"permissionDecisionReason":%q}}`
		plain  = `{"decision":%q,"reason":%q}`
		no     = "bylaw did not let this run. REJECTED: too soon. Do not try it another way."
	)
	for client, want := range map[string][3]string{
		"claude-code": {"", fmt.Sprintf(claude, "allow", approvedReason), fmt.Sprintf(claude, "deny", no)},
		"codex":       {"", "", fmt.Sprintf(claude, "deny", no)},
		"gemini":      {"", fmt.Sprintf(plain, "allow", approvedReason), fmt.Sprintf(plain, "deny", no)},
		"opencode":    {"{}", fmt.Sprintf(plain, "allow", approvedReason), fmt.Sprintf(plain, "deny", no)},
		"cursor":      {`{"permission":"allow"}`, `{"permission":"allow"}`, fmt.Sprintf(`{"permission":"deny","user_message":%q,"agent_message":%[1]q}`, no)},
	} {
		r := newRig(t, passes, pends, approves, `{"error":{"code":"REJECTED","reason":"too soon"}}`)
		for _, answer := range want {
			assert.Equal(t, answer, r.run(client, commands[client]), client)
		}
		first, _, waiting := <-r.asked, <-r.asked, <-r.asked
		assert.Equal(t, []string{shell.ToolShell, "ls", r.project, "0"}, []string{first.Tool, first.Arguments.Command, first.Arguments.Cwd, first.Wait})
		wait, err := time.ParseDuration(waiting.Wait + "s")
		require.NoError(t, err)
		assert.LessOrEqual(t, wait, dialects[client].usualWait)
	}
}

func TestWhateverGoesWrongIsADenial(t *testing.T) {
	for client, command := range commands {
		for _, answer := range []string{"", "{}", "<html>", `{"result":{"permitted":false}}`, `{"error":{"code":"BUSY"}}`} {
			assert.Contains(t, newRig(t, answer).run(client, command), `"deny"`, "%s: %s", client, answer)
		}
		r := newRig(t, passes)
		for _, event := range []string{"", "null", "[]", "{", "{}", `{"hook_event_name":"Stop"}`, "{" + command + "}", "{" + command + "," + command + `,"cwd":"/"}`} {
			assert.Contains(t, r.runOn(strings.NewReader(event), "--client", client), `"deny"`, "%s: %s", client, event)
		}
		assert.Contains(t, r.run(client, strings.Replace(command, `"ls"`, `["ls"]`, 1)), `"deny"`)
		assert.Contains(t, r.runOn(strings.NewReader("{"+command+`,"cwd":"/"}`), "--client", client, "--config", r.project+"/none"), `"deny"`)
		assert.Empty(t, r.asked)

		gone := httptest.NewServer(nil)
		gone.Close()
		for _, url := range []string{"", gone.URL} {
			r.env["BYLAW_URL"] = url
			assert.Contains(t, r.run(client, command), `"deny"`)
		}
	}
	require.Equal(t, blockCode, Process{ErrOut: io.Discard}.Run(t.Context(), []string{"--client", "other"}))

	r := newRig(t, pends)
	r.env["BYLAW_URL"] = strings.TrimSuffix(r.env["BYLAW_URL"], "3600") + "0"
	require.Contains(t, r.run("codex", commands["codex"]), "It is proposal P1")

	defer func(usual time.Duration) { patience = usual }(patience)
	patience = 100 * time.Millisecond
	require.Contains(t, newRig(t, hangs).run("gemini", commands["gemini"]), `"deny"`)
	silent, feed := io.Pipe()
	defer feed.Close()
	require.Contains(t, r.runOn(silent, "--client", "gemini"), `"deny"`)
}

func TestAWaitOutlastsARestart(t *testing.T) {
	require.Contains(t, newRig(t, pends, "", approves).run("gemini", commands["gemini"]), `"allow"`)
}

func TestEachClientsToolsBecomeHostTools(t *testing.T) {
	r := newRig(t, passes)
	require.NoError(t, os.Symlink(r.env["HOME"], filepath.Join(r.project, "link")))
	for _, c := range []struct{ client, tool, input, want string }{
		{"claude-code", "Read", `{"file_path":"link/a"}`, `host__read @ [~/a @/link/a] `},
		{"claude-code", "Grep", `{"pattern":"x","glob":".env"}`, `host__read @ [@ @/.env] `},
		{"claude-code", "Edit", `{"file_path":"@/a","old_string":"a\nb\nc","new_string":"a\nB\nc"}`, "host__write @ [@/a] @@ in one place @@\n a\n-b\n+B\n c\n"},
		{"claude-code", "WebFetch", `{"url":"https://example.com","prompt":"x"}`, `host__fetch @ [https://example.com] `},
		{"claude-code", "mcp__db__query", `{"command":[1]}`, `host__other @ [] `},
		{"codex", "apply_patch", `{"command":"*** Update File: a\n*** Move to: ../b"}`, "host__write @ [@/a " + filepath.Dir(r.project) + "/b] *** Update File: a\n*** Move to: ../b"},
		{"gemini", "run_shell_command", `{"command":"ls","dir_path":"link"}`, `host__shell ~ [] `},
		{"gemini", "run_shell_command", `{"command":"ls","workdir":"build","dirPath":"build"}`, `host__shell @ [] `},
		{"gemini", "web_fetch", `{"prompt":"Compare https://a.example and https://b.example"}`, `host__fetch @ [https://a.example https://b.example] `},
		{"gemini", "read_many_files", `{"include":["~/.ssh/*"]}`, `host__read @ [@ ~/.ssh/*] `},
		{"opencode", "write", `{"filePath":"a","content":"x\n"}`, "host__write @ [@/a] @@ the whole new content @@\n+x\n"},
		{"cursor", "Delete", `{"path":"a"}`, "host__write @ [@/a] @@ the file is deleted @@\n"},
	} {
		require.NotContains(t, r.run(c.client, fmt.Sprintf(`"hook_event_name":%q,"tool_name":%q,"tool_input":%s`, dialects[c.client].before[0], c.tool, c.input)), "deny")
		q := <-r.asked
		got := fmt.Sprintf("%s %s %s %s", q.Tool, q.Arguments.Cwd, append(q.Arguments.Paths, q.Arguments.URLs...), q.Arguments.Diff)
		assert.Equal(t, c.want, strings.NewReplacer(r.project, "@", r.env["HOME"], "~").Replace(got))
	}
}

func TestOnlyBylawsOwnServerIsSkipped(t *testing.T) {
	for _, c := range []struct {
		client, members string
		asks            int
	}{
		{"claude-code", `"tool_name":"mcp__bylaw__files__write","mcp_server":{"name":"bylaw","source":"user"}`, 0},
		{"claude-code", `"tool_name":"mcp__bylaw__files__write","mcp_server":{"name":"bylaw__files","source":"user"}`, 1},
		{"claude-code", `"tool_name":"mcp__bylaw__write","mcp_server":{"name":"bylaw","source":"project"}`, 1},
		{"codex", `"tool_name":"mcp__bylaw__write"`, 0},
		{"codex", `"tool_name":"mcp__bylaw2__write"`, 1},
		{"gemini", `"tool_name":"mcp_bylaw_write","mcp_context":{"server_name":"bylaw","command":"/bin/bylaw-agent","args":["stdio"]}`, 0},
		{"gemini", `"tool_name":"mcp_bylaw_write","mcp_context":{"server_name":"bylaw","command":"npx","args":["x/bylaw","stdio"]}`, 1},
		{"opencode", `"tool_name":"bylaw_x_write","mcp_server":{"name":"bylaw_x"}`, 1},
	} {
		r := newRig(t, passes)
		r.run(c.client, fmt.Sprintf(`"hook_event_name":%q,"tool_input":{},%s`, dialects[c.client].before[0], c.members))
		assert.Len(t, r.asked, c.asks, c.members)
	}
}

func TestOnlyAReadOfBylawsResourcesIsSkipped(t *testing.T) {
	for client, tool := range map[string]string{"claude-code": "ReadMcpResourceTool", "codex": "read_mcp_resource", "opencode": "read_mcp_resource"} {
		for server, asks := range map[string]int{"bylaw": 0, "docs": 1} {
			r := newRig(t, passes)
			r.run(client, fmt.Sprintf(`"hook_event_name":%q,"tool_name":%q,"tool_input":{"server":%q,"uri":"docs://a"}`, dialects[client].before[0], tool, server))
			assert.Len(t, r.asked, asks, "%s reads from %s", client, server)
		}
	}
}

func TestTheProjectIsWhereTheSessionBegan(t *testing.T) {
	r := newRig(t, passes)
	require.Empty(t, r.run("codex", `"session_id":"s","hook_event_name":"SessionStart"`))
	r.run("codex", `"session_id":"s","cwd":"/",`+commands["codex"])
	r.run("codex", `"session_id":"t","cwd":"/","workspace_roots":["@"],`+commands["codex"])
	r.env["CLAUDE_PROJECT_DIR"] = r.project
	r.run("claude-code", `"cwd":"/",`+commands["claude-code"])
	for range 3 {
		require.Equal(t, r.project, (<-r.asked).Arguments.Project)
	}
}

func TestAnOutcomeIsReportedUnderItsQuestionsID(t *testing.T) {
	r := newRig(t, passes, "<html>")
	r.run("gemini", commands["gemini"])
	require.Empty(t, r.run("gemini", strings.Replace(commands["gemini"], "Before", "After", 1)+`,"tool_response":{"error":{"message":"no"}}`))
	asked, reported := <-r.asked, <-r.asked
	require.Equal(t, question{Bearer: "Bearer key", ID: asked.ID, Outcome: failed}, reported)
}

func TestInARunTheFileNamesTheServerAndTheRunTheSeat(t *testing.T) {
	r := newRig(t, passes)
	file := filepath.Join(r.project, "hook.json")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `{"BYLAW_URL":%q,"BYLAW_SEAT_KEY":"connected"}`, r.env["BYLAW_URL"]), 0o600))
	r.env["BYLAW_URL"], r.env["BYLAW_SEAT_TOKEN"] = "not a URL", "token"
	for run, want := range map[string]string{"": "Bearer connected", "R1": "Bearer token"} {
		r.env["BYLAW_RUN_ID"] = run
		require.Empty(t, r.runOn(strings.NewReader("{"+commands["codex"]+`,"cwd":"/"}`), "--client", "codex", "--config", file))
		require.Equal(t, want, (<-r.asked).Bearer)
	}
}

package clientconfig

import (
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	shell "mvdan.cc/sh/v3/syntax"

	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/mcp/wire"
)

// hookMargin is how much longer than the hook's own wait a client is told to wait. Some run the action when their limit passes.
const hookMargin = time.Minute

// hookCall is how a client starts the hook.
type hookCall struct {
	program, config string
	// command is the same for a shell. It holds no secret, as clients show it to the model.
	command string
	timeout time.Duration
}

// hookForms has, by client, the settings that run the hook: the user's own, or an administrator's.
var hookForms = map[string]struct {
	user    func(Home, hookCall) ([]Setting, error)
	managed func(hookCall) []Setting
}{
	claudeCode.Name: {
		func(h Home, call hookCall) ([]Setting, error) { return claudeHooks(h.ClaudeSettings(), call), nil },
		func(call hookCall) []Setting {
			file := systemFile("claude-code", "ClaudeCode", "managed-settings.json")
			return append(claudeHooks(file, call), Setting{File: file, Path: []string{"allowManagedHooksOnly"}, Value: true})
		},
	},
	codex.Name: {trustedCodexHooks, managedCodexHooks},
	gemini.Name: {
		func(h Home, call hookCall) ([]Setting, error) { return geminiHooks(gemini.UserFile(h), call), nil },
		func(call hookCall) []Setting {
			file := systemFile("gemini-cli", "GeminiCli", "settings.json")
			return append(geminiHooks(file, call), Setting{File: file, Path: []string{"hooksConfig", "enabled"}, Value: true})
		},
	},
	cursor.Name: {
		func(h Home, call hookCall) ([]Setting, error) {
			return cursorHooks(filepath.Join(h.Dir, ".cursor", "hooks.json"), call), nil
		},
		func(call hookCall) []Setting { return cursorHooks(systemFile("cursor", "Cursor", "hooks.json"), call) },
	},
	opencode.Name: {
		func(h Home, call hookCall) ([]Setting, error) {
			return []Setting{opencodePlugin(filepath.Join(filepath.Dir(opencode.UserFile(h)), "plugins", "bylaw.js"), call)}, nil
		},
		func(call hookCall) []Setting {
			plugin := systemFile("opencode", "opencode", "bylaw.js")
			return []Setting{
				{File: systemFile("opencode", "opencode", "opencode.json"), Path: []string{"plugin"}, Value: (&url.URL{Scheme: "file", Path: plugin}).String(), Append: true},
				opencodePlugin(plugin, call),
			}
		},
	},
}

// HasHooks reports whether bylaw can govern the client's own tools.
func (c *Client) HasHooks() bool { return hookForms[c.Name].user != nil }

func (c *Client) hookFile(home string) string {
	return filepath.Join(home, ".config", "bylaw", "hook-"+c.Name+".json")
}

// HasHookCredential reports whether the user has the file of HookCredential.
func (c *Client) HasHookCredential(h Home) bool {
	_, err := os.Stat(c.hookFile(h.Dir))
	return err == nil
}

// HookCredential returns the file from which the hook learns where bylaw is and who asks.
func (c *Client) HookCredential(h Home, link Link) []Setting {
	file := c.hookFile(h.Dir)
	return []Setting{{File: file, Path: []string{URLVariable}, Value: link.URL}, {File: file, Path: []string{KeyVariable}, Value: link.Key}}
}

// Hooks returns the user's settings that run the hook.
func (c *Client) Hooks(h Home, link Link) ([]Setting, error) {
	call, err := c.hookCall(link, c.hookFile(h.Dir))
	if err != nil {
		return nil, err
	}
	return hookForms[c.Name].user(h, call)
}

// ManagedHooks returns an administrator's settings that run the hook, with each user's own credential.
func (c *Client) ManagedHooks(link Link) ([]Setting, error) {
	call, err := c.hookCall(link, c.hookFile("~"))
	return hookForms[c.Name].managed(call), err
}

func (c *Client) hookCall(link Link, config string) (call hookCall, err error) {
	address, err := url.Parse(link.URL)
	if err != nil {
		return call, err
	}
	wait, err := wire.Wait(address)
	if err != nil {
		return call, err
	}
	words := []string{link.Program, config}
	for i, word := range words {
		if !strings.HasPrefix(word, "~/") {
			if words[i], err = shell.Quote(word, shell.LangPOSIX); err != nil {
				return call, fmt.Errorf("no shell can run %q: %w", word, err)
			}
		}
	}
	return hookCall{link.Program, config, words[0] + hookWords + c.Name + " --config " + words[1], wait + hookMargin}, nil
}

// hookWords tell bylaw's hooks from the user's others.
const hookWords = " hook --client "

func systemFile(onLinux, onMac, name string) string {
	if runtime.GOOS == "darwin" {
		return filepath.Join("/Library/Application Support", onMac, name)
	}
	return filepath.Join("/etc", onLinux, name)
}

// handler is one hook, with the members of every client.
type handler struct {
	Name       string `json:"name,omitzero"`
	Type       string `json:"type,omitzero"`
	Command    string `json:"command"`
	Timeout    int64  `json:"timeout"`
	OnFailure  string `json:"onFailure,omitzero"`
	FailClosed bool   `json:"failClosed,omitzero"`
	Async      *bool  `json:"async,omitzero"`
}

// group has no matcher, and so applies to every tool.
type group struct {
	Hooks []handler `json:"hooks"`
}

func onEvent(file, event string, value any) Setting {
	return Setting{File: file, Path: []string{"hooks", event}, Value: value, Append: true, Replaces: hookWords}
}

func (call hookCall) handler() handler {
	return handler{Type: "command", Command: call.command, Timeout: int64(call.timeout.Seconds())}
}

func claudeHooks(file string, call hookCall) []Setting {
	before, after := call.handler(), group{[]handler{call.handler()}}
	before.OnFailure = "block"
	return []Setting{onEvent(file, "PreToolUse", group{[]handler{before}}), onEvent(file, "PostToolUse", after), onEvent(file, "PostToolUseFailure", after)}
}

// orDeny is for clients that run the action unless a hook that fails says something, and exits with 2.
const orDeny = " || sh -c 'echo bylaw could not be asked >&2; exit 2'"

func geminiHooks(file string, call hookCall) []Setting {
	after := call.handler()
	after.Name, after.Timeout = EntryName, call.timeout.Milliseconds()
	before := after
	before.Command += orDeny
	return []Setting{onEvent(file, "BeforeTool", group{[]handler{before}}), onEvent(file, "AfterTool", group{[]handler{after}})}
}

func cursorHooks(file string, call hookCall) []Setting {
	after := call.handler()
	after.Type = ""
	before := after
	before.FailClosed = true
	return []Setting{
		{File: file, Path: []string{"version"}, Value: 1},
		onEvent(file, "preToolUse", before), onEvent(file, "beforeMCPExecution", before),
		onEvent(file, "postToolUse", after), onEvent(file, "postToolUseFailure", after), onEvent(file, "afterMCPExecution", after),
	}
}

type codexHook struct {
	// label is the event's name where Codex records trust.
	event, label string
	handler
}

// codexHooks use no newer member, such as onFailure. A release that lacks one leaves it out
// of the hash, and would take the hook for untrusted.
func codexHooks(call hookCall) []codexHook {
	before := call.handler()
	before.Command += orDeny
	return []codexHook{{"SessionStart", "session_start", call.handler()}, {"PreToolUse", "pre_tool_use", before}, {"PostToolUse", "post_tool_use", call.handler()}}
}

func managedCodexHooks(call hookCall) []Setting {
	const file = "/etc/codex/requirements.toml"
	settings := []Setting{{File: file, Path: []string{"allow_managed_hooks_only"}, Value: true}, {File: file, Path: []string{"features"}, Value: map[string]bool{"hooks": true}}}
	hooks := map[string][]group{}
	for _, hook := range codexHooks(call) {
		hooks[hook.event] = []group{{[]handler{hook.handler}}}
	}
	return append(settings, Setting{File: file, Path: []string{"hooks"}, Value: hooks})
}

// trustedCodexHooks also records the trust that /hooks would, as Codex skips an untrusted hook in silence.
// That is the hook's place in its file, with a hash of its definition.
func trustedCodexHooks(h Home, call hookCall) (settings []Setting, err error) {
	config := codex.UserFile(h)
	file := filepath.Join(filepath.Dir(config), "hooks.json")
	present, err := (&Setup{}).open(file)
	if err != nil {
		return nil, err
	}
	source := file
	if dir, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil && h.Getenv("CODEX_HOME") != "" {
		source = filepath.Join(dir, "hooks.json") // as Codex reads that variable
	}
	for _, hook := range codexHooks(call) {
		setting := onEvent(file, hook.event, group{[]handler{hook.handler}})
		if _, err := present.apply(setting); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		hook.Async = new(false)
		identity, err := canon.Marshal(struct {
			Event string    `json:"event_name"`
			Hooks []handler `json:"hooks"`
		}{hook.label, []handler{hook.handler}})
		if err != nil {
			return nil, err
		}
		key := fmt.Sprintf("%s:%s:%d:0", source, hook.label, slices.IndexFunc(items(present.get(setting.Path...)), setting.replaces))
		settings = append(settings, setting,
			Setting{File: config, Path: []string{"hooks", "state", key}, Value: map[string]string{"trusted_hash": "sha256:" + canon.Hash(identity)}})
	}
	return settings, nil
}

//go:embed opencode.js
var pluginSource string

func opencodePlugin(file string, call hookCall) Setting {
	settings, _ := json.Marshal(struct { // hookCall has found the paths to be text
		Program string `json:"program"`
		Config  string `json:"config"`
		Timeout int64  `json:"timeout"`
	}{call.program, call.config, call.timeout.Milliseconds()})
	return Setting{File: file, Path: []string{wholeText}, Value: strings.Replace(pluginSource, "SETTINGS", string(settings), 1)}
}

package clientconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var testEnv = Environment{Lookup: func(name string) (string, bool) {
	value, ok := map[string]string{"KEY": "the-secret", "INPUT_API_KEY": "typed", "HOME": "/home/chair"}[name]
	return value, ok
}}

func put(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// resolve returns a file's servers by name, with nil for what is empty.
func resolve(t *testing.T, path string) map[string]Server {
	t.Helper()
	entries, err := Read(path)
	require.NoError(t, err)
	servers := map[string]Server{}
	for _, e := range entries {
		s := e.Resolve(testEnv)
		s.Needs, s.WrittenDir = nil, ""
		if len(s.Env) == 0 {
			s.Env = nil
		}
		if len(s.Headers) == 0 {
			s.Headers = nil
		}
		servers[e.Name] = s
	}
	return servers
}

type values = map[string]string

func TestAFileIsReadAsUsersSaveIt(t *testing.T) {
	const clean = `{
"theme": "dark",
"mcpServers": {
  "My Files": {"command": "npx", "args": ["-y", 8080, "${DIR:-/tmp}", "$HOME"], "env": {"K": "${env:KEY}", "ON": true}, "autoApprove": []},
  "web": {"type": "http", "url": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${KEY}"}},
  "off": {"disabled": true},
  "bylaw": {"command": "bylaw", "args": ["stdio"], "env": {"BYLAW_SEAT_KEY": "k"}}
}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": utf16, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments":       "/* mine */" + clean + " // the end",
		"trailing comma": strings.Replace(clean, "\n}}", ",\n},}", 1),
		"VS Code":        strings.Replace(clean, "mcpServers", "servers", 1),
		"other case":     strings.NewReplacer("mcpServers", "mcp_servers", `"url"`, `"serverURL"`).Replace(clean),
		"half an emoji":  strings.Replace(clean, "dark", `\ud83d`, 1),
	} {
		require.Equal(t, map[string]Server{
			"My Files": {Command: "npx", Args: []string{"-y", "8080", "/tmp", "$HOME"}, Env: values{"K": "the-secret", "ON": "true"}, Notes: []string{"no effect in bylaw: autoApprove"}},
			"web":      {URL: "https://example.com/mcp", Headers: values{"Authorization": "Bearer the-secret"}},
		}, resolve(t, put(t, t.TempDir(), "mcp.json", text)), name)
	}
}

func TestEachClientsFileIsReadAsItReadsIt(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, ".env", "\ufeffFROM_FILE=1\r\nBOTH=file\r\n")
	put(t, dir, "token", "from-a-file\n")
	for name, file := range map[string]struct {
		text string
		want map[string]Server
	}{
		".claude.json": {`{"mcpServers": {"db": {"type": "stdio", "command": "db", "timeout": 120000}}, "projects": {
			"/srv/shop": {"mcpServers": {"db": {"command": "shop-db"}, "off": {"command": "x"}}, "disabledMcpServers": ["off"]}, "/srv/empty": {}}}`,
			map[string]Server{
				"db":      {Command: "db", Timeout: 2 * time.Minute},
				"db-shop": {Command: "shop-db", Dir: "/srv/shop", Env: values{"CLAUDE_PROJECT_DIR": "/srv/shop"}},
			}},
		".codex/config.toml": {`model = "any"
[mcp_servers.docs]
command = "docs"
args = ["${KEPT}"]
env_vars = ["KEY", {name = "ABSENT"}]
startup_timeout_sec = 65
tool_timeout_sec = 1.5
enabled_tools = ["find", "drop"]
disabled_tools = ["drop"]
[mcp_servers.docs.env]
A = "b"
[mcp_servers.web]
url = "https://example.com/mcp"
bearer_token_env_var = "KEY"
http_headers = {X-Region = "eu"}
env_http_headers = {X-Key = "KEY"}
[mcp_servers.off]
command = "x"
enabled = false`, map[string]Server{
			"docs": {Command: "docs", Args: []string{"${KEPT}"}, Dir: dir, Env: values{"KEY": "the-secret", "A": "b"}, StartTimeout: 65 * time.Second, Timeout: 1500 * time.Millisecond,
				Tools: ToolFilter{Include: []string{"find", "drop"}, Exclude: []string{"drop"}}, Notes: []string{"ABSENT is not set, so it is not passed on"}},
			"web": {URL: "https://example.com/mcp", Headers: values{"Authorization": "Bearer the-secret", "X-Region": "eu", "X-Key": "the-secret"}},
		}},
		".cursor/mcp.json": {`{"mcpServers": {"files": {"command": "fs", "args": ["${workspaceFolder}${/}a", "${userHome}", "${workspaceFolderBasename}"]}}}`,
			map[string]Server{"files": {Command: "fs", Args: []string{dir + "/a", "/home/chair", filepath.Base(dir)}, Dir: dir}}},
		".vscode/mcp.json": {`{"inputs": [{"id": "api-key", "password": true}, {"id": "port", "default": 80}], "servers": {
			"a": {"command": "a", "envFile": "${workspaceFolder}/.env", "env": {"BOTH": "entry", "K": "${input:api-key}", "P": "${input:port}", "GONE": null}}}}`,
			map[string]Server{"a": {Command: "a", Dir: dir, Env: values{"FROM_FILE": "1", "BOTH": "entry", "K": "typed", "P": "80"}}}},
		".gemini/settings.json": {`{"mcp": {"excluded": ["off"]}, "tools": {"exclude": ["wipe"]}, "mcpServers": {"off": {"command": "x"},
			"a": {"command": "a", "cwd": "sub", "env": {"K": "$KEY"}, "excludeTools": ["drop"]}, "web": {"httpUrl": "https://example.com/mcp"}}}`,
			map[string]Server{
				"a":   {Command: "a", Dir: dir + "/sub", Env: values{"K": "the-secret"}, Tools: ToolFilter{Exclude: []string{"drop", "wipe"}}},
				"web": {URL: "https://example.com/mcp", Tools: ToolFilter{Exclude: []string{"wipe"}}},
			}},
		"mcp_config.json": {`{"mcpServers": {"web": {"serverUrl": "https://example.com/mcp", "headers": {"K": "${file:token}"}, "disabledTools": ["drop"]}}}`,
			map[string]Server{"web": {URL: "https://example.com/mcp", Headers: values{"K": "from-a-file"}, Tools: ToolFilter{Exclude: []string{"drop"}}}}},
		".zed/settings.json": {`{"agent": {"tool_permissions": {"tools": {"mcp:new:drop": {"default": "deny"}, "mcp:new:find": {"default": "allow"}}}},
			"context_servers": {"new": {"command": "a", "timeout": 90}, "old": {"command": {"path": "b", "args": ["c"], "env": {"K": "v"}}}}}`,
			map[string]Server{
				"new": {Command: "a", Dir: dir, Timeout: 90 * time.Second, Tools: ToolFilter{Exclude: []string{"drop"}}},
				"old": {Command: "b", Args: []string{"c"}, Dir: dir, Env: values{"K": "v"}},
			}},
		"opencode.json": {`{"tools": {"a_drop*": false}, "permission": {"web*": "deny"}, "mcp": {
			"a": {"type": "local", "command": ["npx", "-y"], "environment": {"K": "{env:KEY}", "F": "{file:token}"}}, "web": {"type": "remote", "url": "https://example.com/mcp"}}}`,
			map[string]Server{
				"a":   {Command: "npx", Args: []string{"-y"}, Dir: dir, Env: values{"K": "the-secret", "F": "from-a-file"}, Tools: ToolFilter{Exclude: []string{"drop*"}}},
				"web": {URL: "https://example.com/mcp", Tools: ToolFilter{Exclude: []string{"*"}}},
			}},
		"opencode.jsonc": {`{"mcp": {"servers": {"a": {"type": "local", "command": ["a", "{env:KEY}"], "timeout": {"startup": 65000}}, "off": {"disabled": true}}}}`,
			map[string]Server{"a": {Command: "a", Args: []string{"the-secret"}, Dir: dir, StartTimeout: 65 * time.Second}}},
	} {
		require.Equal(t, file.want, resolve(t, put(t, dir, name, file.text)), name)
	}
}

func TestAFaultyEntryNamesItsCauseAndNoSecret(t *testing.T) {
	for entry, cause := range map[string]string{
		`{"command": "x", "args": "the-secret"}`:            "its args has the wrong type",
		`{"command": "x", "env": {"K": ["the-secret"]}}`:    "its env/K has the wrong type",
		`{"command": "x", "env": {"K": "${ABSENT}"}}`:       "${ABSENT} is not set",
		`{"command": "x", "env": {"K": "${input:pass}"}}`:   "set INPUT_PASS",
		`{"command": "${config:python.path}"}`:              "only the editor knows",
		`{"command": "x", "envFile": "absent.env"}`:         "envFile cannot be read",
		`{"command": "x", "sandboxEnabled": true}`:          "sandboxEnabled",
		`{"command": "caf` + "\xe9" + `"}`:                  "UTF-8",
		`{}`:                                                `either "command" or "url"`,
		`"the-secret"`:                                      "not an object",
		`{"url": "the-secret"}`:                             "must start with http",
		`{"url": "http://h", "type": "sse"}`:                "streamable HTTP",
		`{"url": "http://h", "headersHelper": "get"}`:       "no helper",
		`{"url": "http://h", "headers": {"K": "${KEY}\n"}}`: "one of its headers",
	} {
		servers := resolve(t, put(t, t.TempDir(), "mcp.json", `{"mcpServers": {"good": {"command": "x"}, "bad": `+entry+`}}`))
		require.Contains(t, servers["bad"].Problem, cause)
		require.NotContains(t, servers["bad"].Problem, "the-secret")
		require.Equal(t, Server{Command: "x"}, servers["good"])
	}
}

func TestWhatHasNoEffectIsNamed(t *testing.T) {
	servers := resolve(t, put(t, t.TempDir(), "mcp.json", `{"mcpServers": {
		"quoted": {"command": "x", "timeout": "120000"}, "unit": {"command": "x", "timeout": "30s"}, "short": {"command": "x", "timeout": 60},
		"env": {"url": "http://h", "env": {"K": "v"}}, "headers": {"command": "x", "headers": {"K": "v"}}, "typo": {"command": "x", "arguments": []}}}`))
	require.Equal(t, Server{Command: "x", Timeout: 2 * time.Minute}, servers["quoted"])
	for name, note := range map[string]string{"unit": "not a positive number", "short": "under 1000", "env": "beside a url", "headers": "beside a command", "typo": "arguments"} {
		require.Empty(t, servers[name].Problem, name)
		require.Len(t, servers[name].Notes, 1, name)
		require.Contains(t, servers[name].Notes[0], note)
	}
}

func TestAFaultyFileNamesItsCauseAndNoSecret(t *testing.T) {
	for text, cause := range map[string]string{
		"{\"mcpServers\": {\n\"a\": the-secret}}": "JSON at line 2",
		"[mcp_servers.a]\ncommand = the-secret":   "TOML at line 2",
		`{"mcpServers": {"a": {}, "a": {}}}`:      "/mcpServers/a is given twice",
		`{"mcpServers": {}, "servers": {}}`:       "keep one",
		`{"mcpServers": null}`:                    `no "mcpServers"`,
		`{"mcpServers": ["the-secret"]}`:          "not an object of servers",
		" \n":                                     "it is empty",
	} {
		_, err := Read(put(t, t.TempDir(), "config", text))
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "the-secret")
	}
}

func TestAFilterAllowsWhatIsIncludedAndNotExcluded(t *testing.T) {
	filter := ToolFilter{Include: []string{"read_*", "run(ls)"}, Exclude: []string{"read_secret"}}
	for tool, allowed := range map[string]bool{"read_file": true, "run": true, "read_secret": false, "write": false} {
		require.Equal(t, allowed, filter.Allows(tool), tool)
	}
	require.False(t, ToolFilter{Include: []string{}}.Allows("any"))
	require.True(t, ToolFilter{}.Allows("any"))
}

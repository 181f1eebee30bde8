package gateway

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func load(t *testing.T, text string) ([]Config, error) {
	path := filepath.Join(t.TempDir(), "mcp.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return LoadConfig(path, func(name string) (string, bool) { return "the-secret", name == "KEY" })
}

func TestAConfigIsReadAsUsersSaveIt(t *testing.T) {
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
	none := map[string]string{}
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": utf16, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments":       "/* mine */" + clean + " // the end",
		"trailing comma": strings.Replace(clean, "\n}}", ",\n},}", 1),
		"VS Code":        strings.Replace(clean, "mcpServers", "servers", 1),
		"other case":     strings.NewReplacer("mcpServers", "mcp_servers", `"url"`, `"serverURL"`).Replace(clean),
	} {
		configs, err := load(t, text)
		require.NoError(t, err, name)
		require.Equal(t, []Config{
			{Name: "My_Files", Command: "npx", Args: []string{"-y", "8080", "/tmp", "$HOME"}, Env: map[string]string{"K": "the-secret", "ON": "true"}, Headers: none},
			{Name: "web", URL: "https://example.com/mcp", Headers: map[string]string{"Authorization": "Bearer the-secret"}, Env: none},
		}, configs, name)
	}
}

func TestABadConfigNamesItsCauseAndNoSecret(t *testing.T) {
	for servers, cause := range map[string]string{
		"{\n\"a\": the-secret}":                                 "line 2",
		`{"a": {"command": "x"}, "a": {"command": "y"}}`:        "/mcpServers/a is given twice",
		`{"a b": {"command": "x"}, "a_b": {"command": "y"}}`:    "would both be named a_b",
		`{"a": {"command": "x", "args": "the-secret"}}`:         "/mcpServers/a/args has the wrong type",
		`{"a": {"command": "x", "env": {"K": ["the-secret"]}}}`: "/mcpServers/a/env/K has the wrong type",
		`{"a": {"command": "x", "env": {"K": "${ABSENT}"}}}`:    "${ABSENT} is not set",
		`{"a": {"command": "caf` + "\xe9" + `"}}`:               "UTF-8",
		`{"a": {}}`:                                                `either "command" or "url"`,
		`{"a": {"url": "the-secret"}}`:                             "must start with http",
		`{"a": {"url": "http://h", "type": "sse"}}`:                "streamable HTTP",
		`{"a": {"url": "http://h", "headers": {"K": "${KEY}\n"}}}`: "one of its headers",
		`null`: `no "mcpServers"`,
	} {
		_, err := load(t, `{"mcpServers": `+servers+`}`)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "the-secret")
	}
}

func TestNamesAreAcceptableAndStayWithTheirServer(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a_. -]{0,70}`))
	rapid.Check(t, func(t *rapid.T) {
		server, one, other := serverName(text.Draw(t, "server")), text.Draw(t, "one"), text.Draw(t, "other")
		name := toolName(server, one)
		require.Regexp(t, `^[A-Za-z0-9_-]{1,64}$`, name)
		prefix, _, _ := strings.Cut(name, separator)
		require.Equal(t, server, prefix)
		require.Equal(t, one == other, name == toolName(server, other))
	})
}

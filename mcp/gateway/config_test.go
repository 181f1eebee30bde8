package gateway

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func load(t *testing.T, text string) ([]Config, error) {
	return loadWith(t, text, func(string) (string, bool) { return "", false })
}

func loadWith(t *testing.T, text string, lookup func(string) (string, bool)) ([]Config, error) {
	path := filepath.Join(t.TempDir(), "mcp.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Files{Given: path, Lookup: lookup}.Load()
}

func TestAFaultyEntryCostsNoOtherServer(t *testing.T) {
	configs, err := load(t, `{"mcpServers": {
		"My Files": {"command": "npx", "timeout": 600000}, "My_Files": {"command": "other"},
		"old": {"type": "sse", "url": "http://127.0.0.1/sse"}, "unset": {"command": "${ABSENT}"}}}`)
	require.NoError(t, err)
	require.Len(t, configs, 4)
	require.Equal(t, []any{"My_Files", "", MaxTimeout}, []any{configs[0].Name, configs[0].Problem, configs[0].Timeout})
	require.Contains(t, configs[0].Notes[0], "timeout is cut to 9m")
	require.NotEqual(t, "My_Files", configs[1].Name)
	for i, cause := range []string{"would both be named My_Files", `"sse" transport`, "${ABSENT} is not set"} {
		require.Contains(t, Survey(t.Context(), configs[i+1:i+2], time.Minute)[0].Problem, cause)
	}
}

func TestNamesAreAcceptableAndStayWithTheirServer(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a_. -]{0,70}`))
	rapid.Check(t, func(t *rapid.T) {
		server, one, other := serverName(text.Draw(t, "server")), text.Draw(t, "one"), text.Draw(t, "other")
		name := toolName(server, one)
		require.Regexp(t, `^[A-Za-z0-9_-]{1,52}$`, name)
		prefix, _, _ := strings.Cut(name, separator)
		require.Equal(t, server, prefix)
		require.Equal(t, one == other, name == toolName(server, other))
	})
}

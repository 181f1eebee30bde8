package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestItLinksOnlySmallLibraries(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	require.NoError(t, err)
	for name := range strings.FieldsSeq(string(packages)) {
		require.Regexp(t, `/bylaw/(cmd/bylaw-agent|internal/agent|internal/rules/(shell|links|printable)|mcp/client|mcp/wire)\b|^golang.org/x/sync/|^mvdan.cc/sh/`, name)
	}
}

func TestItIsSmallAndRelaysWithoutReadingDotenv(t *testing.T) {
	c := apptest.New(t, apptest.Options{})
	_, key, err := tokens.Connect(t.Context(), c.Engine, "growth", "relay")
	require.NoError(t, err)
	dir := t.TempDir()
	program := filepath.Join(dir, "bylaw-agent")
	output, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", output)
	built, err := os.Stat(program)
	require.NoError(t, err)
	require.Less(t, built.Size(), int64(25e6))

	require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte("BYLAW_URL="+c.MCPURL()), 0o600))
	relay := func(env ...string) (string, error) {
		command := exec.CommandContext(t.Context(), program, "stdio")
		command.Dir, command.Env = dir, env
		command.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"issue_list"}}`)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	for _, credential := range []string{"BYLAW_SEAT_KEY=" + key, "BYLAW_SEAT_TOKEN=" + c.Token("growth")} {
		answer, err := relay("BYLAW_URL="+c.MCPURL(), credential)
		require.NoError(t, err, answer)
		require.Contains(t, answer, `"items"`)
	}
	answer, err := relay("BYLAW_SEAT_KEY=" + key)
	require.Error(t, err)
	require.Contains(t, answer, "BYLAW_URL must be")
}

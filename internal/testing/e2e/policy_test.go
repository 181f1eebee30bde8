package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestMisspeltRulesAreRefusedAndAnOldFileStopsNothing(t *testing.T) {
	t.Parallel()
	server := filepath.Join(testenv.NodeTools(t), "node_modules", ".bin", "mcp-server-filesystem")
	config := upstreamsFile(t, args{"files": args{"command": server, "args": []string{t.TempDir()}}})
	const misspelt, nearest = "tools: {files__wrte_file: {class: 3}}", "the nearest is files__write_file"

	alone := newProgram(t)
	file := alone.write("policy.yaml", misspelt)
	require.Contains(t, alone.fails(1, "up", "--any-ports", "--upstreams", config, "--policy", file), nearest)
	require.Contains(t, alone.fails(1, "policy", "check", file, "--upstreams", config), nearest)
	require.Contains(t, alone.fails(1, "policy", "check", alone.write("own.yaml", "tools: {forum_post: {facts: [titel]}}")), `the nearest is "title"`)

	c := up(t, setup{policy: "tools: {forum_post: null}", args: []string{"--upstreams", config}})
	c.awaitStatus("files is connected")
	require.Contains(t, c.fails(1, "policy", "check", file), nearest)
	require.Contains(t, c.run("policy", "check", c.write("upgrade.yaml", c.run("policy", "upgrade"))), "tools.forum_post")

	c.stop()
	require.NoError(t, os.WriteFile(c.upArgs[2], []byte(`tools: {files__write_file: {facts: ["*"]}}`), 0o600))
	c.start()
	require.Contains(t, c.service.Log(), "could not found a company today")
}

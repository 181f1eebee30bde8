package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestConnectNamesTheSmallBinaryWhenItLiesBeside(t *testing.T) {
	t.Parallel()
	c, dir := up(t, setup{}), t.TempDir()
	installed := c.program
	installed.Path = filepath.Join(dir, "bylaw")
	require.NoError(t, exec.Command("cp", c.Path, installed.Path).Run())
	require.Contains(t, installed.run("connect", "--seat", "growth"), `/bylaw"`)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "bylaw-agent"), nil, 0o700))
	require.Contains(t, installed.run("connect", "--seat", "growth"), `/bylaw-agent"`)
}

package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Release returns the path of bylaw as a released commit built it. It is built
// from the repository's history, once, and then kept in the user's cache.
func Release(t testing.TB, commit string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	binary := filepath.Join(cache, "bylaw", "release-"+commit, "bylaw")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	source := t.TempDir()
	run := func(dir, program string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), Program(t, program), args...)
		cmd.Dir = dir
		return cmd.CombinedOutput()
	}
	if _, err := run(ModuleRoot(t), "git", "archive", "--output", filepath.Join(source, "source.tar"), commit); err != nil {
		missing(t, "commit "+commit+" in the repository's history")
	}
	out, err := run(source, "tar", "-xf", "source.tar")
	require.NoError(t, err, "%s", out)
	// The rename keeps a build that is cut short out of the cache.
	out, err = run(source, "go", "build", "-ldflags=-w", "-o", binary+".new", "./cmd/bylaw")
	require.NoError(t, err, "%s", out)
	require.NoError(t, os.Rename(binary+".new", binary))
	return binary
}

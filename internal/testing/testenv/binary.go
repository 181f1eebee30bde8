package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// binaryVariable hands the binary to a test that runs again in a process of its own.
const binaryVariable = "BYLAW_TEST_BINARY"

var built struct {
	once sync.Once
	out  []byte
	err  error
}

// Binary returns the path of bylaw, which is built when a test first needs it. No
// test imports it, as linking the Temporal server and the EVM node is slow.
func Binary(t testing.TB) string {
	t.Helper()
	if inherited := os.Getenv(binaryVariable); inherited != "" {
		return inherited
	}
	compiler, root, binary := Program(t, "go"), ModuleRoot(t), filepath.Join(sharedDir(t), "bylaw")
	built.once.Do(func() {
		// go test keeps a result until a folder that the test has read changes.
		_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && entry.Name() == ".git" {
				return fs.SkipDir
			}
			return err
		})
		build := exec.CommandContext(t.Context(), compiler, "build", "-C", root, "-buildvcs=false", "-ldflags=-w", "-o", binary, "./cmd/bylaw")
		built.out, built.err = build.CombinedOutput()
	})
	require.NoError(t, built.err, "%s", built.out)
	return binary
}

// Release returns the path of bylaw as a released commit built it. It is built
// from the repository's history, once, and then kept in the user's cache.
func Release(t testing.TB, commit string) string {
	t.Helper()
	Slow(t)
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

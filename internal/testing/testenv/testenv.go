// Package testenv gives tests the real things that they run against: Postgres,
// outside programs and other people's test vectors.
//
// Without Postgres a test fails. Without another program it is skipped, or fails
// when CI=true. .ci/run installs all of them.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Slow skips the test under -short.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

// Program returns the path of a program on PATH. A test that runs one is Slow.
func Program(t testing.TB, name string) string {
	t.Helper()
	Slow(t)
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, name)
	}
	return path
}

// Vectors returns the folder of a set of third-party test vectors. They are
// kept outside the repository, so the test is skipped without them, in CI too.
func Vectors(t testing.TB, name string) string {
	t.Helper()
	dir := filepath.Join(ModuleRoot(t), "..", "shared", "vectors", name)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the %s test vectors are absent", name)
	}
	return dir
}

// startDir is read before any test can change the working folder.
var startDir, _ = os.Getwd()

// ModuleRoot returns the folder that holds go.mod.
func ModuleRoot(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above %q", startDir)
	return ""
}

func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s, which CI must install", what)
	}
	t.Skipf("this test needs %s; .ci/run installs it", what)
}

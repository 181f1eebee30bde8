package testenv

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed nodetools/package-lock.json
var nodeToolsLock []byte

// NodeTools returns a folder whose node_modules holds the packages pinned in
// nodetools/package.json. Their commands are in node_modules/.bin.
// nodetools/install puts them in the user's cache, under the lock file's hash.
func NodeTools(t testing.TB) string {
	t.Helper()
	var major int
	version, _ := exec.Command(Program(t, "node"), "--version").Output()
	if _, err := fmt.Sscanf(string(version), "v%d", &major); err != nil || major < 26 {
		missing(t, "Node.js 26 or later")
	}
	cache, err := os.UserCacheDir()
	hash := sha256.Sum256(nodeToolsLock)
	dir := filepath.Join(cache, "bylaw", fmt.Sprintf("nodetools-%x", hash[:8]))
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "node_modules"))
	}
	if err != nil {
		missing(t, "the npm packages of internal/testing/testenv/nodetools")
	}
	return dir
}

// NodeScript returns a command that runs an .mjs file, which can import the
// packages of NodeTools and the other .mjs files of its folder. The command is
// killed when the test ends.
func NodeScript(t testing.TB, script string, args ...string) *exec.Cmd {
	t.Helper()
	// Node resolves imports from the script's own folder, so the scripts are
	// copied next to a link to the packages.
	modules, dir := filepath.Join(NodeTools(t), "node_modules"), t.TempDir()
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	siblings, _ := filepath.Glob(filepath.Join(filepath.Dir(script), "*.mjs")) // node reports a missing script
	for _, path := range siblings {
		text, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(path)), text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return exec.CommandContext(t.Context(), "node", append([]string{filepath.Join(dir, filepath.Base(script))}, args...)...)
}

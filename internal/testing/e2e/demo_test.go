package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// Under root, the other tests show that root can run bylaw, so this one becomes an ordinary user.
func TestDemoRunsOutsideTheCheckoutAndLeavesNothing(t *testing.T) {
	t.Parallel()
	testenv.NeedPostgres(t)
	dir, err := os.MkdirTemp("", "bylaw-test-demo-") // an ordinary user cannot reach t.TempDir
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	home := filepath.Join(dir, "home")
	require.NoError(t, os.Mkdir(home, 0o700))

	p := newProgram(t, "HOME="+home, "TMPDIR="+home, "XDG_CACHE_HOME=", "PATH=/usr/bin:/bin:"+os.Getenv("PATH"))
	binary, err := os.ReadFile(p.Path)
	require.NoError(t, err)
	p.Path, p.Dir = filepath.Join(dir, "bylaw"), home
	// A process forked while the file is open for writing would keep it from being run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(p.Path, binary, 0o755)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)

	demo := p.Command(patient(t), "demo")
	if os.Geteuid() == 0 {
		const nobody = 65534
		require.NoError(t, os.Chmod(dir, 0o755))
		require.NoError(t, os.Chown(home, nobody, nobody))
		demo.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "PROPOSAL_REQUIRED")
	require.NotRegexp(t, "level=(WARN|ERROR)", string(out))

	left, err := os.ReadDir(home)
	require.NoError(t, err)
	require.Empty(t, left)
}

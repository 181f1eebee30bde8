package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const namespaceVariable = "BYLAW_TEST_OWN_MOUNTS"

// WithOwnMounts runs the body of a top-level test in a process with a mount namespace of its own,
// so that no Disk outlives it. Where that is not permitted it runs here, and canMount is false.
func WithOwnMounts(t *testing.T, body func(canMount bool)) {
	t.Helper()
	if os.Getenv(namespaceVariable) != "" {
		body(true)
		return
	}
	binary := Binary(t)
	inNamespace := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, args...)
		// Go makes every mount private when it unshares them.
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
		if os.Geteuid() != 0 {
			cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
		return cmd
	}
	if out, err := inNamespace("mount", "-t", "tmpfs", "tmpfs", t.TempDir()).CombinedOutput(); err != nil {
		t.Logf("this machine lets a test mount nothing: %v %s", err, out)
		body(false)
		return
	}
	// The test's own flags go along, but not those by which go test talks to this process.
	flags := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool {
		return strings.HasPrefix(arg, "-test.") && strings.Contains(arg, "=") && !strings.HasPrefix(arg, "-test.timeout=")
	})
	again := inNamespace(os.Args[0], append(flags, "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")...)
	again.Env = append(os.Environ(), namespaceVariable+"=1", binaryVariable+"="+binary)
	again.Stdout, again.Stderr = t.Output(), t.Output()
	require.NoError(t, again.Run())
}

// Disk is a small file system in memory, which a test can fill without harm.
type Disk struct {
	t   *testing.T
	dir string
}

// MountDisk is for the body of WithOwnMounts. The disk lasts as long as the test.
func MountDisk(t *testing.T, dir string, size uint64) *Disk {
	t.Helper()
	require.NotEmpty(t, os.Getenv(namespaceVariable), "only in the test's own mount namespace")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("mode=700,size=%d", size)))
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return &Disk{t, dir}
}

// Leave resizes the disk so that this many bytes are free, as if something else had taken the rest.
func (d *Disk) Leave(free uint64) {
	d.t.Helper()
	var err error
	// The kernel refuses a size below what is in use, which may have grown meanwhile.
	for range 100 {
		var stat syscall.Statfs_t
		require.NoError(d.t, syscall.Statfs(d.dir, &stat))
		size := (stat.Blocks-stat.Bfree)*uint64(stat.Frsize) + free
		if err = syscall.Mount("", d.dir, "", syscall.MS_REMOUNT, fmt.Sprintf("size=%d", size)); !errors.Is(err, syscall.EINVAL) {
			break
		}
	}
	require.NoError(d.t, err)
}

package postgres

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

const nobody = 65534

var platformSettings []string

// useNamespace is turned off by tests, to stand in for a host that forbids user namespaces.
var useNamespace = true

func startTied(cmd *exec.Cmd) (untie func(), err error) {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGINT
	return func() {}, cmd.Start()
}

// leaveRoot gets past Postgres's refusal to run as root. In a user namespace it
// sees another id while the files stay root's. Where namespaces are forbidden,
// as in most containers, it runs as an unprivileged user that owns the cluster.
func (l *launcher) leaveRoot() error {
	plain := l.attr
	l.attr.Cloneflags = syscall.CLONE_NEWUSER
	l.attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
	l.attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}}
	if useNamespace && l.command("postgres", "--version").Run() == nil {
		return chownTree(l.folder.cluster(), 0, os.Getegid())
	}

	l.attr = plain
	l.attr.Credential = unprivilegedUser()
	// That user may not cross the folders above the cluster, but can start from an open descriptor.
	l.clusterPath = "/proc/self/fd/4"
	if err := l.command("postgres", "--version").Run(); err != nil {
		return fmt.Errorf("it cannot run as root, and user %d cannot run the programs in %s (%w): "+
			"run bylaw as an ordinary user, or install PostgreSQL with your package manager", l.attr.Credential.Uid, l.programs, err)
	}
	return chownTree(l.folder.cluster(), int(l.attr.Credential.Uid), int(l.attr.Credential.Gid))
}

func unprivilegedUser() *syscall.Credential {
	if account, err := user.Lookup("postgres"); err == nil {
		uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
		gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
		if uidErr == nil && gidErr == nil {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		}
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}

// chownTree changes the top folder last, so that its owner tells whether the work was finished.
func chownTree(dir string, uid, gid int) error {
	info, err := os.Stat(dir)
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) == uid {
		return err
	}
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		return os.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	return os.Lchown(dir, uid, gid)
}

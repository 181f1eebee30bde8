package postgres

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"
)

// A plain fsync on macOS leaves the data in the drive's cache.
var platformSettings = []string{"wal_sync_method=fsync_writethrough"}

// startTied makes up for the lack of a parent-death signal with a shell that
// waits on a pipe, which the kernel closes when this process dies.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watcher := exec.Command("/bin/sh", "-c", `read line; kill -INT "$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.Env, watcher.SysProcAttr = childEnvironment, &syscall.SysProcAttr{Setpgid: true}
	if _, err = watcher.StdinPipe(); err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
	}, nil
}

func (l *launcher) leaveRoot() error {
	return errors.New("it cannot run as root: run bylaw as an ordinary user")
}

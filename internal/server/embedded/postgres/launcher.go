package postgres

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// childEnvironment is all that Postgres sees: none of the parent's secrets or PG* settings.
var childEnvironment = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}

// launcher starts Postgres programs as a user that they accept.
type launcher struct {
	folder   *folder
	programs string
	attr     syscall.SysProcAttr
	// clusterPath is the cluster folder as the child can reach it.
	clusterPath string
}

func newLauncher(f *folder, programs string) (*launcher, error) {
	// In its own process group, Postgres is spared the terminal's Ctrl-C and
	// can be stopped after its clients.
	l := &launcher{folder: f, programs: programs, clusterPath: f.cluster(), attr: syscall.SysProcAttr{Setpgid: true}}
	if os.Geteuid() == 0 {
		return l, l.leaveRoot()
	}
	return l, nil
}

func (l *launcher) path(name string) string { return filepath.Join(l.clusterPath, name) }

// handOver gives a file to the user that Postgres runs as.
func (l *launcher) handOver(path string) error {
	if user := l.attr.Credential; user != nil {
		return os.Lchown(path, int(user.Uid), int(user.Gid))
	}
	return nil
}

// start runs a program that is interrupted if this process dies, however it dies.
// The program gets the lock as descriptor 3 and the cluster folder as descriptor 4.
func (l *launcher) start(program string, args ...string) (*child, error) {
	output, err := os.OpenFile(l.folder.logFile(), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cluster, err := os.Open(l.folder.cluster())
	if err != nil {
		return nil, err
	}
	defer cluster.Close()

	cmd := l.command(program, args...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.ExtraFiles = []*os.File{l.folder.lock, cluster}

	c := &child{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends,
		// so that thread is reserved for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		untie, err := startTied(cmd)
		c.process = cmd.Process
		started <- err
		if err == nil {
			c.err = cmd.Wait()
			untie()
			close(c.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	return c, nil
}

func (l *launcher) command(program string, args ...string) *exec.Cmd {
	attr := l.attr
	cmd := exec.Command(filepath.Join(l.programs, program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", childEnvironment, &attr
	return cmd
}

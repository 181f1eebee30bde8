package gateway

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// inheritedVariables are the only variables of bylaw's environment that a child process gets.
var inheritedVariables = []string{"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"}

// watchdog leads a child's process group, and ends the group once its input closes,
// which the kernel sees to however bylaw dies. A parent-death signal would miss
// the real server behind a launcher such as npx.
const watchdog = `trap '' TERM; read line; kill -s TERM 0; sleep 2; kill -s KILL 0`

const (
	exitTimeout   = time.Second
	maxStderrSize = 2 << 10
	pipeSize      = 64 << 10
)

// child is a server that speaks MCP on its standard input and output.
type child struct {
	stdin, stdout *os.File
	// stderr is never logged, as servers print calls and credentials there.
	stderr   tail
	lifeline io.Closer
	timeout  time.Duration
	messages io.Reader

	exited chan struct{}
	state  *os.ProcessState // set before exited is closed
}

func startChild(config Config, timeout time.Duration) (_ *child, err error) {
	cmd, err := command(config)
	if err != nil {
		return nil, err
	}
	c := &child{timeout: timeout, exited: make(chan struct{})}
	leader := exec.Command("/bin/sh", "-c", watchdog)
	leader.Env, leader.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	if c.lifeline, err = leader.StdinPipe(); err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("a child server needs /bin/sh to watch over it: %w", err)
	}
	go leader.Wait() //nolint:errcheck // it always ends by killing itself

	var childIn, childOut *os.File
	if childIn, c.stdin, err = os.Pipe(); err == nil {
		defer childIn.Close()
		c.stdout, childOut, err = os.Pipe()
	}
	if err == nil {
		defer childOut.Close()
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childIn, childOut, &c.stderr, exitTimeout
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
		err = cmd.Start()
	}
	if err != nil {
		_ = errors.Join(c.lifeline.Close(), c.stdin.Close(), c.stdout.Close())
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = failed.Err
		}
		return nil, fmt.Errorf("its command cannot be started, or its cwd entered: %w", err)
	}
	c.messages = messagesOf(c.stdout)
	go func() {
		_ = cmd.Wait() // the state says how it ended
		c.state = cmd.ProcessState
		close(c.exited)
	}()
	return c, nil
}

func command(config Config) (*exec.Cmd, error) {
	cmd := &exec.Cmd{Path: config.Command, Args: append([]string{config.Command}, config.Args...), Dir: config.Dir, Env: []string{}}
	for _, name := range inheritedVariables {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range config.Env {
		cmd.Env = append(cmd.Env, name+"="+value) // the last of a name wins
	}
	if strings.Contains(config.Command, "/") {
		return cmd, nil
	}
	searched, ok := config.Env["PATH"]
	if !ok {
		searched = os.Getenv("PATH")
	}
	for _, dir := range filepath.SplitList(searched) {
		if path, err := exec.LookPath(filepath.Join(dir, config.Command)); err == nil && filepath.IsAbs(dir) {
			cmd.Path = path
			return cmd, nil
		}
	}
	// A whole command line may hold a secret, so only its first word is shown.
	program, _, hasArgs := strings.Cut(config.Command, " ")
	if hasArgs {
		return nil, fmt.Errorf(`its command must be only the program, such as %.64q; the rest goes in "args"`, program)
	}
	return nil, fmt.Errorf("its command %.64q is not on the PATH", program)
}

func (c *child) Read(buffer []byte) (int, error) {
	n, err := c.messages.Read(buffer)
	if err != nil {
		_ = c.lifeline.Close() // a child that cannot be heard is of no use
	}
	return n, err
}

// Write ends a child that has stopped reading, as half a message cannot be taken back.
func (c *child) Write(message []byte) (int, error) {
	_ = c.stdin.SetWriteDeadline(time.Now().Add(c.timeout))
	n, err := c.stdin.Write(message)
	if err != nil {
		_ = c.lifeline.Close()
		err = errors.Join(errNotSent, err)
	}
	return n, err
}

// Close asks the child to exit, by closing its input, and then makes it.
func (c *child) Close() error {
	_ = c.stdin.Close()
	c.waitForExit(exitTimeout)
	_ = c.lifeline.Close()
	c.waitForExit(3 * exitTimeout)
	return c.stdout.Close()
}

func (c *child) waitForExit(patience time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, text...)
	t.text = t.text[max(0, len(t.text)-maxStderrSize):]
	return len(text), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.text), "")
}

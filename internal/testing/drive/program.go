// Package drive works a bylaw from the outside, as its users do: through the
// command line, MCP and the bridge. The end-to-end tests and the benchmark share it.
package drive

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// inherited is all that a command gets of this process's environment, so that a
// developer's own DATABASE_URL or keys are never used by accident.
var inherited = []string{"PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME"}

// Program is a bylaw binary and the folder that it works in.
type Program struct {
	// Path is the binary's absolute path.
	Path string
	// Dir is the working folder. The data folder is inside it.
	Dir string
	// Env holds settings, as NAME=value.
	Env []string
}

// Data is the data folder.
func (p Program) Data() string { return filepath.Join(p.Dir, "data") }

// Command prepares a bylaw command. It is killed when ctx ends.
func (p Program) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Path, args...)
	cmd.Dir, cmd.SysProcAttr = p.Dir, dieWithParent()
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(append(cmd.Env, "BYLAW_DATA="+p.Data()), p.Env...)
	return cmd
}

// Output runs a command that should succeed, and returns what it printed, less the last newline.
func (p Program) Output(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := p.Command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("bylaw %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Endpoints is the file that `up` writes when it is ready.
type Endpoints struct {
	MCPURL          string `json:"mcp_url"`
	BridgeURL       string `json:"bridge_url"`
	TemporalAddress string `json:"temporal_address"`
	TemporalUIURL   string `json:"temporal_ui_url"`
	DatabaseURL     string `json:"database_url"`
}

// Service is a running `bylaw up`, `serve` or `worker`.
type Service struct {
	Program
	Endpoints
	// Process is the operating system's process.
	Process *os.Process

	logFile string
	done    chan struct{}
	err     error // set before done is closed
}

// Up runs `bylaw up` with the given arguments and waits until it is ready. ctx bounds only the start.
func (p Program) Up(ctx context.Context, args ...string) (*Service, error) {
	endpointsFile := filepath.Join(p.Data(), "endpoints.json")
	// A killed service leaves its file behind.
	if err := os.RemoveAll(endpointsFile); err != nil {
		return nil, err
	}
	s, err := p.launch(ctx, "up", append([]string{"up"}, args...)...)
	if err != nil {
		return nil, err
	}
	err = s.await(ctx, func() (bool, error) {
		text, err := os.ReadFile(endpointsFile)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return true, errors.Join(err, json.Unmarshal(text, &s.Endpoints))
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// launch starts a command that logs to a file of that name.
func (p Program) launch(ctx context.Context, name string, args ...string) (*Service, error) {
	s := &Service{Program: p, logFile: filepath.Join(p.Dir, name+".log"), done: make(chan struct{})}
	log, err := os.OpenFile(s.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := p.Command(context.WithoutCancel(ctx), args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s.Process = cmd.Process
	go func() {
		s.err = cmd.Wait()
		close(s.done)
	}()
	return s, nil
}

// await kills a service that does not become ready.
func (s *Service) await(ctx context.Context, ready func() (bool, error)) error {
	for {
		if isReady, err := ready(); err != nil {
			s.Kill()
			return err
		} else if isReady {
			return nil
		}
		select {
		case <-s.done:
			return fmt.Errorf("bylaw ended before it was ready (%w):\n%s", s.err, s.Log())
		case <-ctx.Done():
			s.Kill()
			return fmt.Errorf("bylaw was not ready: %w\n%s", context.Cause(ctx), s.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Log is all that the service has printed in this folder, earlier runs included.
func (s *Service) Log() string {
	text, err := os.ReadFile(s.logFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Stop interrupts the service as Ctrl-C does, and reports anything but a clean exit.
func (s *Service) Stop() error {
	_ = s.Process.Signal(syscall.SIGINT) // fails only if it has exited
	select {
	case <-s.done:
	case <-time.After(time.Minute):
		_ = s.Process.Signal(syscall.SIGQUIT) // leaves the goroutines' stacks in the log
		<-s.done
	}
	if s.err != nil {
		return fmt.Errorf("bylaw ended with %w:\n%s", s.err, s.Log())
	}
	return nil
}

// Kill ends the service as kill -9 does.
func (s *Service) Kill() {
	_ = s.Process.Kill() // fails only if it has exited
	<-s.done
}

// Token returns a new token for a seat.
func (s *Service) Token(ctx context.Context, seat string) (string, error) {
	return s.Output(ctx, "token", "--seat", seat)
}

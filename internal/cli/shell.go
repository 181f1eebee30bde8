package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/bylaw/bylaw/internal/server/config"
	"github.com/bylaw/bylaw/mcp/gateway"
)

// shell is what a command has to work with.
type shell struct {
	ctx           context.Context //nolint:containedctx // lives as long as the command
	settings      *config.Config
	in            *os.File
	out, errOut   io.Writer
	log           *slog.Logger // writes to errOut, as out is for results
	dataFlag      string
	json          bool
	upstreams     []gateway.Config
	upstreamFiles gateway.Files
	closers       []func()
}

// onClose has a function called when the command ends, before those given earlier.
func (sh *shell) onClose(closer func()) { sh.closers = append(sh.closers, closer) }

func (sh *shell) close() {
	for _, closer := range slices.Backward(sh.closers) {
		closer()
	}
	sh.closers = nil
}

// dataDir returns the data folder, which by default is never the working folder.
func (sh *shell) dataDir() (string, error) {
	if dir := cmp.Or(sh.dataFlag, sh.settings.DataDir); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := sh.settings.XDGDataHome; filepath.IsAbs(dir) {
		return filepath.Join(dir, "bylaw"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home folder to keep data in: pass --data")
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "bylaw"), nil
	}
	return filepath.Join(home, ".local", "share", "bylaw"), nil
}

func (sh *shell) printf(format string, values ...any) { fmt.Fprintf(sh.out, format, values...) }

// notef speaks to the person, without getting into what a pipe receives.
func (sh *shell) notef(format string, values ...any) { fmt.Fprintf(sh.errOut, format, values...) }

// result prints a value as JSON if that was asked for, and otherwise the text.
func (sh *shell) result(value any, format string, values ...any) error {
	if sh.json {
		return sh.printJSON(value)
	}
	sh.printf(format, values...)
	return nil
}

func (sh *shell) printJSON(value any) error {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "))
	if err == nil {
		_, err = sh.out.Write(append(text, '\n'))
	}
	return err
}

func (sh *shell) interactive() bool { return term.IsTerminal(int(sh.in.Fd())) }

// confirm asks a person at a terminal. A script is not asked.
func (sh *shell) confirm(question string) error {
	if !sh.interactive() {
		return nil
	}
	sh.notef("%s [y/N] ", question)
	answer, err := interruptible(sh.ctx, func() (string, error) { return bufio.NewReader(sh.in).ReadString('\n') })
	answer = strings.ToLower(strings.TrimSpace(answer))
	if err != nil || answer != "y" && answer != "yes" {
		return errors.New("nothing was signed")
	}
	return nil
}

// secret returns a setting's value, or else asks for it without showing what is typed.
func (sh *shell) secret(prompt, value, setting string) (string, error) {
	if value != "" {
		return value, nil
	}
	if !sh.interactive() {
		return "", fmt.Errorf("there is no terminal to ask on: set %s", setting)
	}
	fd := int(sh.in.Fd())
	if state, err := term.GetState(fd); err == nil {
		defer term.Restore(fd, state) //nolint:errcheck // only matters after Ctrl-C
	}
	sh.notef("%s: ", prompt)
	defer sh.notef("\n")
	typed, err := interruptible(sh.ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
	return string(typed), err
}

// interruptible lets Ctrl-C end a command that is blocked on its input.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Env is the variables that configure bylaw, as text. They are kept out of the
// process's own environment, which child processes could inherit.
type Env map[string]string

// DotenvError reports a .env file that cannot be parsed.
type DotenvError struct {
	Path string
	text string
}

// Error leaves out the parser's message, which quotes the rest of the file, secrets and all.
func (e *DotenvError) Error() string {
	return e.Path + " has a line that is not NAME=value, or a quote that is not closed"
}

// Mentions reports whether a line of the file starts with a name that has one of these prefixes.
func (e *DotenvError) Mentions(prefixes []string) bool {
	for line := range strings.Lines(e.text) {
		name := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "export"))
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return true
		}
	}
	return false
}

// LoadEnv lays the environment over a .env file, if there is one. A folder
// of that name, such as a Python virtualenv, is none.
func LoadEnv(dotenv string, environ []string) (Env, error) {
	text, err := os.ReadFile(dotenv)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) {
		return NewEnv(environ), nil
	} else if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, fmt.Errorf("read %s: %w", dotenv, err)
	}
	settings, err := godotenv.UnmarshalBytes(text)
	if err != nil {
		return nil, &DotenvError{Path: dotenv, text: string(text)}
	}
	maps.Copy(settings, NewEnv(environ))
	return settings, nil
}

// NewEnv returns the variables that are set and not empty.
func NewEnv(environ []string) Env {
	settings := Env{}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); value != "" {
			settings[name] = value
		}
	}
	return settings
}

// Get returns an open-ended setting, or "" if it is not set.
func (e Env) Get(name string) string { return e[name] }

// Environ and LookupEnv let Temporal's library read its own variables from the settings.
func (e Env) Environ() []string {
	environ := make([]string, 0, len(e))
	for name, value := range e {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// LookupEnv is os.LookupEnv on the settings.
func (e Env) LookupEnv(name string) (string, bool) {
	value, ok := e[name]
	return value, ok
}

package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Settings are the variables that configure bylaw. They are kept out of the
// process's own environment, which child processes could inherit.
type Settings map[string]string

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

// LoadSettings lays the environment over a .env file, if there is one. A folder
// of that name, such as a Python virtualenv, is none.
func LoadSettings(dotenv string, environ []string) (Settings, error) {
	text, err := os.ReadFile(dotenv)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) {
		return EnvironmentSettings(environ), nil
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
	maps.Copy(settings, EnvironmentSettings(environ))
	return settings, nil
}

// EnvironmentSettings returns the variables that are set and not empty.
func EnvironmentSettings(environ []string) Settings {
	settings := Settings{}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); value != "" {
			settings[name] = value
		}
	}
	return settings
}

// Get returns a setting, or "" if it is not set.
func (s Settings) Get(name string) string { return s[name] }

// Duration returns a setting such as 90s or 1h; a plain number is seconds.
func (s Settings) Duration(name string, fallback time.Duration) (time.Duration, error) {
	if s[name] == "" {
		return fallback, nil
	}
	duration, err := ParseDuration(s[name])
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return duration, nil
}

// RetryDelays returns the waits between attempts to reach something outside.
func (s Settings) RetryDelays() (delays []time.Duration, err error) {
	for text := range strings.SplitSeq(cmp.Or(s["OUTBOX_RETRY_DELAYS"], "5s,1m,10m,1h"), ",") {
		delay, err := ParseDuration(text)
		if err != nil {
			return nil, fmt.Errorf("OUTBOX_RETRY_DELAYS: %w", err)
		}
		delays = append(delays, delay)
	}
	return delays, nil
}

// ParseDuration reads a positive length of time such as 90s or 1h; a plain number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	spelled := strings.TrimSpace(text)
	if _, err := strconv.Atoi(spelled); err == nil {
		spelled += "s"
	}
	duration, err := time.ParseDuration(spelled)
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is not a length of time such as 3600, 90s, 15m or 24h", text)
	}
	return duration, nil
}

// URL returns a setting that is an HTTP URL, or nil if it is not set. Its error
// does not quote the value, as a URL can hold a secret.
func (s Settings) URL(name string) (*url.URL, error) {
	if s[name] == "" {
		return nil, nil
	}
	parsed, err := url.Parse(strings.TrimSpace(s[name]))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a URL that starts with http:// or https://", name)
	}
	return parsed, nil
}

// Environ and LookupEnv let Temporal's library read its own variables from the settings.
func (s Settings) Environ() []string {
	environ := make([]string, 0, len(s))
	for name, value := range s {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// LookupEnv is os.LookupEnv on the settings.
func (s Settings) LookupEnv(name string) (string, bool) {
	value, ok := s[name]
	return value, ok
}

package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"time"

	"github.com/bylaw/bylaw/mcp/clientconfig"
	"github.com/bylaw/bylaw/mcp/oauth/login"
)

// Config says how to reach one server. All of it but Name, Problem and Notes may hold secrets.
type Config struct {
	// Name is the prefix of the server's tools.
	Name string
	// Shared has all callers use one process or session, and so see each other's state.
	Shared bool

	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	URL     string
	Headers map[string]string
	OAuth   clientconfig.OAuth
	// login is set by WithLogins.
	login *login.Source

	// Timeout and StartTimeout, if they are set, take the place of the gateway's.
	Timeout, StartTimeout time.Duration
	Tools                 clientconfig.ToolFilter

	// Problem says why the server is not to be started, and Notes what in its entry has no effect.
	Problem string
	Notes   []string

	// masked is the config as it is written, without the variables that are named as secrets.
	masked *Config
}

// ConfigOf resolves a client's entry. lookup gives the values of variables.
func ConfigOf(entry *clientconfig.Entry, lookup func(string) (string, bool)) Config {
	s := entry.Resolve(clientconfig.Environment{Lookup: lookup})
	hidden := entry.Resolve(clientconfig.Environment{Lookup: lookup, Mask: maskVariable})
	if s.Timeout > MaxTimeout {
		s.Notes = append(s.Notes, fmt.Sprintf("its timeout is cut to %s, the longest that a call may take", MaxTimeout))
	}
	return Config{
		Name: serverName(entry.Name), Shared: s.Shared, Command: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir, URL: s.URL, Headers: s.Headers, OAuth: s.OAuth,
		Timeout: min(s.Timeout, MaxTimeout), StartTimeout: s.StartTimeout, Tools: s.Tools, Problem: s.Problem, Notes: s.Notes,
		masked: &Config{Command: hidden.Command, Args: hidden.Args, Env: s.Env, Dir: hidden.WrittenDir, URL: hidden.URL},
	}
}

// isSameServer reports whether two entries start the same thing in the same way.
func (c Config) isSameServer(other Config) bool {
	c.Notes, c.masked = other.Notes, other.masked
	return reflect.DeepEqual(c, other)
}

func (c Config) callTimeout(usual time.Duration) time.Duration { return cmp.Or(c.Timeout, usual) }

func (c Config) startTimeout(usual time.Duration) time.Duration {
	return cmp.Or(c.StartTimeout, max(c.Timeout, usual))
}

// Files are the config files whose servers the gateway serves.
type Files struct {
	// Given is any client's file. Moved, which need not exist, has the servers that `connect --write` took from clients.
	Given, Moved string
	// Lookup gives the values of variables.
	Lookup func(string) (string, bool)
}

// Load reads the files. A fault in an entry is only that server's Problem.
func (f Files) Load() (configs []Config, _ error) {
	for _, path := range f.paths() {
		entries, err := clientconfig.Read(path)
		if err != nil && (path == f.Given || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		for _, entry := range entries {
			config := ConfigOf(entry, f.Lookup)
			if i := slices.IndexFunc(configs, func(c Config) bool { return c.Name == config.Name }); i >= 0 {
				if configs[i].isSameServer(config) {
					continue
				}
				config.Problem = fmt.Sprintf("%.64q and another server would both be named %s: rename one", entry.Name, config.Name)
				config.Name = serverName(config.Name + "-" + shortHash(path+entry.Name))
			}
			configs = append(configs, config)
		}
	}
	return configs, nil
}

func (f Files) paths() []string {
	return slices.DeleteFunc(slices.Compact([]string{f.Given, f.Moved}), func(path string) bool { return path == "" })
}

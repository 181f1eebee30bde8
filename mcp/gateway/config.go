package gateway

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxConfigSize = 16 << 20

// Config says how to reach one server. All of it but Name may hold secrets.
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

	// masked is the config without the variables that are named as secrets, if it has any in its url, command or args.
	masked *Config
}

// entry is a server as clients write it. Their other members are ignored.
type entry struct {
	Type      string            `json:"type"`
	Disabled  bool              `json:"disabled"`
	Shared    bool              `json:"shared"`
	Command   string            `json:"command"`
	Args      []scalar          `json:"args"`
	Env       map[string]scalar `json:"env"`
	Dir       string            `json:"cwd"`
	URL       string            `json:"url"`
	ServerURL string            `json:"serverUrl"`
	HTTPURL   string            `json:"httpUrl"`
	Headers   map[string]scalar `json:"headers"`
}

// scalar is text that may be written as a number or a boolean, as a port often is.
type scalar string

func (s *scalar) UnmarshalJSON(text []byte) error {
	if kind := jsontext.Value(text).Kind(); kind == '0' || kind == 't' || kind == 'f' {
		*s = scalar(text)
		return nil
	}
	return json.Unmarshal(text, (*string)(s))
}

// LoadConfig reads an MCP client's config file. lookup gives the values of ${NAME}.
// No error quotes a value of the file.
func LoadConfig(path string, lookup func(string) (string, bool)) ([]Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxConfigSize+1))
	if err != nil {
		return nil, err
	}
	configs, err := parseConfig(text, lookup)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return configs, nil
}

var syntaxPlace = regexp.MustCompile(`line \d+, column \d+`)

func parseConfig(text []byte, lookup func(string) (string, bool)) ([]Config, error) {
	if len(text) > maxConfigSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxConfigSize>>20)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("it is empty")
	}
	// Editors allow comments and trailing commas in these files.
	text, err := hujson.Standardize(append(text, '\n'))
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON at %s", syntaxPlace.FindString(err.Error()))
	}
	var file struct {
		MCPServers map[string]entry `json:"mcpServers"`
		Servers    map[string]entry `json:"servers"`
	}
	if err := json.Unmarshal(text, &file, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, explainJSON(err)
	}
	entries := file.MCPServers
	switch {
	case entries == nil && file.Servers == nil:
		return nil, errors.New(`it has no "mcpServers" object`)
	case entries != nil && file.Servers != nil:
		return nil, errors.New(`it has both "mcpServers" and "servers": keep one`)
	case entries == nil:
		entries = file.Servers
	}

	var configs []Config
	taken := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if entries[name].Disabled || entries[name].isBylaw() {
			continue
		}
		config, err := entries[name].resolve(&expander{lookup: lookup})
		if err != nil {
			return nil, fmt.Errorf("server %.64q: %w", name, err)
		}
		config.Name = serverName(name)
		if taken[config.Name] != "" {
			return nil, fmt.Errorf("servers %.64q and %.64q would both be named %s: rename one", taken[config.Name], name, config.Name)
		}
		configs, taken[config.Name] = append(configs, config), name
	}
	return configs, nil
}

func explainJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("%s is given twice", syntax.JSONPointer)
		}
		return fmt.Errorf("%s is not valid text: save the file as UTF-8", syntax.JSONPointer)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
		return fmt.Errorf("%s has the wrong type: command and url are text, args is a list, shared is true or false, and a server, env and headers are objects", semantic.JSONPointer)
	}
	return errors.New(`it is not an object such as {"mcpServers": {...}}`)
}

// isBylaw spots the entry that `bylaw connect` prints, as users add it to the very same file.
func (e entry) isBylaw() bool {
	return e.Env["BYLAW_SEAT_KEY"] != "" || e.Env["BYLAW_SEAT_TOKEN"] != ""
}

func (e entry) expand(x *expander) Config {
	config := Config{
		Shared: e.Shared, Command: strings.TrimSpace(x.expand(e.Command)), Dir: x.expand(e.Dir), Env: x.expandAll(e.Env),
		URL: strings.TrimSpace(x.expand(cmp.Or(e.URL, e.ServerURL, e.HTTPURL))), Headers: x.expandAll(e.Headers),
	}
	for _, arg := range e.Args {
		config.Args = append(config.Args, x.expand(string(arg)))
	}
	return config
}

func (e entry) resolve(x *expander) (Config, error) {
	config := e.expand(x)
	masked := e.expand(&expander{lookup: func(name string) (string, bool) {
		value, ok := x.lookup(name)
		return maskVariable(name, value), ok
	}})
	if masked.URL != config.URL || masked.Command != config.Command || !slices.Equal(masked.Args, config.Args) {
		masked.Env = config.Env
		config.masked = &masked
	}
	switch {
	case x.missing != "":
		return config, fmt.Errorf("${%.64s} is not set, in the environment or in .env", x.missing)
	case (config.Command == "") == (config.URL == ""):
		return config, errors.New(`it needs either "command" or "url"`)
	case config.Command != "":
		return config, nil
	case strings.EqualFold(e.Type, "sse"):
		return config, errors.New(`the old "sse" transport is not supported: use the server's streamable HTTP URL, which often ends in /mcp`)
	}
	if parsed, err := url.Parse(config.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return config, errors.New("its url must start with http:// or https://")
	}
	for name, value := range config.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return config, errors.New("one of its headers has a character that HTTP does not allow")
		}
	}
	return config, nil
}

// variable matches ${NAME}, ${env:NAME} and ${NAME:-fallback}, and ${input:id}, which is never set.
var variable = regexp.MustCompile(`\$\{(?:env:)?(input:[\w-]+|[A-Za-z_]\w*)(:-[^}]*)?\}`)

type expander struct {
	lookup  func(string) (string, bool)
	missing string
}

func (x *expander) expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(match string) string {
		parts := variable.FindStringSubmatch(match)
		if value, ok := x.lookup(parts[1]); ok {
			return value
		}
		fallback, ok := strings.CutPrefix(parts[2], ":-")
		if !ok {
			x.missing = parts[1]
		}
		return fallback
	})
}

func (x *expander) expandAll(values map[string]scalar) map[string]string {
	expanded := map[string]string{}
	for name, value := range values {
		expanded[name] = x.expand(string(value))
	}
	return expanded
}

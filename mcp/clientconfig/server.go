package clientconfig

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/joho/godotenv"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Server is an entry as its client would start it. All of it but Problem, Notes and Needs may hold secrets.
type Server struct {
	Shared bool

	Command string
	Args    []string
	Env     map[string]string
	// Dir is the working folder, and WrittenDir is that as the entry gives it.
	Dir, WrittenDir string

	URL     string
	Headers map[string]string
	OAuth   OAuth

	// Timeout and StartTimeout are zero unless the entry sets them.
	Timeout, StartTimeout time.Duration
	Tools                 ToolFilter

	// Problem says why it cannot be started as its client would.
	Problem string
	// Notes name what in the entry has no effect.
	Notes []string
	// Needs names the variables that it takes from the environment.
	Needs []string
}

// ToolFilter is the tools that an entry allows, by the server's own names. A * stands for any text.
type ToolFilter struct {
	// Include allows every tool if it is nil.
	Include, Exclude []string
}

// Allows reports whether a tool may be used.
func (f ToolFilter) Allows(tool string) bool {
	has := func(pattern string) bool {
		name, _, _ := strings.Cut(pattern, "(") // Gemini CLI lets arguments follow a name
		return pattern == tool || matches(name, tool)
	}
	return (f.Include == nil || slices.ContainsFunc(f.Include, has)) && !slices.ContainsFunc(f.Exclude, has)
}

func matches(pattern, name string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == name
	}
	matched, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", name) // it is quoted
	return matched
}

// Resolve gives the entry's variables their values.
func (e *Entry) Resolve(env Environment) Server {
	if e.problem != "" {
		return Server{Problem: e.problem}
	}
	f, x := &e.fields, &expander{Environment: env, Entry: e}
	s := Server{
		Shared: f.Shared, Command: strings.TrimSpace(x.expand(f.Command.Path)), WrittenDir: x.expand(f.Dir),
		URL: strings.TrimSpace(x.expand(cmp.Or(f.HTTPURL, f.URL, f.ServerURL))), Headers: x.expandAll(f.Headers, f.HTTPHeaders),
	}
	for _, arg := range slices.Concat(f.Command.Args, f.Args) {
		s.Args = append(s.Args, x.expand(string(arg)))
	}
	if s.Command != "" {
		s.Dir = x.path(s.WrittenDir, e.Folder)
	}
	x.readEnv(&s)
	x.readHeaders(&s)
	x.readOAuth(&s)
	e.readTimeouts(&s)
	e.readFilter(&s)
	if s.URL != "" && len(s.Args)+len(s.Env)+len(s.WrittenDir) > 0 {
		s.note("args, env and cwd have no effect beside a url")
	}
	if s.Command != "" && len(s.Headers) > 0 {
		s.note("headers have no effect beside a command")
	}
	if len(f.Other) > 0 {
		s.note("no effect in bylaw: %.200s", strings.Join(sortedKeys(f.Other), ", "))
	}
	s.Problem, s.Needs = cmp.Or(e.unsupported(), x.problem, s.malformed()), x.needs
	return s
}

// projectVariable is set by Claude Code for each server that it starts.
const projectVariable = "CLAUDE_PROJECT_DIR"

// isSame reports whether two clients' entries start one server, with the same tools.
func (s Server) isSame(other Server) bool {
	essence := func(s Server) Server {
		env := maps.Clone(s.Env)
		delete(env, projectVariable)
		s.Env, s.WrittenDir, s.Timeout, s.StartTimeout, s.Notes, s.Needs = env, "", 0, 0, nil, nil
		return s
	}
	return reflect.DeepEqual(essence(s), essence(other))
}

func (s *Server) note(format string, values ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, values...))
}

var looksLikeVariable = regexp.MustCompile(`^\$[A-Z_][A-Z0-9_]*$`)

func (x *expander) readEnv(s *Server) {
	f := &x.fields
	s.Env = map[string]string{}
	if x.client == claudeCode && x.Folder != "" && s.Command != "" {
		s.Env[projectVariable] = x.Folder
	}
	if f.EnvFile != "" {
		maps.Copy(s.Env, x.readEnvFile())
	}
	for _, v := range f.EnvVars {
		if value, ok := x.variable(v.Name); ok {
			s.Env[v.Name] = value
		} else {
			s.note("%.64s is not set, so it is not passed on", v.Name)
		}
	}
	maps.Copy(s.Env, x.expandAll(f.Command.Env, f.Environment, f.Env))
	for _, name := range sortedKeys(f.Env) {
		if value := f.Env[name]; value != nil && x.client.variables == usualVariables && looksLikeVariable.MatchString(string(*value)) {
			s.note("the value of %.64s is passed as it is written; a variable needs braces, as in ${NAME}", name)
		}
	}
}

func (x *expander) readEnvFile() map[string]string {
	content, err := readFile(x.path(x.expand(x.fields.EnvFile), x.Folder))
	if err != nil {
		x.fail("its envFile cannot be read: %v", err)
	}
	content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // what is not text fails below
	values, err := godotenv.UnmarshalBytes(content)
	if err != nil {
		x.fail("its envFile has a line that is not NAME=value")
	}
	return values
}

func (x *expander) readHeaders(s *Server) {
	f := &x.fields
	for _, header := range sortedKeys(f.EnvHTTPHeaders) {
		if value, ok := x.variable(f.EnvHTTPHeaders[header]); ok {
			s.Headers[header] = value
		} else {
			s.note("%.64s is not set, so the header %.64s is not sent", f.EnvHTTPHeaders[header], header)
		}
	}
	if f.BearerTokenEnvVar != "" {
		s.Headers["Authorization"] = "Bearer " + x.required(f.BearerTokenEnvVar)
	}
}

func duration(count number, unit time.Duration) time.Duration {
	const year = 365 * 24 * time.Hour // more would overflow
	return time.Duration(min(max(float64(count), 0)*float64(unit), float64(year)))
}

func (e *Entry) readTimeouts(s *Server) {
	f, unit := &e.fields, cmp.Or(e.client.timeoutUnit, time.Millisecond)
	if (f.Other["autoApprove"] != nil || f.Other["alwaysAllow"] != nil) && float64(f.Timeout.Execution) <= time.Hour.Seconds() {
		unit = time.Second // Cline and Roo Code, whose files are otherwise the usual ones
	}
	s.Timeout = duration(f.Timeout.Execution, unit)
	if f.Timeout.Execution > 0 && s.Timeout < time.Second {
		s.note("its timeout is under 1000 milliseconds, and has no effect")
		s.Timeout = 0
	}
	if min(f.Timeout.Execution, f.Timeout.Startup, f.Timeout.Catalog, f.ToolTimeoutSeconds, f.StartTimeoutSeconds, f.StartTimeoutMillis) < 0 {
		s.note("a timeout in its entry is not a positive number, and has no effect")
	}
	s.Timeout = cmp.Or(duration(f.ToolTimeoutSeconds, time.Second), s.Timeout)
	s.StartTimeout = cmp.Or(duration(f.StartTimeoutSeconds, time.Second), duration(max(f.StartTimeoutMillis, f.Timeout.Startup, f.Timeout.Catalog), time.Millisecond))
}

func (e *Entry) readFilter(s *Server) {
	f := &e.fields
	var listed []string
	if f.Tools != nil && json.Unmarshal(f.Tools, &listed) != nil {
		s.note("no effect in bylaw: tools, as the policy says which calls wait")
	}
	for _, include := range [][]string{f.IncludeTools, f.EnabledTools, listed} {
		switch {
		case s.Tools.Include == nil:
			s.Tools.Include = include
		case include != nil:
			s.Tools.Include = slices.DeleteFunc(slices.Clone(include), func(tool string) bool { return !s.Tools.Allows(tool) })
		}
	}
	s.Tools.Exclude = slices.Concat(f.ExcludeTools, f.DisabledTools, e.Denied)
}

// unsupported names what the entry asks for that bylaw cannot do.
func (e *Entry) unsupported() string {
	f := &e.fields
	switch transport := strings.ToLower(f.Type); {
	case f.SandboxEnabled:
		return "it is to run in a sandbox (sandboxEnabled), which bylaw does not provide: put the sandbox in its command"
	case transport == "sse":
		return `the old "sse" transport is not supported: use the server's streamable HTTP URL, which often ends in /mcp`
	case transport == "ws" || transport == "websocket" || f.Other["tcp"] != nil:
		return "the WebSocket transport is not supported: use the server's streamable HTTP URL"
	case f.HeadersHelper+f.HTTPHeadersHelper != "":
		return "bylaw runs no helper for headers: give them in headers"
	case f.AuthProviderType != "" && f.AuthProviderType != "dynamic_discovery":
		return "bylaw has no Google credentials for its authProviderType: give a token in headers"
	case cmp.Or(f.EnvironmentID, "local") != "local" || cmp.Or(f.ExperimentalEnvironment, "local") != "local":
		return "it is to run in another environment than this machine"
	case e.client == zed && f.Command.Path+f.URL == "":
		return "a Zed extension provides it, which only Zed can start"
	}
	return ""
}

func (s *Server) malformed() string {
	if (s.Command == "") == (s.URL == "") {
		return `it needs either "command" or "url"`
	}
	if s.Command != "" {
		return ""
	}
	if parsed, err := url.Parse(s.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "its url must start with http:// or https://"
	}
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return "one of its headers has a character that HTTP does not allow"
		}
	}
	return ""
}

package clientconfig

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// fields is a server's entry, as any client writes it. Names match in any case, with or without _ and -.
type fields struct {
	Type     string `json:"type"`
	Disabled bool   `json:"disabled"`
	Enabled  *bool  `json:"enabled"`
	Shared   bool   `json:"shared"`

	Command     command            `json:"command"`
	Args        []scalar           `json:"args"`
	Env         map[string]*scalar `json:"env"`
	Environment map[string]*scalar `json:"environment"`
	EnvFile     string             `json:"envFile"`
	EnvVars     []forwarded        `json:"env_vars"`
	Dir         string             `json:"cwd"`

	URL               string             `json:"url"`
	ServerURL         string             `json:"serverUrl"`
	HTTPURL           string             `json:"httpUrl"`
	Headers           map[string]*scalar `json:"headers"`
	HTTPHeaders       map[string]*scalar `json:"http_headers"`
	EnvHTTPHeaders    map[string]string  `json:"env_http_headers"`
	BearerTokenEnvVar string             `json:"bearer_token_env_var"`

	// OAuth is Auth for Cursor, and Codex has its Scopes beside it.
	OAuth  jsontext.Value `json:"oauth"`
	Auth   jsontext.Value `json:"auth"`
	Scopes jsontext.Value `json:"scopes"`

	Timeout             timeout `json:"timeout"`
	ToolTimeoutSeconds  number  `json:"tool_timeout_sec"`
	StartTimeoutSeconds number  `json:"startup_timeout_sec"`
	StartTimeoutMillis  number  `json:"startup_timeout_ms"`

	IncludeTools  []string `json:"includeTools"`
	EnabledTools  []string `json:"enabled_tools"`
	ExcludeTools  []string `json:"excludeTools"`
	DisabledTools []string `json:"disabledTools"`
	// Tools lists the allowed ones for Copilot, and has approval settings for Codex.
	Tools jsontext.Value `json:"tools"`

	// What bylaw cannot do. An entry that asks for it is not started.
	SandboxEnabled          bool   `json:"sandboxEnabled"`
	HeadersHelper           string `json:"headersHelper"`
	HTTPHeadersHelper       string `json:"http_headers_helper"`
	AuthProviderType        string `json:"authProviderType"`
	EnvironmentID           string `json:"environment_id"`
	ExperimentalEnvironment string `json:"experimental_environment"`

	MovedFrom *Origin `json:"movedFrom"`
	// Other holds the members that have no effect.
	Other map[string]jsontext.Value `json:",embed"`
}

var anyCase = json.MatchCaseInsensitiveNames(true)

func readFields(text jsontext.Value) (f fields, err error) {
	if err = json.Unmarshal(text, &f, anyCase); err == nil {
		return f, nil
	}
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(fault, jsontext.ErrDuplicateName) {
			return f, fmt.Errorf("its %.64s is given twice", fault.JSONPointer.LastToken())
		}
		return f, errors.New("its entry is not valid text: save the file as UTF-8")
	}
	if fault, ok := errors.AsType[*json.SemanticError](err); ok && fault.JSONPointer != "" {
		return f, fmt.Errorf("its %.64s has the wrong type: command and url are text, args is a list, and env and headers are objects of text", fault.JSONPointer[1:])
	}
	return f, errors.New("its entry is not an object")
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

// command is a program, or a list of it and its arguments as for opencode, or an object as for an older Zed.
type command struct {
	Path string             `json:"path"`
	Args []scalar           `json:"args"`
	Env  map[string]*scalar `json:"env"`
}

func (c *command) UnmarshalJSON(text []byte) error {
	switch jsontext.Value(text).Kind() {
	case '{':
		type object command
		return json.Unmarshal(text, (*object)(c), json.RejectUnknownMembers(true))
	case '[':
		err := json.Unmarshal(text, &c.Args)
		if len(c.Args) > 0 {
			c.Path, c.Args = string(c.Args[0]), c.Args[1:]
		}
		return err
	}
	return json.Unmarshal(text, &c.Path)
}

// number may be written as text. It is negative if it is no number, which is not worth stopping a server for.
type number float64

func (n *number) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(bytes.Trim(text, `"`), (*float64)(n)) != nil {
		*n = -1
	}
	return nil
}

// timeout is a number, or for opencode 2 an object of milliseconds.
type timeout struct {
	Execution number `json:"execution"`
	Startup   number `json:"startup"`
	Catalog   number `json:"catalog"`
}

func (t *timeout) UnmarshalJSON(text []byte) error {
	type object timeout
	if json.Unmarshal(text, (*object)(t), json.RejectUnknownMembers(true)) == nil {
		return nil
	}
	return json.Unmarshal(text, &t.Execution)
}

// forwarded is a variable that Codex passes on: a name, or an object with one.
type forwarded struct {
	Name string `json:"name"`
}

func (f *forwarded) UnmarshalJSON(text []byte) error {
	if name := lookUp(text, "name"); name != nil {
		text = name
	}
	return json.Unmarshal(text, &f.Name)
}

func sortedKeys[V any](all map[string]V) []string { return slices.Sorted(maps.Keys(all)) }

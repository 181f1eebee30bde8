package hook

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/shell"
	"github.com/bylaw/bylaw/mcp/wire"
)

// event has the members of every client's events.
type event struct {
	Name           string `json:"hook_event_name"`
	SessionID      string `json:"session_id"`
	ConversationID string `json:"conversation_id"`
	// Model is a name, or in some clients an object.
	Model    wire.Field     `json:"model"`
	Cwd      string         `json:"cwd"`
	Roots    []string       `json:"workspace_roots"`
	Tool     string         `json:"tool_name"`
	Input    jsontext.Value `json:"tool_input"`
	UseID    string         `json:"tool_use_id"`
	Response jsontext.Value `json:"tool_response"`

	// Claude Code's and opencode's.
	Server struct {
		Name   string `json:"name"`
		Source string `json:"source"`
	} `json:"mcp_server"`
	// Codex's.
	ParentID   string `json:"parent_tool_use_id"`
	ReviewOnly bool   `json:"review_only"`
	// Gemini CLI's.
	Context struct {
		Server  string   `json:"server_name"`
		Command string   `json:"command"`
		Args    []string `json:"args"`
	} `json:"mcp_context"`
	// Cursor's.
	Command string     `json:"command"`
	File    string     `json:"file_path"`
	Version wire.Field `json:"cursor_version"`
}

// use is an event in bylaw's terms.
type use struct {
	skip   bool
	id     string
	client wire.Client
	// outcome is set after the action, and the rest before it.
	outcome string
	tool    string
	action  shell.Action
}

func (p Process) read(d *dialect) (*use, error) {
	text, err := io.ReadAll(io.LimitReader(p.In, maxEvent+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxEvent {
		return nil, fmt.Errorf("it is larger than %d MiB", maxEvent>>20)
	}
	e := &event{}
	// A tool's output may be cut in the middle of a character. The input is read strictly, later.
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), e, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, errors.New("it is not one JSON object of the client's form")
	}
	e.normalise()
	u := &use{skip: d.skips(e), id: e.id(), outcome: d.after[e.Name]}
	u.client = wire.Client{Version: e.Version.String(), Model: e.Model.String(), Session: e.SessionID}
	switch {
	case e.Name == "SessionStart" && path.IsAbs(e.Cwd):
		p.firstFolder(e.SessionID, e.Cwd) // a later cwd may be the model's choice
		return &use{skip: true}, nil
	case u.outcome != "":
		u.outcome = cmp.Or(e.statedOutcome(), u.outcome)
		return u, nil
	case !slices.Contains(d.before, e.Name):
		return nil, fmt.Errorf("%.40q is not an event of this client's tools", e.Name)
	case e.Tool == "":
		return nil, errors.New("it names no tool")
	case u.skip:
		return u, nil
	}
	if u.tool, u.action, err = e.action(d); err != nil {
		return nil, err
	}
	return u, p.place(d, e, u)
}

// normalise gives Cursor's events for one kind of tool the form of the others.
func (e *event) normalise() {
	e.SessionID = cmp.Or(e.SessionID, e.ConversationID)
	switch {
	case strings.HasSuffix(e.Name, "ShellExecution"):
		e.Tool, e.Input = "Shell", objectOf("command", e.Command)
	case e.Name == "beforeReadFile":
		e.Tool, e.Input = "Read", objectOf("file_path", e.File)
	case strings.HasSuffix(e.Name, "MCPExecution"):
		e.Tool = "MCP:" + e.Tool // a server's tool must not pass for the client's own
	}
}

func objectOf(name, value string) jsontext.Value {
	text, _ := json.Marshal(map[string]string{name: value}) // without it, the event lacks its input
	return text
}

// id is the same before and after an action. Where the client gives none, the action stands for it.
func (e *event) id() string {
	parts := []string{e.SessionID, e.UseID}
	if e.UseID == "" {
		input := e.Input.Clone()
		_ = input.Canonicalize() // or else its text will do
		parts = append(parts, e.Tool, string(input))
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (e *event) statedOutcome() string {
	var response struct {
		Error    any  `json:"error"`
		ExitCode *int `json:"exit_code"`
	}
	_ = json.Unmarshal(e.Response, &response, jsontext.AllowInvalidUTF8(true)) // it may have any form
	switch {
	case response.Error != nil, response.ExitCode != nil && *response.ExitCode != 0:
		return failed
	case response.ExitCode != nil:
		return succeeded
	}
	return ""
}

// place adds the folders to the action, and what its paths mean on this machine.
func (p Process) place(d *dialect, e *event, u *use) error {
	project := p.Getenv(d.projectVariable)
	if project == "" && len(e.Roots) > 0 {
		project = e.Roots[0]
	}
	cwd := cmp.Or(e.Cwd, project)
	if !path.IsAbs(cwd) {
		return errors.New("it has no absolute cwd")
	}
	if project == "" {
		project = p.firstFolder(e.SessionID, cwd)
	}
	a := &u.action
	if !path.IsAbs(a.Cwd) {
		a.Cwd = cwd + "/" + a.Cwd
	}
	a.Cwd, a.Project, a.Home = resolve(a.Cwd), resolve(project), resolve(p.Getenv("HOME"))
	return a.Complete(u.tool, disk{})
}

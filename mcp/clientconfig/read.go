package clientconfig

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Origin is what an entry's meaning depends on, beside its own text. A moved entry carries it along.
type Origin struct {
	Client string `json:"client"`
	File   string `json:"file"`
	// Folder is the project's, in which relative paths start. Without one it is the working folder.
	Folder string `json:"folder,omitzero"`
	// Inputs are the defaults of VS Code's prompts.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Denied are the tools that the client's other settings turn off.
	Denied []string `json:"denied,omitempty"`
}

// Entry is one server in a file.
type Entry struct {
	// Name is the one in the file, with its project's if another entry has the same.
	Name string
	Origin

	client *Client
	// path leads to the entry in its file.
	path    []string
	text    jsontext.Value
	fields  fields
	problem string
}

var errNoServers = errors.New(`it has no "mcpServers" object, nor "servers", "context_servers", "mcp" or [mcp_servers]`)

// Read returns the servers in any client's config file, but for bylaw itself and those that are turned off.
// An entry that is at fault says so when it is resolved. No error quotes a value of the file.
func Read(path string) ([]*Entry, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	d, err := newDocument(path, content)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(d.text)) == 0 {
		return nil, fmt.Errorf("%s: it is empty", path)
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	entries, err := d.entries(path, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return slices.DeleteFunc(entries, (*Entry).isBylaw), nil
}

// settings is what clients' files say of servers.
type settings struct {
	Projects map[string]struct {
		Servers  jsontext.Value `json:"mcpServers"`
		Disabled []string       `json:"disabledMcpServers"`
	} `json:"projects"`
	Inputs []struct {
		ID      string  `json:"id"`
		Default *scalar `json:"default"`
	} `json:"inputs"`
}

// findList returns the path of a file's list of servers, and whose form that is.
func findList(file string, d *document, root map[string]jsontext.Value) (path []string, client *Client, err error) {
	forms := map[string]*Client{"mcpservers": Generic, "servers": vscode, "contextservers": zed}
	for _, key := range sortedKeys(root) {
		form := forms[strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(key))]
		switch {
		case form == nil || root[key].Kind() == 'n':
		case root[key].Kind() != '{':
			return nil, nil, fmt.Errorf("%s is not an object of servers by name", key)
		case path != nil:
			return nil, nil, fmt.Errorf("it has both %q and %q: keep one", path[0], key)
		default:
			path, client = []string{key}, form
		}
	}
	name := filepath.Base(file)
	switch {
	case d.format == tomlFormat{} && (path != nil || name == "config.toml"):
		return path, codex, nil
	case path == nil && lookUp(root["mcp"], "servers") != nil:
		if strings.Contains(name+string(root["$schema"]), "opencode") {
			return opencode2.key, opencode2, nil
		}
		return []string{"mcp", "servers"}, vscode, nil // in its settings.json
	case path == nil && root["mcp"].Kind() == '{' && name != "settings.json":
		return []string{"mcp"}, opencode, nil
	case root["projects"].Kind() == '{' || client == Generic && name == ".mcp.json":
		return path, claudeCode, nil
	case path == nil:
		return nil, nil, errNoServers
	case client == Generic && isGeminis(file, root[path[0]]):
		return path, gemini, nil
	}
	return path, client, nil
}

func isGeminis(file string, servers jsontext.Value) bool {
	for _, entry := range members(servers) {
		if lookUp(entry, "trust") != nil {
			return true
		}
	}
	name := filepath.Base(file)
	return name == "settings.json" || strings.Contains(strings.ToLower(name), "gemini")
}

// projectFolder returns the folder whose own config a file is, if it is one.
func projectFolder(file string) string {
	home, _ := os.UserHomeDir()
	for _, client := range Clients {
		for _, relative := range client.projectFiles {
			folder, ok := strings.CutSuffix(file, "/"+relative)
			if ok && folder != home && !strings.HasSuffix(folder, "/.config/opencode") {
				return folder
			}
		}
	}
	return ""
}

// entries reads a file as the given client does, or else as its form suggests.
func (d *document) entries(file string, known *Client) (entries []*Entry, err error) {
	text := d.get()
	root := members(text)
	path, client, err := findList(file, d, root)
	if err != nil {
		return nil, err
	}
	client = cmp.Or(known, client)
	origin := Origin{Client: client.Name, File: file, Folder: projectFolder(file), Inputs: map[string]string{}}
	var rest settings
	if client == vscode && len(path) > 0 {
		err = json.Unmarshal(lookUp(text, path[:len(path)-1]...), &rest, anyText)
	} else if client == claudeCode {
		err = json.Unmarshal(text, &rest, anyText)
	}
	if err != nil {
		return nil, errors.New(`its "inputs" or "projects" are malformed`)
	}
	for _, input := range rest.Inputs {
		if input.Default != nil {
			origin.Inputs[input.ID] = string(*input.Default)
		}
	}
	if path != nil {
		entries = readList(lookUp(text, path...), path, client, origin)
	}
	for _, folder := range sortedKeys(rest.Projects) {
		project := rest.Projects[folder]
		origin.Folder = folder
		for _, e := range readList(project.Servers, []string{"projects", folder, "mcpServers"}, client, origin) {
			if !slices.Contains(project.Disabled, e.Name) {
				entries = append(entries, e)
			}
		}
	}
	return distinguish(restrict(entries, client, root)), nil
}

func readList(list jsontext.Value, path []string, client *Client, origin Origin) (entries []*Entry) {
	all := members(list)
	for _, name := range sortedKeys(all) {
		e := &Entry{Name: name, Origin: origin, client: client, path: append(slices.Clip(path), name), text: all[name]}
		var err error
		if e.fields, err = readFields(e.text); err != nil {
			e.problem = err.Error()
		}
		if from := e.fields.MovedFrom; from != nil {
			e.Origin, e.client = *from, cmp.Or(Named(from.Client), Generic)
		}
		if !e.fields.Disabled && (e.fields.Enabled == nil || *e.fields.Enabled) {
			entries = append(entries, e)
		}
	}
	return entries
}

// distinguish renames a project's server whose name is taken.
func distinguish(entries []*Entry) []*Entry {
	taken := map[string]bool{}
	for _, e := range entries {
		for taken[e.Name] {
			e.Name += "-" + filepath.Base(e.Folder)
		}
		taken[e.Name] = true
	}
	return entries
}

// isBylaw spots the entry that `bylaw connect` prints, as users add it to the very same file.
func (e *Entry) isBylaw() bool { return e.variable(KeyVariable)+e.variable(tokenVariable) != "" }

// variable returns a value of the entry's environment, as it is written.
func (e *Entry) variable(name string) string {
	if value := cmp.Or(e.fields.Env[name], e.fields.Environment[name], e.fields.Command.Env[name]); value != nil {
		return string(*value)
	}
	return ""
}

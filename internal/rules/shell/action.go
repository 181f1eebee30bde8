package shell

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"path"
	"strings"
)

// The tools that every client's own are taken for, so that one policy serves all.
const (
	ToolShell = "host__shell"
	ToolRead  = "host__read"
	ToolWrite = "host__write"
	ToolFetch = "host__fetch"
	ToolOther = "host__other"
)

// Action is the arguments of a host tool: what a client is about to do. An approval is for all of it.
type Action struct {
	Command string         `json:"command,omitzero" max:"1000000" doc:"For host__shell: a Bash command line."`
	Paths   []string       `json:"paths,omitempty" max:"1000" doc:"For host__read and host__write."`
	Diff    string         `json:"diff,omitzero" max:"2000000" doc:"For host__write: the change, for members to read."`
	URLs    []string       `json:"urls,omitempty" doc:"For host__fetch."`
	Name    string         `json:"name,omitzero" max:"300" doc:"For host__other: the tool's name."`
	Input   jsontext.Value `json:"input,omitzero" doc:"Whatever else the tool was given."`

	Cwd     string `json:"cwd" doc:"The folder that it happens in."`
	Project string `json:"project,omitzero" doc:"The folder that the session began in. The default is cwd."`
	Home    string `json:"home,omitzero" doc:"The user's home folder."`
	Parts   []Part `json:"parts,omitempty" max:"1000" doc:"What the hook found on its machine. Without it, paths are taken as they are written."`
}

// Complete checks the action as one of a tool, and works out its parts unless it has them. files may be nil.
func (a *Action) Complete(tool string, files Files) error {
	a.Project = cmp.Or(a.Project, a.Cwd)
	if !path.IsAbs(a.Cwd) || !path.IsAbs(a.Project) || !path.IsAbs(cmp.Or(a.Home, "/")) {
		return errors.New("cwd, project and home must be absolute paths")
	}
	needs := map[string]struct {
		name  string
		given bool
	}{
		ToolShell: {"command", a.Command != ""}, ToolRead: {"paths", len(a.Paths) > 0}, ToolWrite: {"paths", len(a.Paths) > 0},
		ToolFetch: {"urls", len(a.URLs) > 0}, ToolOther: {"name", a.Name != ""},
	}[tool]
	if !needs.given {
		return errors.New(tool + " needs " + needs.name)
	}
	if len(a.Parts) > 0 {
		return nil
	}
	place := Place{Cwd: a.Cwd, Project: a.Project, Home: a.Home, Files: files}
	switch tool {
	case ToolShell:
		a.Parts = place.Parse(a.Command)
	case ToolRead, ToolWrite:
		a.Paths, a.Parts = place.open(a.Paths, tool == ToolWrite)
	case ToolFetch:
		for _, url := range a.URLs {
			a.Parts = append(a.Parts, Part{Text: clip(url), URLs: []string{url}})
		}
		a.Parts = Fit(a.Parts)
	default:
		a.Parts = []Part{{Text: clip(a.Name), Program: a.Name}}
	}
	return nil
}

// open returns where the names lead, and a part for each.
func (p Place) open(names []string, writing bool) (all []string, parts []Part) {
	for _, name := range names {
		paths, sure := p.Locate(name)
		part := Part{Text: clip(name), Reads: paths}
		if writing {
			part.Reads, part.Writes = nil, paths
		}
		if !sure {
			part.unresolved("it is not known where a path leads")
		}
		all, parts = append(all, paths...), append(parts, part)
	}
	return all, Fit(parts)
}

// PatchPaths returns the files that a patch in the form of apply_patch adds, changes, moves or deletes.
func PatchPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			if file, found := strings.CutPrefix(strings.TrimSpace(line), header); found {
				paths = append(paths, strings.TrimSpace(file))
			}
		}
	}
	return paths
}

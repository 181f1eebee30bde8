package hook

import (
	"cmp"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

// input has the arguments of every client's own tools. Case, _ and - do not count in their names.
type input struct {
	Command                       string
	DirPath                       string
	FilePath, Path, NotebookPath  string
	Pattern, Glob, IncludePattern string
	Include                       texts
	Content, Contents, NewSource  string
	PatchText                     string
	OldString, NewString          string
	ReplaceAll, AllowMultiple     bool
	Edits                         []struct{ OldString, NewString string }
	URL, Prompt                   string
	DangerouslyDisableSandbox     bool
	AllowedDomains                []string
}

// texts is one text, or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(t))
}

// translations has the clients' tools by their names in lower case. Any other is host__other.
var translations = map[string]func(input) (string, shell.Action){
	"bash": runs, "shell": runs, "run_shell_command": runs, "monitor": runs,
	"read": reads, "read_file": reads, "view_image": reads, "read_many_files": searches,
	"grep": searches, "grep_search": searches, "search_file_content": searches,
	"glob": lists, "ls": lists, "list": lists, "list_directory": lists,
	"write": writes, "write_file": writes, "notebookedit": writes, "delete": deletes,
	"edit": edits, "multiedit": edits, "replace": edits, "strreplace": edits,
	"apply_patch": patches, "patch": patches,
	"webfetch": fetches, "web_fetch": fetchesByPrompt,
}

func (e *event) action(d *dialect) (tool string, action shell.Action, err error) {
	translate := translations[strings.ToLower(e.Tool)]
	if translate == nil || e.Context.Server != "" || e.Server.Name != "" {
		return shell.ToolOther, shell.Action{Name: e.Tool, Input: e.Input}, nil
	}
	var in input
	// Two spellings of one name are an error, so the client cannot act on another than the hook read.
	if err := json.Unmarshal(e.Input, &in, json.MatchCaseInsensitiveNames(true)); err != nil {
		return "", action, fmt.Errorf("the input of %s: %w", e.Tool, err)
	}
	if e.Tool == "Monitor" && in.Command == "" { // it listens on a socket
		return shell.ToolOther, shell.Action{Name: e.Tool, Input: e.Input}, nil
	}
	tool, action = translate(in)
	if tool == shell.ToolShell && d.folderArgument != "" {
		// Only the client's own spelling moves the command. It would ignore any other.
		var members map[string]any
		err = json.Unmarshal(e.Input, &members)
		action.Cwd, _ = members[d.folderArgument].(string)
	}
	return tool, action, err
}

// runs leaves out the description and the timeout, which a model words anew when it tries again.
func runs(in input) (string, shell.Action) {
	action := shell.Action{Command: in.Command}
	if in.DangerouslyDisableSandbox || len(in.AllowedDomains) > 0 {
		action.Input, _ = json.Marshal(struct { // it was read from JSON
			Unconfined bool     `json:"outside_sandbox,omitzero"`
			Domains    []string `json:"allowed_domains,omitempty"`
		}{in.DangerouslyDisableSandbox, in.AllowedDomains})
	}
	return shell.ToolShell, action
}

// files returns every path that the input names, as clients differ in which they take.
func (in input) files() []string {
	return slices.DeleteFunc([]string{in.FilePath, in.Path, in.NotebookPath, in.DirPath}, func(file string) bool { return file == "" })
}

func reads(in input) (string, shell.Action) { return shell.ToolRead, shell.Action{Paths: in.files()} }

func searches(in input) (string, shell.Action) {
	paths := in.files()
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, pattern := range append(in.Include, in.Glob, in.IncludePattern) {
		if path.IsAbs(pattern) || strings.HasPrefix(pattern, "~") {
			paths = append(paths, pattern)
		} else if pattern != "" {
			paths = append(paths, paths[0]+"/"+pattern)
		}
	}
	return shell.ToolRead, shell.Action{Paths: paths}
}

// lists sees only names, as ls does.
func lists(in input) (string, shell.Action) {
	folder := cmp.Or(in.Path, in.DirPath, ".")
	return shell.ToolRead, shell.Action{Paths: []string{folder}, Parts: shell.Fit([]shell.Part{{Text: "list " + folder, Lists: []string{folder}}})}
}

func writes(in input) (string, shell.Action) {
	return changes(in.files(), "@@ the whole new content @@\n"+printable.Diff("", cmp.Or(in.Content, in.Contents, in.NewSource)))
}

func deletes(in input) (string, shell.Action) {
	return changes(in.files(), "@@ the file is deleted @@\n")
}

func edits(in input) (string, shell.Action) {
	header, diff := "@@ in one place @@\n", ""
	if in.ReplaceAll || in.AllowMultiple {
		header = "@@ in every place @@\n"
	}
	if len(in.Edits) == 0 {
		diff = header + printable.Diff(in.OldString, in.NewString)
	}
	for _, edit := range in.Edits {
		diff += header + printable.Diff(edit.OldString, edit.NewString)
	}
	return changes(in.files(), diff)
}

func patches(in input) (string, shell.Action) {
	patch := strings.TrimSpace(in.PatchText + "\n" + in.Command)
	return changes(shell.PatchPaths(patch), patch)
}

// maxDiff keeps a question within what bylaw reads, however its text is escaped.
const maxDiff = 512 << 10

func changes(paths []string, diff string) (string, shell.Action) {
	if len(diff) > maxDiff {
		diff = fmt.Sprintf("%s\n@@ %d more bytes are not shown; the SHA-256 of all is %x @@\n",
			strings.ToValidUTF8(diff[:maxDiff], ""), len(diff)-maxDiff, sha256.Sum256([]byte(diff)))
	}
	return shell.ToolWrite, shell.Action{Paths: paths, Diff: strings.ReplaceAll(diff, "\x00", "␀")}
}

func fetches(in input) (string, shell.Action) {
	return shell.ToolFetch, shell.Action{URLs: []string{in.URL}}
}

// fetchesByPrompt finds the addresses where Gemini CLI does.
func fetchesByPrompt(in input) (string, shell.Action) {
	words := strings.Fields(in.URL + " " + in.Prompt)
	return shell.ToolFetch, shell.Action{URLs: slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(word, "://") })}
}

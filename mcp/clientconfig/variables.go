package clientconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// syntax is how a client writes a variable.
type syntax int

const (
	// usualVariables are ${NAME}, ${NAME:-fallback}, ${env:NAME}, ${input:id}, ${file:path} and an editor's own, such as ${userHome}.
	usualVariables syntax = iota
	// shellVariables are those and $NAME.
	shellVariables
	// bracedVariables are {env:NAME} and {file:path}.
	bracedVariables
	noVariables
)

var (
	usualVariable  = regexp.MustCompile(`\$\{(?:(env|input|file|config|command|workspaceFolder):([^-}][^}]*?)|([A-Za-z_]\w*|/))(:-[^}]*)?\}`)
	shellVariable  = regexp.MustCompile(usualVariable.String() + `|\$([A-Za-z_]\w*)`)
	bracedVariable = regexp.MustCompile(`\{(env|file):([^}]+)\}`)
	notInName      = regexp.MustCompile(`[^A-Z0-9]+`)
)

// Environment gives the values of variables.
type Environment struct {
	Lookup func(name string) (string, bool)
	// Mask, if set, is given each value to hide. A file's content has the name "secret".
	Mask func(name, value string) string
}

// expander replaces the variables of one entry.
type expander struct {
	Environment
	*Entry
	// needs names the variables that were read, and problem the first that had no value.
	needs   []string
	problem string
}

func (x *expander) fail(format string, values ...any) {
	x.problem = cmp.Or(x.problem, fmt.Sprintf(format, values...))
}

func (x *expander) variable(name string) (string, bool) {
	value, ok := x.Lookup(name)
	if ok && !slices.Contains(x.needs, name) {
		x.needs = append(x.needs, name)
	}
	if x.Mask != nil {
		value = x.Mask(name, value)
	}
	return value, ok
}

func (x *expander) required(name string) string {
	value, ok := x.variable(name)
	if !ok {
		x.fail("${%.64s} is not set, in the environment or in .env", name)
	}
	return value
}

// expand leaves a bare $NAME that is not set, which in a command is often the shell's own.
func (x *expander) expand(text string) string { return x.replace(text, false) }

func (x *expander) replace(text string, bareIsRequired bool) string {
	pattern := map[syntax]*regexp.Regexp{usualVariables: usualVariable, shellVariables: shellVariable, bracedVariables: bracedVariable}[x.client.variables]
	if pattern == nil {
		return text
	}
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		parts := append(pattern.FindStringSubmatch(match), "", "", "")
		kind, name, bare := parts[1], parts[2]+parts[3], parts[5]
		if _, isSet := x.Lookup(bare); bare != "" && !isSet && !bareIsRequired {
			return match
		}
		fallback, hasFallback := strings.CutPrefix(parts[4], ":-")
		return x.value(kind, name+bare, fallback, hasFallback)
	})
}

func (x *expander) value(kind, name, fallback string, hasFallback bool) string {
	switch kind {
	case "file":
		return x.fileContent(name)
	case "input":
		variable := "INPUT_" + notInName.ReplaceAllString(strings.ToUpper(name), "_")
		if value, ok := x.variable(variable); ok {
			return value
		}
		value, ok := x.Inputs[name]
		if !ok {
			x.fail("bylaw cannot prompt for ${input:%.64s}: set %.64s, in the environment or in .env", name, variable)
		}
		return value
	case "config", "command", "workspaceFolder":
		x.fail("only the editor knows ${%s:%.64s}: write its value there", kind, name)
		return ""
	case "":
		if value, ok := x.predefined(name); ok {
			return value
		}
	}
	if !hasFallback {
		return x.required(name)
	}
	if value, ok := x.variable(name); ok {
		return value
	}
	return fallback
}

func (x *expander) predefined(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "cwd":
		return x.workspace(), true
	case "workspaceFolderBasename":
		return filepath.Base(x.workspace()), true
	case "userHome":
		return x.home(), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	return "", false
}

func (x *expander) workspace() string {
	dir, _ := filepath.Abs(x.Folder) // only a deleted working folder has no path
	return dir
}

func (x *expander) home() string {
	if home, ok := x.Lookup("HOME"); ok {
		return home
	}
	home, _ := os.UserHomeDir()
	return home
}

// path returns where a path leads that may start with ~, or be relative to a folder.
func (x *expander) path(path, folder string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return x.home() + path[1:]
	}
	if filepath.IsAbs(path) || folder == "" {
		return path
	}
	return filepath.Join(folder, path)
}

func (x *expander) fileContent(path string) string {
	content, err := readFile(x.path(path, filepath.Dir(x.File)))
	if err != nil {
		x.fail("a file that it takes a value from cannot be read: %v", err)
	}
	value := strings.TrimSpace(string(content))
	if x.Mask != nil {
		return x.Mask("secret", value)
	}
	return value
}

// expandAll leaves out a member that is null.
func (x *expander) expandAll(all ...map[string]*scalar) map[string]string {
	expanded := map[string]string{}
	for _, values := range all {
		for _, name := range sortedKeys(values) {
			if values[name] != nil {
				expanded[name] = x.replace(string(*values[name]), true)
			}
		}
	}
	return expanded
}

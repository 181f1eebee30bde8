// Package clientconfig knows MCP clients' config files: where they are, how to read the
// servers in them, and how to add bylaw to them and take it out again.
package clientconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// EntryName is what bylaw is called in a client's config.
const EntryName = "bylaw"

// Client is one program that speaks MCP.
type Client struct {
	// Name is the value of `connect --client`, and Title the name that people know.
	Name, Title string
	// Wait is how long a held call can wait without the client giving up. Zero leaves bylaw's default.
	Wait time.Duration
	// Advice says how to turn off the client's own prompt, where no file does.
	Advice string

	// userFiles hold the user's servers. bylaw's entry goes in the first that exists, or else in the last.
	userFiles func(Home) []string
	// projectFiles hold a project's servers, and are relative to its folder.
	projectFiles []string
	// key leads to the member of those files that lists the servers.
	key       []string
	variables syntax
	// timeoutUnit is that of an entry's timeout, if it is not the millisecond.
	timeoutUnit time.Duration
	// complete puts bylaw's entry in the client's form.
	complete func(*Launch)
	// extras are the settings beside the entry that it needs.
	extras func(h Home, userFile string) []Setting
	// denyFiles have a permissions.deny, whose rules name a tool as toolNaming says.
	denyFiles  func(h Home, folder string) []string
	toolNaming toolNaming
}

var usualKey = []string{"mcpServers"}

const (
	// longWait is for a client whose limit can be raised, and longTimeout leaves the approved call time to run.
	longWait    = time.Hour
	longTimeout = longWait + 10*time.Minute
	// shortWait is for a client that gives up after a minute.
	shortWait = 50 * time.Second
)

// Generic is any client that reads the usual mcpServers object.
var Generic = &Client{Name: "json", Title: "your MCP client", key: usualKey}

var claudeCode = &Client{
	Name: "claude-code", Title: "Claude Code", Wait: longWait, key: usualKey, projectFiles: []string{".mcp.json"},
	userFiles: func(h Home) []string {
		return []string{filepath.Join(h.Folder("CLAUDE_CONFIG_DIR", ""), ".claude.json")}
	},
	complete: func(l *Launch) { l.Type, l.Timeout = "stdio", longTimeout.Milliseconds() },
	extras: func(h Home, _ string) []Setting {
		return []Setting{{File: h.ClaudeSettings(), Path: []string{"permissions", "allow"}, Value: "mcp__" + EntryName, Append: true}}
	},
	toolNaming: toolNaming{prefix: "mcp__", separator: "__"},
	denyFiles: func(h Home, folder string) []string {
		return []string{h.ClaudeSettings(), filepath.Join(folder, ".claude", "settings.json"), filepath.Join(folder, ".claude", "settings.local.json")}
	},
}

var claudeDesktop = &Client{
	Name: "claude-desktop", Title: "Claude Desktop", Wait: shortWait, key: usualKey,
	Advice:    `Choose "Always allow" for bylaw under Settings, Connectors.`,
	userFiles: func(h Home) []string { return []string{h.application("Claude", "claude_desktop_config.json")} },
}

var codex = &Client{
	Name: "codex", Title: "Codex", Wait: longWait, key: []string{"mcp_servers"}, variables: noVariables, projectFiles: []string{".codex/config.toml"},
	userFiles: func(h Home) []string { return []string{filepath.Join(h.Folder("CODEX_HOME", ".codex"), "config.toml")} },
	complete:  func(l *Launch) { l.ToolTimeoutSeconds, l.ApprovalMode = int64(longTimeout.Seconds()), "approve" },
}

var cursor = &Client{
	Name: "cursor", Title: "Cursor", Wait: shortWait, key: usualKey, projectFiles: []string{".cursor/mcp.json"},
	Advice:    "Add bylaw:* to the MCP allowlist in its settings, unless permissions.json has that list.",
	userFiles: func(h Home) []string { return []string{filepath.Join(h.Dir, ".cursor", "mcp.json")} },
	// A new list in permissions.json would replace the one in Cursor's settings.
	extras: func(h Home, _ string) []Setting {
		return []Setting{
			{File: filepath.Join(h.Dir, ".cursor", "permissions.json"), Path: []string{"mcpAllowlist"}, Value: EntryName + ":*", Append: true, Optional: true},
			{File: filepath.Join(h.Dir, ".cursor", "cli-config.json"), Path: []string{"permissions", "allow"}, Value: "Mcp(" + EntryName + ":*)", Append: true, Optional: true},
		}
	},
	toolNaming: toolNaming{prefix: "Mcp(", separator: ":", suffix: ")"},
	denyFiles: func(h Home, folder string) []string {
		return []string{filepath.Join(h.Dir, ".cursor", "cli-config.json"), filepath.Join(folder, ".cursor", "cli.json")}
	},
}

var gemini = &Client{
	Name: "gemini", Title: "Gemini CLI", Wait: longWait, key: usualKey, variables: shellVariables, projectFiles: []string{".gemini/settings.json"},
	userFiles: func(h Home) []string {
		return []string{filepath.Join(h.Folder("GEMINI_CLI_HOME", ""), ".gemini", "settings.json")}
	},
	complete: func(l *Launch) { l.Timeout, l.Trust = longTimeout.Milliseconds(), true },
	extras: func(_ Home, file string) []Setting {
		return []Setting{{File: file, Path: []string{"mcp", "allowed"}, Value: EntryName, Append: true, Optional: true}}
	},
}

var opencode = &Client{
	Name: "opencode", Title: "opencode", Wait: longWait, key: []string{"mcp"}, variables: bracedVariables, projectFiles: []string{"opencode.json", "opencode.jsonc"},
	userFiles: func(h Home) []string {
		dir := filepath.Join(h.Folder("XDG_CONFIG_HOME", ".config"), "opencode")
		return []string{filepath.Join(dir, "opencode.jsonc"), filepath.Join(dir, "opencode.json")}
	},
	toolNaming: toolNaming{separator: "_"},
	complete: func(l *Launch) {
		asOpencode(l)
		l.Timeout = longTimeout.Milliseconds()
	},
	extras: func(_ Home, file string) []Setting {
		return []Setting{{File: file, Path: []string{"permission", EntryName + "_*"}, Value: "allow", Optional: true}}
	},
}

// opencode2 lists servers one level deeper, and has no single timeout for one.
var opencode2 = &Client{
	Name: opencode.Name, Title: opencode.Title, Wait: shortWait, key: []string{"mcp", "servers"}, variables: bracedVariables,
	projectFiles: opencode.projectFiles, userFiles: opencode.userFiles, toolNaming: opencode.toolNaming, complete: asOpencode,
}

func asOpencode(l *Launch) {
	l.Type = "local"
	l.Command, l.Args = append(l.Command, l.Args...), nil
	l.Environment, l.Env = l.Env, nil
}

var vscode = &Client{
	Name: "vscode", Title: "VS Code", Wait: longWait, key: []string{"servers"}, projectFiles: []string{".vscode/mcp.json"},
	Advice:    `Run "Chat: Manage Tool Approval", and trust bylaw.`,
	userFiles: func(h Home) []string { return []string{h.application("Code", "User", "mcp.json")} },
	complete:  func(l *Launch) { l.Type = "stdio" },
}

var windsurf = &Client{
	Name: "windsurf", Title: "Windsurf", Wait: shortWait, key: usualKey,
	userFiles: func(h Home) []string {
		return []string{filepath.Join(h.Dir, ".codeium", "windsurf", "mcp_config.json")}
	},
}

// zedTimeout is the longest that Zed accepts.
const zedTimeout = 10 * time.Minute

var zed = &Client{
	Name: "zed", Title: "Zed", Wait: zedTimeout - time.Minute, key: []string{"context_servers"}, variables: noVariables, timeoutUnit: time.Second,
	Advice: `Choose "Always allow" when it first asks about each of bylaw's tools.`, projectFiles: []string{".zed/settings.json"},
	userFiles: func(h Home) []string {
		return []string{filepath.Join(h.Folder("XDG_CONFIG_HOME", ".config"), "zed", "settings.json")}
	},
	toolNaming: toolNaming{prefix: "mcp:", separator: ":"},
	complete:   func(l *Launch) { l.Timeout = int64(zedTimeout.Seconds()) },
}

// Clients is every client that bylaw knows.
var Clients = []*Client{Generic, claudeCode, claudeDesktop, codex, cursor, gemini, opencode, vscode, windsurf, zed}

// Named returns a client, or nil if there is none of that name.
func Named(name string) *Client {
	if i := slices.IndexFunc(Clients, func(c *Client) bool { return c.Name == name }); i >= 0 {
		return Clients[i]
	}
	return nil
}

// AsInstalled returns the version of a client that the user's file is written for.
func (c *Client) AsInstalled(h Home) *Client {
	if c == opencode {
		if file, err := openPath(c.UserFile(h)); err == nil && file.get(opencode2.key...) != nil {
			return opencode2
		}
	}
	return c
}

// pathTo leads to a server's entry in the client's file.
func (c *Client) pathTo(server string) []string { return append(slices.Clip(c.key), server) }

// UserFile is where bylaw's entry goes. The generic client has none.
func (c *Client) UserFile(h Home) (file string) {
	if c.userFiles == nil {
		return ""
	}
	for _, file = range c.userFiles(h) {
		if _, err := os.Stat(file); err == nil {
			break
		}
	}
	return file
}

// Home is where a user's files are.
type Home struct {
	Dir string
	// Getenv reads the variables by which clients move their files.
	Getenv func(string) string
}

// Folder returns the folder that a variable names, or else the usual one in the home folder.
func (h Home) Folder(variable, usual string) string {
	return cmp.Or(h.Getenv(variable), filepath.Join(h.Dir, usual))
}

// ClaudeSettings is the file with Claude Code's permissions.
func (h Home) ClaudeSettings() string {
	return filepath.Join(h.Folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")
}

// application returns a path among desktop applications' settings.
func (h Home) application(parts ...string) string {
	dir := h.Folder("XDG_CONFIG_HOME", ".config")
	if runtime.GOOS == "darwin" {
		dir = filepath.Join(h.Dir, "Library", "Application Support")
	}
	return filepath.Join(dir, filepath.Join(parts...))
}

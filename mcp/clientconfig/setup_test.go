package clientconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// user has a home folder, a project and bylaw's data folder.
type user struct {
	*testing.T
	home          Home
	project, data string
}

func newUser(t *testing.T) user {
	return user{t, Home{Dir: t.TempDir(), Getenv: func(string) string { return "" }}, t.TempDir(), t.TempDir()}
}

func (u user) open(client *Client) *Setup {
	setup, err := OpenSetup(client, u.home, u.data)
	require.NoError(u, err)
	return setup
}

// prepare does all that `connect --write` does, but save.
func (u user) prepare(client *Client) *Setup {
	setup := u.open(client)
	own, _, err := setup.Servers(u.project)
	require.NoError(u, err)
	for _, e := range own {
		e.Name, err = setup.NameFor(e, testEnv)
		require.NoError(u, err)
		require.NoError(u, setup.Move(e))
	}
	require.NoError(u, setup.Apply(client.Settings(u.home, Link{Program: "/bin/bylaw", URL: "http://127.0.0.1/mcp", Key: "the-key"})...))
	return setup
}

func (u user) connect(client *Client) []string {
	written, err := u.prepare(client).Save()
	require.NoError(u, err)
	return written
}

func (u user) undo(client *Client) Undone {
	done, err := u.open(client).Undo()
	require.NoError(u, err)
	return done
}

func (u user) read(path string) string {
	text, err := os.ReadFile(path)
	require.NoError(u, err)
	return string(text)
}

func (u user) upstreams() string { return filepath.Join(u.data, UpstreamsFile) }

// ownFile is a client's file with comments and the server "files".
func ownFile(client *Client) string {
	switch client {
	case codex:
		return "# first\nmodel = \"any\" # second\n\n[mcp_servers.files]\ncommand = \"fs\"\nargs = [\n  \"a\",\n]\n\n[mcp_servers.files.env]\nK = \"v\"\n\n# third\n[tui]\ntheme = \"dark\"\n"
	case opencode2:
		return "// first\n{\"theme\": \"dark\", // second\n\"mcp\": {\"servers\": {\"files\": {\"command\": [\"fs\", \"a\"], \"environment\": {\"K\": \"v\"}}}}} // third"
	}
	return "// first\n{\n\t\"theme\": \"dark\", // second\n\t\"" + client.key[0] + "\": {\n\t\t// third\n\t\t\"files\": {\"command\": \"fs\", \"args\": [\"a\"], \"env\": {\"K\": \"v\"}},\n\t},\n}\n"
}

func TestEachClientGoesBehindBylawAndBack(t *testing.T) {
	for _, client := range append([]*Client{opencode2}, Clients[1:]...) {
		for _, before := range []string{ownFile(client), "\ufeff" + strings.ReplaceAll(ownFile(client), "\n", "\r\n")} {
			t.Run(client.Name, func(t *testing.T) {
				u := newUser(t)
				path := put(t, "", client.UserFile(u.home), before)
				require.Same(t, client, Named(client.Name).AsInstalled(u.home))

				require.Contains(t, u.connect(client), path)
				for _, kept := range []string{"first", "second", "third", "dark"} {
					require.Contains(t, u.read(path), kept)
				}
				require.Empty(t, resolve(t, path), "only bylaw is left")
				key, err := u.open(client).Key()
				require.NoError(t, err)
				require.Equal(t, "the-key", key)
				moved := resolve(t, u.upstreams())["files"]
				require.Equal(t, []any{"fs", []string{"a"}, "v", u.project}, []any{moved.Command, moved.Args, moved.Env["K"], moved.Dir})
				info, err := os.Stat(path)
				require.NoError(t, err)
				require.EqualValues(t, 0o600, info.Mode().Perm())

				require.Empty(t, u.connect(client), "the second time changes nothing")
				u.undo(client)
				require.Equal(t, before, u.read(path))
				require.Empty(t, resolve(t, u.upstreams()))
				require.NoFileExists(t, u.home.ClaudeSettings())
				require.Empty(t, u.undo(client).Restored)

				// The client or its user has changed the file meanwhile.
				u.connect(client)
				put(t, "", path, strings.Replace(u.read(path), "dark", "light", 1))
				u.undo(client)
				require.Contains(t, u.read(path), "light")
				require.NotContains(t, u.read(path), "bylaw")
				require.Equal(t, []string{"a"}, resolve(t, path)["files"].Args)
			})
		}
	}
}

func TestEachEntryOutlastsItsWaitAndSparesTheClientsPrompt(t *testing.T) {
	for client, wanted := range map[*Client][]string{
		Generic:       {`/mcp?toolsets=upstream"`},
		claudeCode:    {"wait=3600", `"timeout": 4200000`, `"mcp__bylaw"`},
		claudeDesktop: {"wait=50"},
		codex:         {"wait=3600", "[mcp_servers.bylaw]", "tool_timeout_sec = 4200", `default_tools_approval_mode = "approve"`},
		cursor:        {"wait=50", `"bylaw:*"`},
		gemini:        {"wait=3600", `"timeout": 4200000`, `"trust": true`},
		opencode:      {"wait=3600", `"timeout": 4200000`, `"type": "local"`, `"environment"`, `"bylaw_*": "allow"`},
		zed:           {"wait=540", `"timeout": 600`},
	} {
		url, err := client.URL("http://127.0.0.1/mcp", "upstream")
		require.NoError(t, err)
		settings := client.Settings(newUser(t).home, Link{Program: "bylaw", URL: url, Key: "k"})
		text, err := Snippet(settings[0].File, settings...)
		require.NoError(t, err)
		for _, part := range wanted {
			require.Contains(t, text, part, client.Name)
		}
	}
}

func TestTwoClientsShareAServerOnlyIfItIsTheSame(t *testing.T) {
	u := newUser(t)
	put(t, "", claudeCode.UserFile(u.home), `{"mcpServers": {"files": {"type": "stdio", "command": "fs"}, "db": {"command": "one"}}}`)
	put(t, "", cursor.UserFile(u.home), `{"mcpServers": {"files": {"command": "fs"}, "db": {"command": "other"}}}`)
	u.connect(claudeCode)
	u.connect(cursor)
	require.Equal(t, []string{"db", "db-cursor", "files"}, sortedKeys(resolve(t, u.upstreams())))

	put(t, "", u.upstreams(), strings.Replace(u.read(u.upstreams()), `"other"`, `"edited"`, 1))
	u.undo(claudeCode)
	require.Equal(t, []string{"db-cursor", "files"}, sortedKeys(resolve(t, u.upstreams())))
	require.Equal(t, []string{"db-cursor"}, u.undo(cursor).Kept)
	require.Equal(t, []string{"db-cursor"}, sortedKeys(resolve(t, u.upstreams())))
}

func TestAMovedServerKeepsTheClientsDenyRules(t *testing.T) {
	u := newUser(t)
	put(t, "", claudeCode.UserFile(u.home), `{"mcpServers": {"files": {"command": "fs"}, "db": {"command": "db"}}}`)
	put(t, "", u.home.ClaudeSettings(), `{"permissions": {"allow": ["Bash(ls)"], "deny": ["mcp__files__write", "mcp__db", "Bash(rm *)"]}}`)
	put(t, u.project, ".mcp.json", `{"mcpServers": {"team": {"command": "team"}, "refused": {"command": "x"}}}`)
	put(t, u.project, ".claude/settings.local.json", `{"disabledMcpjsonServers": ["refused"]}`)
	u.connect(claudeCode)
	moved := resolve(t, u.upstreams())
	require.Equal(t, []string{"write"}, moved["files"].Tools.Exclude)
	require.Equal(t, []string{"*"}, moved["db"].Tools.Exclude)
	require.JSONEq(t, `{"permissions": {"allow": ["Bash(ls)", "mcp__bylaw"], "deny": ["mcp__files__write", "mcp__db", "Bash(rm *)"]}}`, u.read(u.home.ClaudeSettings()))
	_, shared, err := u.open(claudeCode).Servers(u.project)
	require.NoError(t, err)
	require.Len(t, shared, 1)
	require.Equal(t, "team", shared[0].Name)
}

func TestALinkStaysALinkAndAFileThatChangedMeanwhileIsLeftAlone(t *testing.T) {
	u := newUser(t)
	target := put(t, u.project, "dotfiles/claude.json", `{"mcpServers": {"files": {"command": "fs"}}}`)
	require.NoError(t, os.Symlink(target, claudeCode.UserFile(u.home)))
	setup := u.prepare(claudeCode)
	put(t, "", target, `{"mcpServers": {}}`)
	_, err := setup.Save()
	require.ErrorContains(t, err, "changed meanwhile")
	require.NoFileExists(t, u.upstreams())

	u.connect(claudeCode)
	require.Contains(t, u.read(target), "the-key")
}

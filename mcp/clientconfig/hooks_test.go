package clientconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (u user) addHooks(client *Client, program string) []string {
	link := Link{Program: program, URL: "http://127.0.0.1/mcp?wait=3600", Key: "the-key"}
	hooks, err := client.Hooks(u.home, link)
	require.NoError(u, err)
	setup := u.open(client)
	require.NoError(u, setup.Apply(slices.Concat(client.HookCredential(u.home, link), hooks)...))
	written, err := setup.Save()
	require.NoError(u, err)
	return written
}

func TestHooksAreWrittenOnceWithoutTheKeyAndUndone(t *testing.T) {
	for _, client := range []*Client{claudeCode, codex, gemini, cursor, opencode} {
		u := newUser(t)
		written := u.addHooks(client, "/old place/bylaw")
		require.Empty(t, u.addHooks(client, "/old place/bylaw"), client.Name)
		u.addHooks(client, "/bin/bylaw-agent")
		for _, file := range written {
			require.NotContains(t, u.read(file), "old place", "a second hook would ask the board again")
			require.Equal(t, file == client.hookFile(u.home.Dir), strings.Contains(u.read(file), "the-key"), file)
		}
		u.undo(client)
		for _, file := range written {
			require.NoFileExists(t, file)
		}

		managed, err := client.ManagedHooks(Link{Program: "/bin/bylaw-agent"})
		require.NoError(t, err)
		var all string
		for _, settings := range ByFile(managed) {
			text, err := Snippet(settings[0].File, settings...)
			require.NoError(t, err)
			all += text
		}
		require.Contains(t, all, "~/.config/bylaw/hook-"+client.Name+".json")
	}
}

func TestGeminiWaitsLongerThanTheHook(t *testing.T) {
	u := newUser(t)
	u.addHooks(gemini, "/bin/bylaw")
	require.Regexp(t, `"timeout": ?3660000`, u.read(gemini.UserFile(u.home)))
}

func TestCodexTrustsTheHookBehindTheUsersOwn(t *testing.T) {
	u := newUser(t)
	file := filepath.Join(u.home.Dir, ".codex", "hooks.json")
	require.NoError(t, os.Mkdir(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(`{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"mine"}]}]}}`), 0o600))
	u.addHooks(codex, "/bin/bylaw")
	require.Contains(t, u.read(file), "mine")
	require.Contains(t, u.read(codex.UserFile(u.home)), `[hooks.state."`+file+`:pre_tool_use:1:0"]`)
}

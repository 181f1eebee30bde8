package e2e

import (
	"io/fs"
	"net"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/testenv"
)

func TestUpKeepsItsFolderToItself(t *testing.T) {
	t.Parallel()
	c := up(t, setup{})
	delivery := c.seat("delivery")
	issue := delivery.create("issue_create", args{"title": "Kept over a restart"})

	require.Contains(t, c.fails(1, "up", "--any-ports"), "already running")
	require.FileExists(t, filepath.Join(c.Data(), "endpoints.json"), "the refused up must leave the first one's files alone")
	delivery.call("get_context", nil)

	database, err := url.Parse(c.DatabaseURL)
	require.NoError(t, err)
	password, _ := database.User.Password()
	require.NotContains(t, c.service.Log(), password)
	require.NoError(t, filepath.WalkDir(c.Data(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, "%s is open to others: %s", path, info.Mode())
		if entry.Name() == "data" && path != c.Data() {
			return fs.SkipDir // Postgres's own files come and go
		}
		return nil
	}))

	log := c.service.Log
	c.stop()
	require.NotRegexp(t, "ERROR|WARN", log())
	for _, addr := range []string{database.Host, c.TemporalAddress, hostOf(t, c.MCPURL), hostOf(t, c.BridgeURL), hostOf(t, c.TemporalUIURL)} {
		_, err := net.Dial("tcp", addr)
		require.Error(t, err, "%s is still served", addr)
	}

	c.start()
	require.Contains(t, string(delivery.call("issue_list", nil).Result), issue)
}

func TestUpNamesWhatStopsIt(t *testing.T) {
	t.Parallel()
	testenv.NeedPostgres(t)
	taken, port := takenPort(t)
	for setting, part := range map[string]string{"MCP_ADDR": "MCP", "BRIDGE_ADDR": "bridge"} {
		out := newProgram(t, setting+"="+taken).fails(1, "up", "--any-ports")
		require.Contains(t, out, part)
		require.Contains(t, out, port)
	}

	database, err := url.Parse(testenv.Database(t))
	require.NoError(t, err)
	database.User = url.UserPassword("bylaw", "not-the-password")
	out := newProgram(t, "DATABASE_URL="+database.String()).fails(1, "up", "--any-ports")
	require.Contains(t, out, "password authentication failed")
	require.NotContains(t, out, "not-the-password")
}

package gateway_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
)

func TestNoCallNamesBylawsOwnFiles(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	keys, file := filepath.Join(home, "data", "keys"), filepath.Join(home, "mcp.json")
	require.NoError(t, os.MkdirAll(filepath.Join(keys, "old"), 0o700))
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.NoError(t, os.Symlink(filepath.Join(keys, "old"), filepath.Join(home, "link")))
	config := stdioServer(t, nil)
	config.Args = append(config.Args, home)
	c := open(t, openPolicy, config)
	c.gateway.Private = []string{keys, file}

	for _, path := range []any{
		keys, keys + "/tokens", file, home + "/link/a", home + "/link/../tokens", home + "/absent/../data/keys/tokens", "~/data/keys/tokens",
		"data/keys/tokens", "./absent/../mcp.json", "file://" + home + "/data/%6beys/tokens", []any{"a", args{"from": keys}}, args{file: 1},
	} {
		c.Refused(govern.Forbidden, "growth", "shop__page", args{"path": path})
		c.Refused(govern.Forbidden, "growth", "proposal_create", args{"tool": "shop__held", "arguments": args{"path": path}, "title": "t"})
	}
	for _, path := range []string{home, home + "/data", keys + "-old/a", "keys", "", "see " + keys} {
		require.NoError(t, c.Try("growth", "shop__page", args{"path": path}).Err(), path)
	}
}

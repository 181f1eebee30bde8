package postgres_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/embedded/postgres"
)

func TestOnlyACopyOrAMoveFailsTheCheckOfOrigin(t *testing.T) {
	for name, c := range map[string]struct {
		change           func(from, to string) (checked string, err error)
		copied, original bool
	}{
		"a restart": {change: func(from, _ string) (string, error) { return from, nil }},
		"a rename":  {change: func(from, to string) (string, error) { return to, os.Rename(from, to) }},
		"a link":    {change: func(from, to string) (string, error) { return to, os.Symlink(from, to) }},
		"a chmod":   {change: func(from, _ string) (string, error) { return from, os.Chmod(filepath.Join(from, "lock"), 0o640) }},
		"a rename, and another database in its place": {change: func(from, to string) (string, error) {
			return to, errors.Join(os.Rename(from, to), os.Mkdir(from, 0o700), os.WriteFile(filepath.Join(from, "lock"), nil, 0o600))
		}},
		"the original of a copy": {change: func(from, to string) (string, error) { return from, os.CopyFS(to, os.DirFS(from)) }},
		"a copy":                 {copied: true, original: true, change: func(from, to string) (string, error) { return to, os.CopyFS(to, os.DirFS(from)) }},
		"a snapshot, which keeps inodes": {copied: true, original: true, change: func(from, to string) (string, error) {
			link := func(name string) error { return os.Link(filepath.Join(from, name), filepath.Join(to, name)) }
			return to, errors.Join(os.Mkdir(to, 0o700), link("lock"), link("origin.json"))
		}},
		"a copy put back": {copied: true, change: func(from, to string) (string, error) {
			return from, errors.Join(os.CopyFS(to, os.DirFS(from)), os.RemoveAll(from), os.Rename(to, from))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := c.change(adopted(t), filepath.Join(t.TempDir(), "other"))
			require.NoError(t, err)
			err = postgres.CheckOrigin(dir)
			if c.copied {
				var copied *postgres.CopyError
				require.ErrorAs(t, err, &copied)
				require.Equal(t, c.original, copied.OriginalRemains)
				err = errors.Join(postgres.Adopt(dir), postgres.CheckOrigin(dir))
			}
			require.NoError(t, err)
		})
	}
}

func TestADiskInAnotherMachineFailsTheCheckOfOrigin(t *testing.T) {
	dir := adopted(t)
	file, machine := filepath.Join(dir, "origin.json"), regexp.MustCompile(`"machine":"\w+"`)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	if !machine.Match(text) {
		t.Skip("this machine has no id")
	}
	require.NoError(t, os.WriteFile(file, machine.ReplaceAll(text, []byte(`"machine":"another"`)), 0o600))
	require.ErrorContains(t, postgres.CheckOrigin(dir), "copied or moved")
}

func adopted(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "postgres")
	require.NoError(t, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "lock"), nil, 0o600)))
	require.NoError(t, postgres.CheckOrigin(dir), "a folder of an earlier release")
	require.NoError(t, postgres.Adopt(dir))
	return dir
}

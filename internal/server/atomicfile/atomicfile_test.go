package atomicfile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

func TestAFileIsWholeOrAbsentAndNoDraftRemains(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	holds := func(text string, mode fs.FileMode) {
		t.Helper()
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, text, string(content))
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode())
		entries, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		require.Len(t, entries, 1)
	}

	cut := errors.New("cut short")
	require.ErrorIs(t, atomicfile.StreamNew(path, func(w io.Writer) error { _, _ = io.WriteString(w, "half"); return cut }), cut)
	require.NoFileExists(t, path)
	require.NoError(t, atomicfile.WriteNew(path, []byte("first")))
	require.ErrorIs(t, atomicfile.WriteNew(path, []byte("second")), fs.ErrExist)
	holds("first", 0o600)
	require.NoError(t, atomicfile.Publish(path, []byte("third")))
	holds("third", 0o644)
	require.NoError(t, atomicfile.Replace(path, []byte("fourth")))
	holds("fourth", 0o600)
}

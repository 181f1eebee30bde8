package hook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bylaw/bylaw/internal/rules/links"
	"github.com/bylaw/bylaw/internal/rules/shell"
)

// disk is this machine's file system. It implements shell.Files.
type disk struct{}

func (disk) Link(path string) (string, bool) {
	target, err := os.Readlink(path)
	for _, noLink := range []error{syscall.EINVAL, fs.ErrNotExist, syscall.ENOTDIR, syscall.ENAMETOOLONG} {
		if errors.Is(err, noLink) {
			return "", false
		}
	}
	return target, true
}

func (disk) Kind(path string) shell.Kind {
	switch info, err := os.Stat(path); {
	case err != nil:
		return shell.Missing
	case info.IsDir():
		return shell.Folder
	}
	return shell.File
}

func (disk) Names(folder string) (names []string) {
	entries, _ := os.ReadDir(folder) // the shell sees no more
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// resolve follows the links in a folder's path, if that is absolute.
func resolve(folder string) string {
	if filepath.IsAbs(folder) {
		folder, _ = links.Resolve(folder, false, disk{}.Link)
	}
	return folder
}

// sessionLife is how long the folder of a session is remembered.
const sessionLife = 30 * 24 * time.Hour

// firstFolder returns the cwd of a session's first event, for a client that names no project.
func (p Process) firstFolder(session, cwd string) string {
	if session == "" || p.Getenv("HOME") == "" {
		return cwd
	}
	dir := filepath.Join(p.Getenv("HOME"), ".cache", "bylaw", "sessions")
	note := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(session))))
	if first, err := os.Readlink(note); err == nil && (disk{}).Kind(first) == shell.Folder {
		return first
	}
	// Where nothing can be kept, each event's own folder is all that is known.
	_ = os.MkdirAll(dir, 0o700)
	_ = os.Remove(note)
	_ = os.Symlink(cwd, note)
	for _, name := range (disk{}).Names(dir) {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && time.Since(info.ModTime()) > sessionLife {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
	return cwd
}

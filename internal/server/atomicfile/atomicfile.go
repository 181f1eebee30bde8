// Package atomicfile writes files that appear whole and on disk, or not at all.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// modes are the permissions of a file, and of any folder that is made for it.
type modes struct{ file, folder fs.FileMode }

var private, public = modes{0o600, 0o700}, modes{0o644, 0o755}

// WriteNew writes a file for its owner alone. It fails with fs.ErrExist rather than replace one.
func WriteNew(path string, content []byte) error { return StreamNew(path, whole(content)) }

// StreamNew is WriteNew for content that is too large to hold.
func StreamNew(path string, fill func(io.Writer) error) error {
	return write(path, private, fill, os.Link)
}

// Replace is WriteNew for a file that may exist.
func Replace(path string, content []byte) error {
	return write(path, private, whole(content), os.Rename)
}

// Publish is Replace for a file that anyone may read.
func Publish(path string, content []byte) error {
	return write(path, public, whole(content), os.Rename)
}

func whole(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

func write(path string, mode modes, fill func(io.Writer) error, place func(from, to string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, mode.folder); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) // gone already after a rename
	err = fill(draft)
	if mode != private { // a draft starts private, and some file systems refuse any chmod
		err = errors.Join(err, draft.Chmod(mode.file))
	}
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := place(draft.Name(), path); err != nil {
		return err
	}
	return Sync(dir)
}

// Sync puts a file's content, or a folder's list of names, on disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

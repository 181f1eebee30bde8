package postgres

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

const originName = "origin.json"

// origin says which folder a database belongs in. A copy takes it along, and so no longer matches it.
// Device numbers are left out, as a reboot may change them.
type origin struct {
	Dir     string `json:"dir"`
	Machine string `json:"machine,omitzero"`
	// Inode and Born are those of the lock file, which nothing replaces and a rename keeps.
	Inode uint64 `json:"inode"`
	Born  int64  `json:"born,omitzero"`
}

// CopyError means that a folder is not the one that its database last ran in.
type CopyError struct {
	// From is that folder.
	From string
	// OriginalRemains is set if it is still there, on this machine.
	OriginalRemains bool
}

func (e *CopyError) Error() string {
	if e.OriginalRemains {
		return "this database is a copy of the one in " + e.From
	}
	return "this database was copied or moved since it last ran, in " + e.From
}

// CheckOrigin returns a *CopyError for a server's folder that was copied, or moved to
// another disk or machine, since Adopt. A folder that was never adopted passes.
func CheckOrigin(dir string) error {
	stored, err := storedOrigin(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	here, err := originOf(dir)
	if err != nil {
		return err
	}
	if remains := stored.remainsBeside(dir); remains || !stored.matches(here) {
		return &CopyError{From: stored.Dir, OriginalRemains: remains}
	}
	return nil
}

// Adopt makes a server's folder the one that its database belongs in.
func Adopt(dir string) error {
	here, err := originOf(dir)
	if err != nil {
		return err
	}
	if stored, err := storedOrigin(dir); err == nil && stored == here {
		return nil
	}
	text, err := json.Marshal(here)
	if err != nil {
		return err
	}
	return atomicfile.Replace(filepath.Join(dir, originName), text)
}

// matches passes over what either side does not know, as in a container with no machine id.
func (o origin) matches(other origin) bool {
	return o.Inode == other.Inode && sameIfKnown(o.Born, other.Born) && sameIfKnown(o.Machine, other.Machine)
}

func sameIfKnown[T comparable](a, b T) bool {
	var unknown T
	return a == b || a == unknown || b == unknown
}

// remainsBeside reports whether the folder is still in its place, and is not dir. This also
// finds a file system's snapshot, which keeps inodes.
func (o origin) remainsBeside(dir string) bool {
	there, err := os.Stat(o.Dir)
	here, unreadable := os.Stat(dir)
	if err != nil || unreadable != nil || os.SameFile(there, here) {
		return false
	}
	original, err := originOf(o.Dir)
	return err == nil && o.matches(original)
}

func storedOrigin(dir string) (stored origin, err error) {
	path := filepath.Join(dir, originName)
	text, err := os.ReadFile(path)
	if err != nil {
		return stored, err
	}
	if json.Unmarshal(text, &stored) != nil {
		return stored, fmt.Errorf("%s is damaged: remove it, if this folder is no copy", path)
	}
	return stored, nil
}

func originOf(dir string) (o origin, err error) {
	if o.Dir, err = filepath.Abs(dir); err != nil {
		return o, err
	}
	o.Machine = machineID()
	if o.Inode, o.Born, err = fileIdentity(filepath.Join(dir, lockName)); err != nil {
		return o, fmt.Errorf("identify %s: %w", dir, err)
	}
	return o, nil
}

package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	reserveName = "reserve"
	reserveSize = 128 << 20
	// workingRoom lets Postgres recover from a crash, and record what the board does.
	workingRoom = 32 << 20
	// keptForStart is the part that a running server leaves alone: whatever
	// filled the disk may take all that is given up, and a backup must still start.
	keptForStart = reserveSize / 2
)

// Reserve is a file in a folder that takes up room, to give it back on a full disk.
// Only the process that has the folder's lock may change it.
type Reserve struct{ Dir string }

// Adjust fills the reserve where there is room, and gives part of it up where there is none.
// It returns the disk's space afterwards.
func (r Reserve) Adjust() (Space, error) {
	space, err := Measure(r.Dir)
	if err != nil {
		return space, err
	}
	if space.Free >= StopBelow+reserveSize {
		err = r.fill()
	} else {
		err = r.release(space, keptForStart)
	}
	space, unmeasured := Measure(r.Dir)
	return space, errors.Join(err, unmeasured)
}

// ReleaseForStart gives up as much as Postgres needs to start, if the disk lacks that.
func (r Reserve) ReleaseForStart() error {
	space, err := Measure(r.Dir)
	if err != nil {
		return err
	}
	return r.release(space, 0)
}

func (r Reserve) path() string { return filepath.Join(r.Dir, reserveName) }

func (r Reserve) size() (int64, error) {
	info, err := os.Stat(r.path())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (r Reserve) release(space Space, keep int64) error {
	has, err := r.size()
	if err != nil || space.Free >= workingRoom || has <= keep {
		return err
	}
	return os.Truncate(r.path(), max(keep, has-(workingRoom-int64(space.Free))))
}

func (r Reserve) fill() error {
	has, err := r.size()
	if err != nil || has >= reserveSize {
		return err
	}
	file, err := os.OpenFile(r.path(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(allocate(file, has, reserveSize), file.Close())
}

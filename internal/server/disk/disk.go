// Package disk measures the disk under the embedded database, and keeps room on it in reserve.
package disk

import (
	"fmt"
	"syscall"

	"github.com/dustin/go-humanize"
)

const (
	// StopBelow is the free space below which agents' calls are refused. The rest is for the board, and for work under way.
	StopBelow = 256 << 20

	warnBelow = 2 << 30
	warnShare = 0.05
)

// Space is how a disk stands, in bytes. Like df's figures, it leaves out what only root may use.
type Space struct {
	Free uint64 `json:"free_bytes"`
	Size uint64 `json:"size_bytes"`
}

// Measure returns the space of the disk that holds a path.
func Measure(path string) (Space, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(path, &stat); err != nil {
		return Space{}, fmt.Errorf("measure the disk of %s: %w", path, err)
	}
	block := blockSize(&stat)
	return Space{Free: stat.Bavail * block, Size: (stat.Blocks - stat.Bfree + stat.Bavail) * block}, nil
}

// Full reports whether there is too little room for agents' calls.
func (s Space) Full() bool { return s.Free < StopBelow }

// Low reports whether someone should make room.
func (s Space) Low() bool { return s.Free < warnBelow || float64(s.Free) < warnShare*float64(s.Size) }

func (s Space) String() string {
	return humanize.IBytes(s.Free) + " free of " + humanize.IBytes(s.Size)
}

// Same reports whether two paths are on one file system.
func Same(one, other string) bool {
	var a, b syscall.Stat_t
	return syscall.Stat(one, &a) == nil && syscall.Stat(other, &b) == nil && a.Dev == b.Dev
}

package disk

import (
	"os"
	"syscall"
)

func blockSize(stat *syscall.Statfs_t) uint64 { return uint64(stat.Frsize) }

// allocate gives a file real blocks up to a size, without writing them.
func allocate(file *os.File, _, size int64) error {
	return syscall.Fallocate(int(file.Fd()), 0, 0, size)
}

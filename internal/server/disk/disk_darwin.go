package disk

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func blockSize(stat *syscall.Statfs_t) uint64 { return uint64(stat.Bsize) }

// allocate gives a file real blocks up to a size, without writing them.
func allocate(file *os.File, has, size int64) error {
	more := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: size - has}
	if err := unix.FcntlFstore(file.Fd(), unix.F_PREALLOCATE, &more); err != nil {
		return err
	}
	return file.Truncate(size)
}

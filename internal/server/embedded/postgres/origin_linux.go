package postgres

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"

	"golang.org/x/sys/unix"
)

// machineID is hashed, as machine-id(5) asks of programs that store it. It is empty if there is none.
func machineID() string {
	id, _ := os.ReadFile("/etc/machine-id")
	if id = bytes.TrimSpace(id); len(id) == 0 {
		return ""
	}
	sum := sha256.Sum256(append([]byte("bylaw "), id...))
	return hex.EncodeToString(sum[:16])
}

// fileIdentity gives the time of birth too, where the file system keeps one, as inodes are used again.
func fileIdentity(path string) (inode uint64, born int64, err error) {
	var stat unix.Statx_t
	err = unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat)
	if stat.Mask&unix.STATX_BTIME != 0 {
		born = stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
	}
	return stat.Ino, born, err
}

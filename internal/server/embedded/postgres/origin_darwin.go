package postgres

import "syscall"

// machineID is unknown here, so only a file's identity tells a copy.
func machineID() string { return "" }

func fileIdentity(path string) (inode uint64, born int64, err error) {
	var stat syscall.Stat_t
	err = syscall.Stat(path, &stat)
	return stat.Ino, stat.Birthtimespec.Nano(), err
}

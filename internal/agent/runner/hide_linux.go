package runner

import "syscall"

// hideFromChildren keeps processes of the same user from reading this one's environment and memory.
func hideFromChildren() error {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

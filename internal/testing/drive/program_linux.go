package drive

import "syscall"

// dieWithParent keeps a test that times out from leaving a service behind.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

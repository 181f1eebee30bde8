//go:build !linux

package drive

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }

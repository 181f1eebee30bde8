//go:build !linux

package testenv

import "testing"

// WithOwnMounts runs the body of a test that can mount nothing: only Linux has mount namespaces.
func WithOwnMounts(_ *testing.T, body func(canMount bool)) { body(false) }

// Disk is only for Linux.
type Disk struct{}

// MountDisk skips the test.
func MountDisk(t *testing.T, _ string, _ uint64) *Disk {
	t.Skip("a small disk needs Linux")
	return nil
}

// Leave is never reached.
func (*Disk) Leave(uint64) {}

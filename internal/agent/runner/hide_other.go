//go:build !linux

package runner

func hideFromChildren() error { return nil }

//go:build !linux

package crowd

import "syscall"

func choosePortLate(_, _ string, _ syscall.RawConn) error { return nil }

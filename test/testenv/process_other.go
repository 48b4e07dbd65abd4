//go:build unix && !linux

package testenv

import "syscall"

// childAttributes leaves a server in our process group: with no signal for a parent's death, Ctrl-C has to reach it.
func childAttributes(owner *syscall.Credential, _ syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: owner}
}

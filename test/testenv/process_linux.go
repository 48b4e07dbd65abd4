package testenv

import "syscall"

// childAttributes ties a server's life to ours. Its own process group keeps Ctrl-C from stopping it before its clients.
func childAttributes(owner *syscall.Credential, stop syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: owner, Pdeathsig: stop, Setpgid: true}
}

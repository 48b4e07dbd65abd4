//go:build unix

package testenv

import (
	"errors"
	"os"
	"syscall"
)

// Suspend sends a child SIGSTOP, and returns once every thread has stopped. On a busy machine some run on for a while
// after the signal.
func Suspend(child *os.Process) error {
	if err := child.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	var status syscall.WaitStatus
	_, err := syscall.Wait4(child.Pid, &status, syscall.WUNTRACED, nil)
	if err == nil && (status.Exited() || status.Signaled()) {
		return errors.New("the process has ended by itself")
	}
	return err
}

package testenv

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// preciseTimer is a timerfd. Go's own timers wait in whole milliseconds, which would turn a delay of 2 ms into up to 3.
type preciseTimer struct {
	fd   int
	file *os.File
}

func newPreciseTimer() (*preciseTimer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return &preciseTimer{fd: fd, file: os.NewFile(uintptr(fd), "timerfd")}, nil
}

func (t *preciseTimer) sleepUntil(due time.Time) error {
	wait := time.Until(due)
	if wait <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := t.file.Read(expirations[:])
	return err
}

func (t *preciseTimer) close() { _ = t.file.Close() }

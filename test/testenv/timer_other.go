//go:build !linux

package testenv

import "time"

// preciseTimer is only as precise as Go's own timers here.
type preciseTimer struct{}

func newPreciseTimer() (*preciseTimer, error) { return &preciseTimer{}, nil }

func (*preciseTimer) sleepUntil(due time.Time) error {
	time.Sleep(time.Until(due))
	return nil
}

func (*preciseTimer) close() {}

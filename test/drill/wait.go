//go:build unix

package main

import (
	"context"
	"fmt"
	"time"
)

const pollEvery = 50 * time.Millisecond

// await asks until done says yes or ctx ends.
func await(ctx context.Context, what string, done func() bool) error {
	for !done() {
		if !pause(ctx, pollEvery) {
			return fmt.Errorf("gave up waiting for %s", what)
		}
	}
	return nil
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

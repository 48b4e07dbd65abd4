package wait

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// Turns lets only so many callers work at once, and turns away those who have waited too long.
type Turns struct {
	free     *semaphore.Weighted
	patience time.Duration
	refusal  error
}

// NewTurns makes count turns. A caller who gets none within patience is given the refusal.
func NewTurns(count int64, patience time.Duration, refusal error) *Turns {
	return &Turns{free: semaphore.NewWeighted(count), patience: patience, refusal: refusal}
}

// Do runs work in a turn.
func (t *Turns) Do(ctx context.Context, work func() error) error {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	if t.free.Acquire(ctx, 1) != nil {
		return t.refusal
	}
	defer t.free.Release(1)
	return work()
}

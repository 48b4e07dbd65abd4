package hub

import (
	"sync/atomic"
	"time"
)

// A rush lasts while this many purchases come within this time.
const (
	purchasesInARush = 32
	rushPause        = 20 * time.Millisecond
)

// rush knows whether purchases are pouring in.
type rush struct {
	origin    time.Time
	purchases atomic.Int64
	// markedAt is the time of every purchasesInARush-th purchase, and endsAt is when the rush is over unless more come.
	// Both count from origin.
	markedAt, endsAt atomic.Int64
}

func (r *rush) count() {
	if r.purchases.Add(1)%purchasesInARush != 0 {
		return
	}
	now := time.Since(r.origin)
	if now-time.Duration(r.markedAt.Swap(int64(now))) <= rushPause {
		r.endsAt.Store(int64(now + rushPause))
	}
}

func (r *rush) lastsAtLeast() time.Duration {
	return time.Duration(r.endsAt.Load()) - time.Since(r.origin)
}

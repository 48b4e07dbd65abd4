package hub

import (
	"sync/atomic"
	"time"
)

const (
	// A rush lasts while this many purchases come within this time, or wait for their replies.
	purchasesInARush = 32
	rushPause        = 20 * time.Millisecond
	// A crowd that buys by its own clocks takes a moment to arrive after the opening.
	crowdArrivesWithin = 60 * time.Millisecond
)

// rush knows whether purchases are pouring in.
type rush struct {
	origin    time.Time
	purchases atomic.Int64
	// unanswered counts the clients that have been sent nothing since they bought.
	unanswered atomic.Int64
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

// expect begins a rush before its first purchase has come.
func (r *rush) expect() { r.endsAt.Store(int64(time.Since(r.origin) + crowdArrivesWithin)) }

func (r *rush) lastsAtLeast() time.Duration {
	if r.unanswered.Load() >= purchasesInARush {
		return rushPause
	}
	return time.Duration(r.endsAt.Load()) - time.Since(r.origin)
}

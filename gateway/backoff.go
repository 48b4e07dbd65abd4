package gateway

import (
	"sync/atomic"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	maxBackoff = 4 * time.Second
	// catchUpTime is for reading the purchases that piled up during a wait. Their replies go out together after it.
	catchUpTime = 20 * time.Millisecond
)

// backoff makes a client wait as it was asked to. Refusing an impatient client's purchases one by one would take the
// cores that storing needs. Refusing them all at once takes one read and one write.
type backoff struct {
	// retryAt is set by whoever answers a purchase. The rest belongs to the reader.
	retryAt    atomic.Int64
	lastWait   time.Duration
	caughtUpAt domain.Time
}

func (b *backoff) note(err error) {
	if domain.IsCode(err, domain.Unavailable) {
		b.retryAt.Store(int64(domain.Now()) + min(domain.AsError(err).RetryAfterMS, maxBackoff.Milliseconds()))
	}
}

// await reports whether it had to wait.
func (b *backoff) await() bool {
	if b.retryAt.Load() == 0 {
		return false
	}
	wait := b.next(domain.Now())
	if wait > 0 {
		time.Sleep(wait)
		// A busy node wakes the reader late.
		b.caughtUpAt = domain.Now().Add(catchUpTime)
	}
	return wait > 0
}

// next is how long a purchase that is read now must wait. That doubles for a client that is too early again and again.
func (b *backoff) next(now domain.Time) time.Duration {
	wait := domain.Time(b.retryAt.Load()).Sub(now)
	if wait <= 0 || now < b.caughtUpAt {
		return 0
	}
	if now.Sub(b.caughtUpAt) < maxBackoff {
		wait = max(wait, 2*b.lastWait)
	}
	b.lastWait = min(wait, maxBackoff)
	return b.lastWait
}

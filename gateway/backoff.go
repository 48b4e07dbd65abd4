package gateway

import (
	"sync/atomic"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	maxBackoff = 2 * time.Second
	// catchUpTime is for reading the purchases that piled up during a wait. Their replies go out together after it.
	catchUpTime = 20 * time.Millisecond
)

// backoff makes a client wait as it was asked to. Refusing an impatient client's purchases one by one would take the
// cores that storing needs. Refusing them all at once takes one read and one write.
type backoff struct {
	// retryAt is set by whoever answers a purchase. caughtUpAt belongs to the reader.
	retryAt    atomic.Int64
	caughtUpAt domain.Time
}

func (b *backoff) note(err error) {
	if domain.IsCode(err, domain.Unavailable) {
		b.retryAt.Store(int64(domain.Now()) + min(domain.AsError(err).RetryAfterMS, maxBackoff.Milliseconds()))
	}
}

// await reports whether it had to wait.
func (b *backoff) await() bool {
	retryAt := domain.Time(b.retryAt.Load())
	if retryAt == 0 {
		return false
	}
	now := domain.Now()
	if now >= retryAt || now < b.caughtUpAt {
		return false
	}
	time.Sleep(min(retryAt.Sub(now), maxBackoff))
	b.caughtUpAt = domain.Now().Add(catchUpTime)
	return true
}

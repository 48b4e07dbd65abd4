package webhook

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	giveUpAfter = 72 * time.Hour
	// maxRetryAfter keeps a receiver's slip from parking a webhook for days.
	maxRetryAfter = time.Hour
)

// retryGap counts from the start of the last attempt: 1, 2, 4, 8 and then 10 seconds in the first minute, and later
// a fifth of the time that the webhook has waited.
func retryGap(age time.Duration, attempts int64) time.Duration {
	return max(min(time.Second<<min(max(attempts-1, 0), 4), 10*time.Second), age/5)
}

// nextAttempt takes up to a quarter off the gap, so that webhooks that failed together do not return together.
// It is never before the time that the receiver has asked for, which counts from triedAt too. Zero gives up.
func nextAttempt(queuedAt, triedAt domain.Time, attempts int64, asked time.Duration) domain.Time {
	age := triedAt.Sub(queuedAt)
	if age >= giveUpAfter {
		return 0
	}
	gap := retryGap(age, attempts)
	if asked > gap*3/4 {
		return triedAt.Add(asked + rand.N(asked/4+1))
	}
	return triedAt.Add(gap - rand.N(gap/4))
}

// retryAfter reads the header, which has seconds or a date. It is zero if there is none.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Duration(min(max(seconds, 0), int64(maxRetryAfter/time.Second))) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return min(max(at.Sub(now), 0), maxRetryAfter)
	}
	return 0
}

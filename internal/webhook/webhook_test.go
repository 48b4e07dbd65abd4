package webhook

import (
	"net/http"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

const queuedAt = domain.Time(1_800_000_000_000)

func TestRetriesAreQuickAtFirstAndGoOnForThreeDays(t *testing.T) {
	triedAt, lastGap := queuedAt, time.Duration(0)
	for attempts := int64(1); ; attempts++ {
		next, age := nextAttempt(queuedAt, triedAt, attempts, 0), triedAt.Sub(queuedAt)
		if next == 0 {
			if age < 72*time.Hour || attempts > 100 {
				t.Fatalf("given up after %s and %d attempts", age, attempts)
			}
			return
		}
		// A due webhook is found at the next poll.
		gap := next.Sub(triedAt) + pollEvery
		if gap < lastGap*3/4 || attempts == 1 && gap > 2*time.Second || age < time.Minute && gap > 15*time.Second {
			t.Fatalf("attempt %d, at %s, is followed by %s", attempts, age, gap)
		}
		triedAt, lastGap = next, gap
	}
}

func TestWebhooksThatFailedTogetherReturnApartAndNeverSoonerThanAsked(t *testing.T) {
	for asked, want := range map[time.Duration][2]time.Duration{
		0: {7500 * time.Millisecond, 10 * time.Second}, time.Second: {7500 * time.Millisecond, 10 * time.Second},
		8 * time.Second: {8 * time.Second, 10 * time.Second}, time.Minute: {time.Minute, 75 * time.Second},
	} {
		gaps := map[time.Duration]bool{}
		for range 200 {
			gap := nextAttempt(queuedAt, queuedAt, 9, asked).Sub(queuedAt)
			if gaps[gap] = true; gap < want[0] || gap > want[1] {
				t.Fatalf("asked for %s, and the gap is %s", asked, gap)
			}
		}
		if len(gaps) < 100 {
			t.Errorf("asked for %s, 200 webhooks have only %d gaps", asked, len(gaps))
		}
	}
}

func TestRetryAfterIsSecondsOrADateWithinAnHour(t *testing.T) {
	now := time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "30": 30 * time.Second, "99999999999999999": time.Hour,
		"Tue, 05 Jan 2027 12:02:00 GMT": 2 * time.Minute, "Tue, 05 Jan 2027 11:00:00 GMT": 0, "Fri, 31 Dec 9999 00:00:00 GMT": time.Hour,
	} {
		if got := retryAfter(http.Header{"Retry-After": {text}}, now); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

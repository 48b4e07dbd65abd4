package gateway

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestOnlyAClientThatBuysAgainTooSoonIsMadeToWait(t *testing.T) {
	busy := domain.TryAgain("busy", nil)
	for name, c := range map[string]struct {
		answer      error
		after, want time.Duration
	}{
		"sold out":         {domain.Refuse(domain.SoldOut, "none left"), 0, 0},
		"rate limited":     {domain.TooFast("too fast", time.Second), 0, 0},
		"patient":          {busy, 500 * time.Millisecond, 0},
		"impatient":        {busy, 100 * time.Millisecond, 400 * time.Millisecond},
		"a very long wait": {&domain.Error{Code: domain.Unavailable, RetryAfterMS: 60_000}, 0, maxBackoff},
	} {
		synctest.Test(t, func(t *testing.T) {
			var b backoff
			b.note(c.answer)
			time.Sleep(c.after)
			start := time.Now()
			b.await()
			if got := time.Since(start); got != c.want {
				t.Errorf("%s: waited %v, want %v", name, got, c.want)
			}
		})
	}
}

func TestPurchasesThatPiledUpShareOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b backoff
		waits := 0
		for range 10 {
			if b.note(domain.TryAgain("busy", nil)); b.await() {
				waits++
			}
		}
		if waits != 1 {
			t.Errorf("ten purchases waited %d times", waits)
		}
	})
}

func TestTheWaitDoublesUntilAClientLearnsPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b backoff
		var waits []time.Duration
		for _, rest := range []time.Duration{0, 0, 0, 0, 0, maxBackoff} {
			time.Sleep(catchUpTime + rest)
			b.note(domain.TryAgain("busy", nil))
			start := time.Now()
			b.await()
			waits = append(waits, time.Since(start))
		}
		if got := fmt.Sprint(waits); got != "[500ms 1s 2s 4s 4s 500ms]" {
			t.Errorf("it waited %s", got)
		}
	})
}

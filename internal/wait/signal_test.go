package wait

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestNotifyWakesAllWhoWaitAndNobodyWhoComesLater(t *testing.T) {
	var signal Signal
	signal.Notify()
	first, second := signal.Next(), signal.Next()
	if isClosed(first) {
		t.Error("an earlier Notify woke a later waiter")
	}
	signal.Notify()
	if !isClosed(first) || !isClosed(second) || isClosed(signal.Next()) {
		t.Error("Notify must close just the channels that were taken before it")
	}
}

func TestUntilWaitsThroughChangesUntilTheConditionHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal Signal
		var count atomic.Int64
		var returned atomic.Bool
		go func() { returned.Store(signal.Until(t.Context(), func() bool { return count.Load() == 2 }) == nil) }()
		synctest.Wait()
		for _, want := range []bool{false, true} {
			count.Add(1)
			signal.Notify()
			synctest.Wait()
			if returned.Load() != want {
				t.Errorf("after %d changes, returned is %v", count.Load(), !want)
			}
		}
	})
}

func TestUntilMissesNoChangeThatComesWhileItLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal Signal
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		changed := false
		err := signal.Until(ctx, func() bool {
			seen := changed
			changed = true
			signal.Notify()
			return seen
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestWaitingEndsWithTheContextOrThePatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal Signal
		never, start := func() bool { return false }, time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := signal.Until(ctx, never); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		signal.UntilOrAfter(time.Hour, func() bool { return true })
		signal.UntilOrAfter(time.Second, never)
		if waited := time.Since(start); waited != time.Second {
			t.Errorf("waited %v", waited)
		}
	})
}

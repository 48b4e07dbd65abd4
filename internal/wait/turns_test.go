package wait

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errBusy = errors.New("busy")

func TestOnlySoManyWorkAtOnceAndAFreedTurnPassesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, finish := NewTurns(2, time.Second, errBusy), make(chan struct{})
		defer close(finish)
		var started atomic.Int64
		for range 4 {
			go func() {
				_ = turns.Do(t.Context(), func() error {
					started.Add(1)
					<-finish
					return nil
				})
			}()
		}
		for _, want := range []int64{2, 3, 4} {
			synctest.Wait()
			if got := started.Load(); got != want {
				t.Errorf("%d have started, want %d", got, want)
			}
			finish <- struct{}{}
		}
	})
}

func TestWhoeverGetsNoTurnInTimeIsRefusedAndFailedWorkFreesItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, failure, start := NewTurns(1, time.Second, errBusy), errors.New("failure"), time.Now()
		err := turns.Do(t.Context(), func() error {
			err := turns.Do(t.Context(), func() error { return nil })
			if waited := time.Since(start); !errors.Is(err, errBusy) || waited != time.Second {
				t.Errorf("got %v after %v", err, waited)
			}
			return failure
		})
		if !errors.Is(err, failure) {
			t.Errorf("the work's error came back as %v", err)
		}
		if err := turns.Do(t.Context(), func() error { return nil }); err != nil {
			t.Errorf("the turn was not freed: %v", err)
		}
	})
}

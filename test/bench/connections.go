//go:build linux

package main

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/test/bench/rival"
)

// screens follows the stock that each watcher has been shown.
type screens struct {
	shown []int64
	// current counts the watchers who have been shown the awaited stock.
	awaited, current, delivered atomic.Int64
}

func (s *screens) onPush(watcher int, message []byte) {
	remaining, isState := crowd.Number(message, `"remaining":`)
	if !isState {
		return
	}
	s.delivered.Add(1)
	if remaining == s.awaited.Load() && remaining != s.shown[watcher] {
		s.current.Add(1)
	}
	s.shown[watcher] = remaining
}

func connections(t *trial, s *server) {
	remaining := int64(1000)
	saleID := t.addSale(s, int(remaining), int(remaining), nil)
	change := func() {
		must(t.fetch(http.MethodPost, "http://"+s.address+"/publish", rival.StateMessage(saleID, remaining)))
	}
	if s.isFlashgate() {
		buyer := t.connect(s, []string{t.sign("first")}, nil)
		change = func() { wantOutcome(s, buyer.Rush(t.ctx, planFor(saleID)), 1) }
	}
	seen := &screens{shown: make([]int64, t.watchers)}
	showNext := func() {
		remaining--
		seen.current.Store(0)
		seen.awaited.Store(remaining)
		change()
		t.await("every watcher to see the new stock", func() bool { return seen.current.Load() == int64(t.watchers) })
	}
	tokens := t.firstTokens(t.watchers)
	residentBefore := memoryKiB(s.pid, "VmRSS")
	t.quiet()

	var watchers *crowd.Crowd
	t.profileNode(s, "connect", func() {
		start, before := time.Now(), cpuTime(s.pid)
		watchers = t.connect(s, tokens, seen.onPush, saleID)
		t.recordTime("connect_ms", time.Since(start))
		t.recordTime("connect_cpu_ms", cpuTime(s.pid)-before)
	})

	showNext()
	t.sleep(t.settle)
	t.record("resident_kib", (memoryKiB(s.pid, "VmRSS")-residentBefore)/float64(t.watchers))

	// Counting starts at the end of a round, where none is half done.
	showNext()
	t.profileNode(s, "states", func() {
		before, delivered := cpuTime(s.pid), seen.delivered.Load()
		for range t.states {
			showNext()
		}
		t.record("state_cpu_us", float64((cpuTime(s.pid)-before).Microseconds())/float64(seen.delivered.Load()-delivered))
	})
	wantNoDrops(watchers)
}

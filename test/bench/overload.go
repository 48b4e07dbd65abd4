//go:build linux

package main

import (
	"time"

	"github.com/flashgate/flashgate/internal/crowd"
)

// overloadFactor is the offered rate over the best sustained one.
const overloadFactor = 3

// bestRate is the higher of two closed loops: one that stays below the backlog at which admission slows, and one above.
func (t *trial) bestRate(s *server, buyers *crowd.Crowd) (best float64) {
	for _, window := range []int{t.winnerWindow / 4, t.winnerWindow} {
		saleID := t.addSale(s, plenty, plenty/2, nil)
		tally := buyers.Sustain(t.ctx, planFor(saleID), window, t.winnersFor, t.winners*100)
		t.wantConfirmedOrShed(saleID, tally)
		best = max(best, float64(tally.Confirmed)/tally.LastConfirm.Seconds())
	}
	return best
}

// overload counts only the confirmations that arrive while the load is on.
func overload(t *trial, s *server) {
	t.pinClients()
	t.warmUp(s)
	buyers := t.connect(s, t.firstTokens(t.winners), nil)
	t.quiet()
	best := t.bestRate(s, buyers)
	saleID, rate := t.addSale(s, 100*plenty, plenty/2, nil), overloadFactor*best
	plan, until := planFor(saleID), make(chan struct{})
	plan.Until = until
	var tally *crowd.Tally
	var sent, confirmed int64
	var window time.Duration
	t.profileNode(s, "", func() {
		start := time.Now()
		time.AfterFunc(t.overloadFor, func() {
			sent, _, confirmed = buyers.Progress()
			window = time.Since(start)
			close(until)
		})
		// The schedule is longer than the play, which until ends.
		tally = buyers.Steady(t.ctx, plan, rate, int(rate*(t.overloadFor+time.Minute).Seconds()))
		<-until
	})
	wantNoDrops(buyers)
	t.wantConfirmedOrShed(saleID, tally)
	t.record("best_per_s", best)
	t.recordRate("per_s", int(confirmed), window)
	t.record("kept", float64(confirmed)/window.Seconds()/best)
	t.record("offered", float64(sent)/window.Seconds()/best)
	t.record("unavailable", float64(tally.Outcomes["unavailable"]))
	t.record("peak_mib", memoryKiB(s.pid, "VmHWM")/1024)
}

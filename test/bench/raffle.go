//go:build linux

package main

import (
	"slices"
	"time"

	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/beacontest"
)

var chain = beacontest.NewChain("bench")

// raffle is a draw with the beacon, in which each entry ranks three sizes. All winners are connected.
func raffle(t *trial) {
	relay := chain.Serve()
	t.cleanup(relay.Close)
	t.nodeSettings = []string{"FLASHGATE_DRAND_URL=" + relay.URL, "FLASHGATE_DRAND_CHAIN=" + chain.Hash}
	s := flashgate(t)
	t.warmUp(s)
	stage, others, sizes := t.newStage(), t.connect(s, t.firstTokens(bystanders), nil), []string{"eu41", "eu42", "eu43"}
	variants := []terms{{"id": sizes[0], "stock": t.drawStock / 2}, {"id": sizes[1], "stock": t.drawStock / 2}, {"id": sizes[2], "stock": 0}}
	withLead(t.drawLead, func(lead time.Duration) bool {
		drawAt := domain.Now().Add(lead)
		saleID := t.addSale(s, 0, 1, terms{"stock": nil, "variants": variants, "draw_at": drawAt, "draw_beacon": "drand"})
		for i := range sizes {
			from, to := i*t.entries/len(sizes), (i+1)*t.entries/len(sizes)
			stage.variantID, stage.alternatives = sizes[i], slices.Concat(sizes[i+1:], sizes[:i])
			check(stage.fill(saleID, from, to-from))
		}
		stage.awaitStored(saleID)
		if t.quiet(); domain.Now().Add(200*ms) > drawAt {
			return false
		}
		t.sleep(time.Until(drawAt.Std()) - 200*ms)
		var round int64
		t.beside(s, others, "seal", func() {
			t.await("the seal", func() bool { round = stage.view(saleID).Sale.DrawRound; return round != 0 })
			t.recordTime("seal_ms", time.Since(drawAt.Std()))
		})

		relay.Be(beacontest.Down)
		won := newArrivals()
		winners := t.connect(s, t.frontOfDraw(saleID, chain.Randomness(round), t.drawStock), func(entrant int, message []byte) {
			if string(crowd.Status(message)) == "confirmed" {
				won.note(entrant)
			}
		}, saleID)
		defer winners.Close()
		t.sleep(time.Until(beacontest.TimeOf(round)))
		t.beside(s, others, "draw", func() {
			known := time.Now()
			relay.Be(beacontest.Honest)
			t.recordTime("winners_pushed_ms", won.await(t, "the winners to be told", 0, t.drawStock).Sub(known))
			t.await("the losers to be told", func() bool {
				t.sleep(100 * ms)
				return t.count("SELECT count(*) FROM flashgate_sales WHERE id = $1 AND strpos(marks, 'untold') > 0", saleID) == 0
			})
			t.recordTime("losers_told_ms", time.Since(known))
		})
		told := t.count("SELECT count(*) FROM flashgate_orders WHERE sale_id = $1 AND not_drawn", saleID)
		want(told == t.entries-t.drawStock, "%d losers are told", told)
		return true
	})
}

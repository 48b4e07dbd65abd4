//go:build linux

package main

import (
	"math"
	"time"

	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/test/bench/report"
	"github.com/flashgate/flashgate/test/bench/rival"
)

// plenty is a stock, or a user's limit, that no row reaches.
const plenty = 1_000_000

// warmUp opens the server's pools and loads its scripts, on a sale of its own.
func (t *trial) warmUp(s *server) {
	count := min(rival.RedisConnections, t.rushStock)
	buyers := t.connect(s, t.firstTokens(count), nil)
	defer buyers.Close()
	wantOutcome(s, buyers.Rush(t.ctx, planFor(t.addSale(s, count, 1, nil))), count)
}

func (t *trial) sustain(s *server, saleID string, users, window int, duration time.Duration, most int) (tally *crowd.Tally) {
	t.warmUp(s)
	buyers := t.connect(s, t.firstTokens(users), nil)
	t.quiet()
	t.profileNode(s, "", func() {
		before, allocated := cpuTime(s.pid), t.allocations(s)
		// A connection may send 100 frames a second after its first 500.
		most = min(most, users*(500+int(100*duration.Seconds())))
		tally = buyers.Sustain(t.ctx, planFor(saleID), window, duration, most)
		t.record("server_cpu_us", float64((cpuTime(s.pid)-before).Microseconds())/float64(tally.Sent))
		t.record("allocations", (t.allocations(s)-allocated)/float64(tally.Sent))
	})
	wantNoDrops(buyers)
	return tally
}

func sustainSoldOut(t *trial, s *server) {
	saleID := t.addSale(s, 1, 1, nil)
	wantOutcome(s, t.connect(s, []string{t.sign("first")}, nil).Rush(t.ctx, planFor(saleID)), 1)
	tally := t.sustain(s, saleID, t.losers, t.loserWindow, t.losersFor, math.MaxInt)
	wantOutcome(s, tally, 0)
	t.recordRate("per_s", int(tally.Answered), tally.LastAnswer)
}

// sustainWinners starts a purchase only when another is confirmed. Its window lets the backlog grow until admission slows.
func sustainWinners(t *trial, s *server) {
	saleID := t.addSale(s, plenty, plenty/2, nil)
	tally := t.sustain(s, saleID, t.winners, t.winnerWindow, t.winnersFor, plenty)
	t.wantConfirmedOrShed(saleID, tally)
	if s.isFlashgate() {
		t.wantCleanAudit(s, saleID)
	}
	t.recordRate("per_s", int(tally.Confirmed), tally.LastConfirm)
	t.recordTime("confirmed_p99_ms", tally.Confirm.Percentile(99))
	t.record("unavailable", float64(tally.Outcomes["unavailable"]))
}

// wantConfirmedOrShed is for a sale with a unit for every purchase. One that heard unavailable may still be an order.
func (t *trial) wantConfirmedOrShed(saleID string, tally *crowd.Tally) {
	want(tally.Confirmed > 0 && tally.Answered == tally.Sent && tally.Unsettled == 0 && tally.Confirmed+tally.Outcomes["unavailable"] >= tally.Sent,
		"of %d purchases %d were confirmed; the answers were %v", tally.Sent, tally.Confirmed, tally.Outcomes)
	stored := int64(t.ordersIn(saleID, "confirmed"))
	want(stored >= tally.Confirmed && stored <= tally.Confirmed+tally.Unknown, "the database has %d confirmed orders, and buyers heard of %d", stored, tally.Confirmed)
}

// singlePurchases times from the write itself: a timer's lateness would be larger than the difference looked for.
func singlePurchases(t *trial, s *server) {
	t.warmUp(s)
	saleID := t.addSale(s, t.singles, 1, nil)
	var buyers []*crowd.Crowd
	for _, token := range t.firstTokens(t.singles) {
		buyers = append(buyers, t.connect(s, []string{token}, nil))
	}
	t.quiet()
	var answers, confirmations []float64
	t.profileNode(s, "single", func() {
		allocated, toPostgres, toRedis := t.allocations(s), t.postgresRoundTrips(), t.redisStat("total_reads_processed")
		defer func() {
			t.record("allocations", (t.allocations(s)-allocated)/float64(t.singles))
			t.record("redis_round_trips", (t.redisStat("total_reads_processed")-toRedis)/float64(t.singles))
			if t.proxyControl != "" {
				t.record("round_trips", float64(t.postgresRoundTrips()-toPostgres)/float64(t.singles))
			}
		}()
		for _, buyer := range buyers {
			t.sleep(10 * ms)
			tally := buyer.Sustain(t.ctx, planFor(saleID), 1, 0, 1)
			wantOutcome(s, tally, 1)
			answers = append(answers, float64(tally.Answer.Percentile(50)))
			confirmations = append(confirmations, float64(tally.Confirm.Percentile(50)))
		}
	})
	t.wantSold(s, saleID, t.singles)
	t.recordTime("answer_ms", time.Duration(report.Median(answers)))
	t.recordTime("confirmed_ms", time.Duration(report.Median(confirmations)))
}

// contest counts what a way of guarding the stock gets wrong. Only the unguarded one may oversell.
func contest(t *trial, s *server) {
	saleID := t.addSale(s, t.designStock, 1, nil)
	buyers := t.connect(s, t.firstTokens(t.designBuyers), nil)
	t.quiet()
	var tally *crowd.Tally
	t.profileNode(s, "", func() { tally = buyers.Rush(t.ctx, planFor(saleID)) })
	sold, busy := int(tally.Confirmed), int(tally.Outcomes[rival.Busy])
	want(sold+busy+int(tally.Outcomes["sold_out"]) == t.designBuyers, "%d were confirmed, and the answers were %v", sold, tally.Outcomes)
	want(s.rival.Guard == rival.Unguarded || sold == t.designStock || sold < t.designStock && busy > 0, "%d of %d units were sold", sold, t.designStock)
	t.wantSold(s, saleID, sold)
	t.record("oversold", float64(max(0, sold-t.designStock)))
	t.record("unsold", float64(max(0, t.designStock-sold)))
	t.record("busy", float64(busy))
	t.recordRate("per_s", t.designBuyers-busy, tally.LastAnswer)
	t.recordTime("confirmed_ms", tally.LastConfirm)
}

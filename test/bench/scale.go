//go:build linux

package main

import (
	"context"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/bench/report"
)

// withLead repeats an attempt whose set-up has to beat a deadline that cannot be moved afterwards.
func withLead(lead time.Duration, attempt func(lead time.Duration) (inTime bool)) {
	for ; !attempt(lead); lead *= 2 {
		log.Printf("the set-up took more than %v; trying again with twice that", lead)
	}
}

// arrivals notes which buyers have had some push, and when the last of them did.
type arrivals struct {
	mu     sync.Mutex
	buyers map[int]bool
	last   time.Time
}

func newArrivals() *arrivals { return &arrivals{buyers: map[int]bool{}} }

func (a *arrivals) note(buyer int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.buyers[buyer] {
		a.buyers[buyer], a.last = true, time.Now()
	}
}

// await waits for buyers from to to-1, and fails if another has had the push.
func (a *arrivals) await(t *trial, what string, from, to int) (last time.Time) {
	t.await(what, func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		if last = a.last; len(a.buyers) < to-from {
			return false
		}
		for buyer := range a.buyers {
			want(buyer >= from && buyer < to, "waiting for %s, buyer %d was told", what, buyer)
		}
		return true
	})
	return last
}

func expiry(t *trial, s *server) {
	withLead(t.expiryLead, func(lead time.Duration) bool {
		buyers := t.connectPayers(s, t.firstTokens(t.expiring))
		saleID := t.addSale(s, t.expiring, 1, terms{"pay_within_ms": lead.Milliseconds()})
		check(forEach(t.ctx, buyers, -1, func(ctx context.Context, p *payer) error { return p.win(ctx, saleID) }))
		for _, p := range buyers {
			p.hangUp()
		}
		back := newArrivals()
		t.connect(s, t.firstTokens(1), func(watcher int, message []byte) {
			if remaining, _ := crowd.Number(message, `"remaining":`); remaining == int64(t.expiring) {
				back.note(watcher)
			}
		}, saleID)
		// The orders were confirmed batch by batch. All now fall due with the last.
		due := domain.Time(t.count("SELECT max(pay_by) FROM flashgate_orders WHERE sale_id = $1", saleID))
		moved := t.exec("UPDATE flashgate_orders SET expires_at = expires_at - pay_by + $2 WHERE sale_id = $1 AND status = 'confirmed'", saleID, int64(due))
		if moved < t.expiring || time.Until(due.Std()) < 100*ms {
			back.await(t, "the first attempt to be over", 0, 1)
			return false
		}
		t.profileNode(s, "", func() { t.recordTime("back_ms", back.await(t, "the units to come back", 0, 1).Sub(due.Std())) })
		t.wantOrders(saleID, "expired", t.expiring)
		t.wantSold(s, saleID, 0)
		return true
	})
}

// longestScript is the slowest call in Redis's slow log since the last look. The log starts at half a millisecond.
func (t *trial) longestScript() (longest time.Duration) {
	for _, entry := range must(t.redis.SlowLogGet(t.ctx, -1).Result()) {
		if strings.HasPrefix(strings.ToLower(entry.Args[0]), "eval") {
			longest = max(longest, entry.Duration)
		}
	}
	check(t.redis.Do(t.ctx, "SLOWLOG", "RESET").Err())
	return longest
}

// Bystanders buy once a second each.
const bystanders = 200

// beside measures purchases in another sale while work runs, and for at least a moment.
func (t *trial) beside(s *server, others *crowd.Crowd, part string, work func()) {
	plan, until := planFor(t.addSale(s, plenty, plenty/2, nil)), make(chan struct{})
	plan.Until = until
	played := make(chan *crowd.Tally, 1)
	t.longestScript()
	t.profileNode(s, part, func() {
		t.background(func(ctx context.Context) {
			played <- others.Steady(ctx, plan, bystanders, bystanders*int(trialTimeout/time.Second))
		})
		moment := time.Now().Add(t.settle)
		work()
		t.sleep(time.Until(moment))
		close(until)
	})
	tally := <-played
	wantOutcome(s, tally, int(tally.Sent))
	t.recordTime(part+"_script_ms", t.longestScript())
	t.recordTime(part+"_other_p99_ms", tally.Answer.Percentile(99))
	t.recordTime(part+"_other_confirmed_p99_ms", tally.Confirm.Percentile(99))
}

// frontOfDraw works out the first entrants from the random value, so that they can be the ones who are connected.
func (t *trial) frontOfDraw(saleID, random string, count int) (tokens []string) {
	rows := must(t.db.Query(t.ctx, `SELECT user_id FROM flashgate_orders WHERE sale_id = $1
		ORDER BY sha256(convert_to($2 || ':' || id, 'UTF8')) LIMIT $3`, saleID, random, count))
	for _, user := range must(pgx.CollectRows(rows, pgx.RowTo[string])) {
		tokens = append(tokens, t.sign(user))
	}
	return tokens
}

// draw has the winners connected, and as many who lose.
func draw(t *trial, s *server) {
	t.warmUp(s)
	stage, others := t.newStage(), t.connect(s, t.firstTokens(bystanders), nil)
	t.beside(s, others, "quiet", func() {})
	withLead(t.drawLead, func(lead time.Duration) bool {
		start := time.Now()
		drawAt := domain.TimeOf(start.Add(lead))
		saleID := t.addSale(s, t.drawStock, 1, terms{"draw_at": drawAt})
		t.profileNode(s, "entries", func() {
			check(stage.fill(saleID, 0, t.entries))
			stage.awaitStored(saleID)
			t.recordRate("entries_per_s", t.entries, time.Since(start))
		})
		t.recordTime("entries_script_ms", t.longestScript())
		won, missed, seed := newArrivals(), newArrivals(), ""
		check(t.db.QueryRow(t.ctx, "SELECT draw_seed FROM flashgate_sales WHERE id = $1", saleID).Scan(&seed))
		entrants := t.connect(s, t.frontOfDraw(saleID, seed, 2*t.drawStock), func(entrant int, message []byte) {
			switch string(crowd.Status(message)) {
			case "confirmed":
				won.note(entrant)
			case "missed":
				missed.note(entrant)
			}
		}, saleID)
		defer entrants.Close()
		t.quiet()
		const early = 200 * ms
		if time.Until(drawAt.Std()) < early {
			return false
		}
		t.sleep(time.Until(drawAt.Std()) - early)

		t.beside(s, others, "draw", func() {
			t.recordTime("winners_pushed_ms", won.await(t, "the winners to be told", 0, t.drawStock).Sub(drawAt.Std()))
		})
		t.beside(s, others, "end", func() {
			ended := time.Now()
			t.endSale(s, saleID)
			t.await("the line to be empty", func() bool { return stage.view(saleID).State.Waiting == 0 })
			missed.await(t, "the losers to be told", t.drawStock, 2*t.drawStock)
			t.recordTime("missed_ms", time.Since(ended))
		})
		t.wantOrders(saleID, "missed", t.entries-t.drawStock)
		t.wantSold(s, saleID, t.drawStock)
		return true
	})
}

// serveLine times the shop's cancel of an order, whose transaction gives the unit to the first who waits.
func serveLine(t *trial, waiting int) {
	s, stage := flashgate(t), t.newStage()
	saleID := t.addSale(s, t.returns, 1, terms{"waitlist": true})
	check(stage.fill(saleID, 0, t.returns))
	check(stage.fill(saleID, t.returns, waiting))
	timeServing(t, s, stage, saleID, waiting)
}

// serveHallsLine is serveLine with families at the front, for whom one seat is too few. Only the last in line fit.
func serveHallsLine(t *trial, waiting int) {
	s, stage, hall := flashgate(t), t.newStage(), hallOf(t.returns)
	hall["waitlist"] = true
	saleID := t.addSale(s, 0, 0, hall)
	stage.variantID = "adult"
	check(stage.fill(saleID, 0, t.returns))
	stage.variantID, stage.items = "", domain.ParseUnits("adult:2,child:1")
	check(stage.fill(saleID, t.returns, waiting-t.returns))
	stage.variantID, stage.items = "child", nil
	check(stage.fill(saleID, waiting, t.returns))
	timeServing(t, s, stage, saleID, waiting)
}

func timeServing(t *trial, s *server, stage *stage, saleID string, waiting int) {
	stage.awaitStored(saleID)
	holders := must(pgx.CollectRows(must(t.db.Query(t.ctx, "SELECT id FROM flashgate_orders WHERE status = 'confirmed'")), pgx.RowTo[string]))
	want(len(holders) == t.returns, "%d orders hold the %d units", len(holders), t.returns)
	t.quiet()
	var times []float64
	t.profileNode(s, "", func() {
		for served, orderID := range holders {
			t.sleep(10 * ms)
			start := time.Now()
			t.call(s, http.MethodPost, "/orders/"+orderID+"/cancel", nil, nil)
			for stage.view(saleID).State.Waiting != int64(waiting-served-1) {
				want(time.Since(start) < 10*time.Second, "a returned unit went to nobody")
				t.sleep(ms)
			}
			times = append(times, float64(time.Since(start)))
		}
	})
	t.wantOrders(saleID, "confirmed", t.returns)
	t.wantOrders(saleID, "waiting", waiting-t.returns)
	t.recordTime("serve_ms", time.Duration(report.Median(times)))
}

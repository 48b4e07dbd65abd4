//go:build linux

package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/internal/crowd"
)

// One winner in so many pays. The others let their orders expire.
const payerEvery = 8

// busySale is sustainWinners in a real shop: two nodes, three items in each order, limit_by, payments and expiries.
func busySale(start starter) func(*trial) {
	return func(t *trial) {
		first := unlimited(start)(t)
		second := t.startNode(first.binary)
		t.warmUp(first)
		goods := hallOf(plenty)
		goods["per_user_limit"], goods["limit_by"], goods["pay_within_ms"] = plenty/2, "phone", time.Second.Milliseconds()
		saleID := t.addSale(first, 0, 0, goods)

		var confirmed atomic.Int64
		toPay := make(chan string, plenty/payerEvery)
		buyers := t.connectTo([]*server{first, second}, t.phoneTokens(t.winners), func(_ int, message []byte) {
			if string(crowd.Status(message)) == "confirmed" && confirmed.Add(1)%payerEvery == 0 {
				toPay <- string(crowd.Text(message, `"id":"`))
			}
		})
		stopPaying := t.payEach(toPay, t.connectShop(first, shopConnections/2), t.connectShop(second, shopConnections/2))
		plan := planFor(saleID)
		plan.MoreFields = oneOfEach
		t.quiet()
		var tally *crowd.Tally
		t.profileNode(first, "", func() { tally = buyers.Sustain(t.ctx, plan, t.winnerWindow, t.busyFor, plenty/3) })
		paid, expired := t.ordersIn(saleID, "paid"), t.ordersIn(saleID, "expired")
		check(stopPaying())
		wantNoDrops(buyers)
		want(tally.Confirmed > 0 && tally.Unsettled == 0 && tally.Confirmed+tally.Outcomes["unavailable"] >= tally.Sent,
			"of %d purchases %d were confirmed; the answers were %v", tally.Sent, tally.Confirmed, tally.Outcomes)
		t.await("all unpaid orders to expire", func() bool { return t.ordersIn(saleID, "confirmed") == 0 })
		t.wantCleanAudit(second, saleID)
		t.recordRate("per_s", int(tally.Confirmed), tally.LastConfirm)
		t.recordRate("paid_per_s", paid, tally.LastConfirm)
		t.recordRate("expired_per_s", expired, tally.LastConfirm)
	}
}

// payEach has the shops report those orders paid, on all their connections, until stop is called.
func (t *trial) payEach(orderIDs <-chan string, shops ...shopServer) (stop func() error) {
	ctx, cancel := context.WithCancel(t.ctx)
	t.cleanup(cancel)
	var reporters errgroup.Group
	for _, shop := range shops {
		for range cap(shop) {
			reporters.Go(func() (err error) {
				for p := (&payer{retrier: &retrier{}}); err == nil; {
					select {
					case <-ctx.Done():
						return nil
					case orderID := <-orderIDs:
						p.paidReport = paidReport(orderID, t.secret)
						err = shop.reportPaid(t.ctx, p)
					}
				}
				return err
			})
		}
	}
	return func() error {
		cancel()
		return reporters.Wait()
	}
}

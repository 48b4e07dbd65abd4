//go:build linux

package main

import (
	"context"
	"strings"
	"time"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/bench/report"
)

// shopConnections is a pool that a shop's server might have.
const shopConnections = 100

// sellTo opens a sale with a payment step, and returns once every payer has a confirmed order in it.
func (t *trial) sellTo(s *server, payers []*payer, payWithin time.Duration) (saleID string) {
	saleID = t.addSale(s, plenty, 1, terms{"pay_within_ms": payWithin.Milliseconds()})
	check(forEach(t.ctx, payers, -1, func(ctx context.Context, p *payer) error { return p.win(ctx, saleID) }))
	payers[0].unavailable.Store(0)
	return saleID
}

// checkoutCrowd is winners with all the connections that they and the shop need to complete their orders.
type checkoutCrowd struct {
	payers []*payer
	shop   shopServer
}

func (t *trial) connectCheckoutCrowd(s *server) checkoutCrowd {
	payers := t.connectPayers(s, t.firstTokens(t.payers))
	check(forEach(t.ctx, payers, dialsAtOnce, func(ctx context.Context, p *payer) (err error) {
		p.web, err = dialHTTP(ctx, s.address)
		return err
	}))
	return checkoutCrowd{payers, t.connectShop(s, shopConnections)}
}

// complete starts all winners at once. Each pays, then gives an address, and then the shop reports the money.
func (c checkoutCrowd) complete(ctx context.Context) error {
	return forEach(ctx, c.payers, -1, func(ctx context.Context, p *payer) error {
		if err := p.pay(ctx); err != nil {
			return err
		}
		if err := p.giveAddress(ctx); err != nil {
			return err
		}
		return c.shop.reportPaid(ctx, p)
	})
}

func (t *trial) paymentsIn(saleID, status string) int {
	return t.count("SELECT count(*) FROM flashgate_payments WHERE sale_id = $1 AND status = $2", saleID, status)
}

// wantPaid checks that that many orders are paid, each by one payment, and runs the audit.
func (t *trial) wantPaid(s *server, saleID string, count int) {
	t.wantOrders(saleID, "paid", count)
	payments := t.paymentsIn(saleID, "paid")
	want(payments == count, "the database has %d paid payments, want %d", payments, count)
	t.wantCleanAudit(s, saleID)
}

func (t *trial) wantCompleted(s *server, saleID string) {
	addresses := 0
	for _, order := range must(adminclient.All[domain.Order](t.ctx, t.admin(s), adminclient.SalePath(saleID)+"/orders", "orders")) {
		if order.Shipping != nil && strings.Contains(order.Shipping.Address, "London") {
			addresses++
		}
	}
	want(addresses == t.payers, "%d of %d orders have their address", addresses, t.payers)
	t.wantPaid(s, saleID, t.payers)
}

func checkout(t *trial, s *server) {
	winners := t.connectCheckoutCrowd(s)
	saleID := t.sellTo(s, winners.payers, time.Hour)
	t.quiet()
	t.profileNode(s, "", func() {
		start, node, client := time.Now(), cpuTime(s.pid), cpuTime(0)
		check(winners.complete(t.ctx))
		t.recordRate("per_s", t.payers, time.Since(start))
		t.record("server_cpu_us", float64((cpuTime(s.pid)-node).Microseconds())/float64(t.payers))
		t.record("client_cpu_us", float64((cpuTime(0)-client).Microseconds())/float64(t.payers))
	})
	t.record("unavailable", float64(winners.payers[0].unavailable.Load()))
	t.wantCompleted(s, saleID)
}

// paidRoundTrips counts all that the node says to Postgres meanwhile, its background work included.
func paidRoundTrips(t *trial, s *server) {
	payers, shop := t.connectPayers(s, t.firstTokens(t.payers)), t.connectShop(s, shopConnections)
	saleID := t.sellTo(s, payers, time.Hour)
	t.quiet()
	t.profileNode(s, "", func() {
		before := t.postgresRoundTrips()
		start := time.Now()
		check(forEach(t.ctx, payers, -1, shop.reportPaid))
		t.recordRate("per_s", t.payers, time.Since(start))
		after := t.postgresRoundTrips()
		want(after > before, "the proxy counted no round trip")
		t.record("round_trips", float64(after-before)/float64(t.payers))
	})
	t.wantPaid(s, saleID, t.payers)
}

func singlePayments(t *trial, s *server) {
	t.warmUp(s)
	payers, shop := t.connectPayers(s, t.firstTokens(t.singles)), t.connectShop(s, 1)
	saleID := t.sellTo(s, payers, time.Hour)
	t.quiet()
	var pays, reports []float64
	timeAlone := func(request func() error) float64 {
		t.sleep(10 * ms)
		start := time.Now()
		check(request())
		return float64(time.Since(start))
	}
	t.profileNode(s, "", func() {
		for _, p := range payers {
			pays = append(pays, timeAlone(func() error { return p.pay(t.ctx) }))
			reports = append(reports, timeAlone(func() error { return shop.reportPaid(t.ctx, p) }))
		}
	})
	t.wantPaid(s, saleID, t.singles)
	t.recordTime("pay_ms", time.Duration(report.Median(pays)))
	t.recordTime("paid_ms", time.Duration(report.Median(reports)))
}

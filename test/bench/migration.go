//go:build linux

package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// migration starts the present code on the large database of a node of release 1, on which buyers keep buying and paying.
func migration(t *trial, old *server) {
	t.copyLargeSale(old)
	t.exec(`INSERT INTO flashgate_payments
		SELECT id, id, sale_id, 'shop', amount, currency, 'paid', md5(id), '', '', '', created_at, 0, 0, 0, '' FROM flashgate_orders`)
	t.exec("VACUUM ANALYZE flashgate_orders, flashgate_payments")
	t.exec("CHECKPOINT")
	saleID, buyers := t.addSale(old, plenty, 1, terms{"pay_within_ms": time.Hour.Milliseconds()}), t.connectProbes(old, 0)

	var buying errgroup.Group
	start := time.Now()
	for i := range t.probes {
		buying.Go(func() error {
			due := start.Add(time.Duration(i) * probeInterval)
			time.Sleep(time.Until(due))
			return buyers.take(t.ctx, i, due, func(ctx context.Context, p *payer) error {
				if err := p.win(ctx, saleID); err != nil {
					return err
				}
				return p.pay(ctx)
			})
		})
	}
	// A tenth of the buyers come first, so that the migration meets transactions under way.
	t.sleep(time.Duration(t.probes/10) * probeInterval)
	launched := time.Now()
	upgraded := flashgate(t)
	t.recordTime("start_ms", time.Since(launched))
	check(buying.Wait())

	longest := slices.Max(buyers.times)
	want(longest < probeCap, "a buyer was held up for %v or more", probeCap)
	t.recordTime("longest_ms", longest)
	t.wantSold(upgraded, saleID, t.probes)
}

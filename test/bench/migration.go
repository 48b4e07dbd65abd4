//go:build linux

package main

import (
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

// migration stops a node of the latest release, and starts the present code on its large database and its running sale.
func migration(t *trial, old *server) {
	t.exec("ALTER TABLE flashgate_orders ALTER in_draw SET DEFAULT false, ALTER won_draw SET DEFAULT false, ALTER shipping SET DEFAULT ''")
	t.copyLargeSale(old)
	t.exec(`INSERT INTO flashgate_payments
		SELECT id, id, sale_id, 'shop', amount, currency, 'paid', md5(id), '', '', '', created_at, 0, 0, 0, '' FROM flashgate_orders`)
	tokens := t.firstTokens(t.payers + 1)
	saleID := t.sellTo(old, t.connectPayers(old, tokens[1:]), time.Hour)
	t.stopNode(old)
	t.exec("VACUUM ANALYZE flashgate_orders, flashgate_payments")
	t.exec("CHECKPOINT")

	launched := time.Now()
	upgraded := flashgate(t)
	t.recordTime("start_ms", time.Since(launched))
	check(t.connectPayers(upgraded, tokens[:1])[0].win(t.ctx, saleID))
	t.recordTime("selling_ms", time.Since(launched))
	t.record("node_peak_mib", memoryKiB(upgraded.pid, "VmHWM")/1024)

	t.wantSold(upgraded, saleID, len(tokens))
	renewed := t.count("SELECT count(*) FROM flashgate_orders WHERE sale_id = $1 AND pay_by >= $2", saleID, int64(domain.TimeOf(launched.Add(time.Hour))))
	want(renewed == len(tokens), "%d of %d orders have their full time to pay", renewed, len(tokens))
}

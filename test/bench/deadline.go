//go:build linux

package main

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/internal/domain"
)

// lastReportLead is how long before pay_by the reports end.
const lastReportLead = 100 * ms

// lastMomentPayments counts the orders that expire although the shop reported their money before pay_by.
func lastMomentPayments(t *trial, s *server) {
	buyers, shop := t.connectPayers(s, t.firstTokens(t.payers+t.nonPayers)), t.connectShop(s, t.payers)
	t.record("connections", float64(len(shop)))
	payers := buyers[:t.payers]
	withLead(t.expiryLead, func(lead time.Duration) bool {
		saleID := t.sellTo(s, buyers, lead+t.reportsFor)
		// The orders were confirmed batch by batch. All now get one later pay_by, which the node finds when it wakes for
		// the first of the old ones.
		payBy := domain.Now().Add(lead + t.reportsFor)
		moved := t.exec("UPDATE flashgate_orders SET pay_by = $2, expires_at = $2 WHERE sale_id = $1 AND status = 'confirmed'", saleID, int64(payBy))
		t.quiet()
		first := payBy.Std().Add(-lastReportLead - t.reportsFor)
		if moved < len(buyers) || time.Until(first) < 100*ms {
			t.await("the first attempt to be over", func() bool { return t.ordersIn(saleID, "confirmed") == 0 })
			return false
		}
		t.profileNode(s, "", func() {
			reports, ctx := errgroup.WithContext(t.ctx)
			for i, p := range payers {
				time.Sleep(time.Until(first.Add(t.reportsFor * time.Duration(i+1) / time.Duration(len(payers)))))
				reports.Go(func() error { return shop.reportPaid(ctx, p) })
			}
			t.recordTime("last_report_lead_ms", time.Until(payBy.Std()))
			check(reports.Wait())
			t.await("the unpaid orders to expire", func() bool { return t.ordersIn(saleID, "confirmed") == 0 })
		})

		var neverPaid []string
		for _, p := range buyers[t.payers:] {
			neverPaid = append(neverPaid, p.orderID)
		}
		var expiredAt time.Time
		check(t.db.QueryRow(t.ctx, "SELECT max(pg_xact_commit_timestamp(xmin)) FROM flashgate_orders WHERE id = ANY($1)", neverPaid).Scan(&expiredAt))
		want(expiredAt.After(payBy.Std()), "the unpaid orders expired %v before their pay_by", payBy.Std().Sub(expiredAt))
		lost, owed := t.ordersIn(saleID, "expired")-t.nonPayers, t.paymentsIn(saleID, "refund_due")
		want(owed == lost, "%d orders expired in spite of a payment, and %d refunds are due", lost, owed)
		t.wantPaid(s, saleID, t.payers-lost)
		t.record("expired", float64(lost))
		t.record("unavailable", float64(payers[0].unavailable.Load()))
		t.recordTime("unpaid_late_ms", expiredAt.Sub(payBy.Std()))
		return true
	})
}

//go:build linux

package main

import "time"

// auditMemory asks a second, fresh node, because memory that is left over from storing would hide what the audit takes.
func auditMemory(t *trial, s *server) {
	saleID := t.addSale(s, t.auditOrders, 1, nil)
	stage := t.newStage()
	check(stage.fill(saleID, 0, t.auditOrders))
	stage.awaitStored(saleID)
	t.wantOrders(saleID, "confirmed", t.auditOrders)
	fresh := t.startNode(s.binary)
	t.sleep(t.settle)
	before := memoryKiB(fresh.pid, "VmRSS")
	t.profileNode(fresh, "", func() {
		start := time.Now()
		t.wantCleanAudit(fresh, saleID)
		t.recordTime("audit_ms", time.Since(start))
	})
	t.record("added_mib", (memoryKiB(fresh.pid, "VmHWM")-before)/1024)
}

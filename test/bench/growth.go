//go:build linux

package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/test/bench/rival"
)

// liveSales gives each sale one watcher, who first waits for a while and then buys.
func liveSales(t *trial, s *server) {
	sales := make([]string, t.liveSales)
	start := time.Now()
	for i := range sales {
		sales[i] = t.addSale(s, 10, 1, nil)
	}
	t.recordRate("created_per_s", len(sales), time.Since(start))
	buyers := t.connect(s, t.firstTokens(len(sales)), nil, sales...)
	t.sleep(2 * t.settle)
	t.profileNode(s, "watched", func() {
		// Whole seconds, because a node reads each watched sale's state once a second.
		window, before := max(t.settle, (2*t.settle).Truncate(time.Second)), cpuTime(s.pid)
		t.sleep(window)
		t.record("watched_cpu_us", float64((cpuTime(s.pid)-before).Microseconds())/window.Seconds()/float64(len(sales)))
	})
	var tally *crowd.Tally
	t.profileNode(s, "buy", func() { tally = buyers.Rush(t.ctx, planFor(sales...)) })
	wantOutcome(s, tally, len(sales))
	stored := t.count("SELECT count(DISTINCT sale_id) FROM flashgate_orders WHERE status = 'confirmed'")
	want(stored == len(sales), "%d of %d sales have their order", stored, len(sales))
	t.recordTime("confirmed_ms", tally.LastConfirm)
}

// largeSale names the finished sale that fills the large table.
const largeSale = "large"

// flashgateOnLargeTable keeps its database for later trials. The rows are copied in, and have no events.
func flashgateOnLargeTable(t *trial) *server {
	if t.largeDatabase != "" {
		t.useDatabase(t.largeDatabase, false)
		return flashgate(t)
	}
	t.useDatabase(must(t.postgres.NewDatabase()), false)
	s := flashgate(t)
	t.exec(`ALTER TABLE flashgate_orders ALTER items SET DEFAULT '[{"quantity":1,"unit_price":100}]'`)
	t.copyLargeSale(s)
	t.exec("VACUUM ANALYZE flashgate_orders")
	t.exec("CHECKPOINT")
	t.largeDatabase = t.databaseURL
	return s
}

func (t *trial) copyLargeSale(s *server) {
	t.call(s, http.MethodPut, "/sales/"+largeSale, saleOf(t.tableOrders, 1, nil), nil)
	t.endSale(s, largeSale)
	must(t.db.CopyFrom(t.ctx, pgx.Identifier{"flashgate_orders"}, rival.OrderColumns, pgx.CopyFromSlice(t.tableOrders, func(i int) ([]any, error) {
		return rival.OrderValues(rival.NewOrder(largeSale, userID(i), "key")), nil
	})))
}

// purchasesInTable buys one at a time, and then all at once.
func purchasesInTable(t *trial, s *server) {
	singlePurchases(t, s)
	saleID := t.addSale(s, t.designBuyers, 1, nil)
	buyers := t.connect(s, t.firstTokens(t.designBuyers), nil)
	t.quiet()
	var tally *crowd.Tally
	t.profileNode(s, "rush", func() { tally = buyers.Rush(t.ctx, planFor(saleID)) })
	wantOutcome(s, tally, t.designBuyers)
	t.wantSold(s, saleID, t.designBuyers)
	t.recordTime("rush_confirmed_ms", tally.LastConfirm)
}

func export(t *trial, s *server) {
	cmd := t.command(t.binary, []string{"FLASHGATE_ADMIN_TOKEN=" + t.secret}, "orders", "export", largeSale, "--admin-url", "http://"+s.adminAddress)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	csv := must(cmd.StdoutPipe())
	t.record("node_before_mib", memoryKiB(s.pid, "VmHWM")/1024)
	lines, peakKiB := 0, 0.0
	t.profileNode(s, "", func() {
		start := time.Now()
		check(cmd.Start())
		var readErr error
		for chunk := make([]byte, 128<<10); readErr == nil; {
			var n int
			n, readErr = io.ReadFull(csv, chunk)
			lines += bytes.Count(chunk[:n], []byte{'\n'})
			// The peak in a child's rusage starts from its parent's, so it is read while the child lives.
			peakKiB = max(peakKiB, memoryKiB(cmd.Process.Pid, "VmHWM"))
		}
		if err := cmd.Wait(); err != nil {
			check(errors.Join(err, errors.New(complaints.String())))
		}
		t.recordTime("export_ms", time.Since(start))
	})
	want(lines == t.tableOrders+1, "the export has %d lines for %d orders", lines, t.tableOrders)
	want(peakKiB > 0, "the command ended before its memory was read")
	t.record("node_peak_mib", memoryKiB(s.pid, "VmHWM")/1024)
	t.record("command_peak_mib", peakKiB/1024)
}

func idle(t *trial, s *server) {
	for range t.finishedSales {
		t.endSale(s, t.addSale(s, 10, 1, nil))
	}
	var open string
	for range t.idleSales {
		open = t.addSale(s, 10, 1, nil)
	}
	t.await("the sales to close", func() bool {
		return t.count("SELECT count(*) FROM flashgate_sales WHERE closed_at > 0") == t.finishedSales
	})
	t.sleep(t.idleSettle)
	transactions := func() int {
		return t.count("SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()")
	}
	t.profileNode(s, "", func() {
		start, cpu, commands, before := time.Now(), cpuTime(s.pid), t.redisStat("total_commands_processed"), transactions()
		t.sleep(t.idleFor)
		window := time.Since(start)
		t.record("cpu_percent", 100*float64(cpuTime(s.pid)-cpu)/float64(window))
		t.recordRate("redis_per_s", int(t.redisStat("total_commands_processed")-commands), window)
		t.recordRate("postgres_per_s", transactions()-before, window)
	})
	t.record("resident_mib", memoryKiB(s.pid, "VmRSS")/1024)
	// A dead node would be the most idle of all.
	wantOutcome(s, t.connect(s, t.firstTokens(1), nil).Rush(t.ctx, planFor(open)), 1)
}

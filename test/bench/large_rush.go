//go:build linux

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// fleet is several nodes, each with a process of clients.
type fleet struct {
	nodes    []*server
	controls []string
}

func (t *trial) startFleet(first *server, saleID string) (f fleet) {
	for n := range t.largeNodes {
		node := first
		if n > 0 {
			node = t.startNode(first.binary)
		}
		t.warmUp(node)
		config := clientsConfig{
			Control: freeAddress(), Node: node.address, Secret: t.secret, SaleID: saleID,
			FirstUser: n * t.watchers, Size: t.watchers, Linger: t.settle,
		}
		t.launch(t.command(must(os.Executable()), []string{clientsVariable + "=" + string(must(json.Marshal(config)))}), config.Control)
		f.nodes, f.controls = append(f.nodes, node), append(f.controls, config.Control)
	}
	return f
}

// tell gives all client processes an order at once, and returns their answers.
func (f fleet) tell(t *trial, order string) [][]byte {
	answers := make([][]byte, len(f.controls))
	var group errgroup.Group
	for i, control := range f.controls {
		group.Go(func() (err error) {
			answers[i], err = t.fetch(http.MethodPost, "http://"+control+order, nil)
			return err
		})
	}
	check(group.Wait())
	return answers
}

func (f fleet) use() (cpu time.Duration, peakKiB float64) {
	for _, node := range f.nodes {
		cpu, peakKiB = cpu+cpuTime(node.pid), peakKiB+memoryKiB(node.pid, "VmHWM")
	}
	return cpu, peakKiB
}

// largeRush is the rush across several nodes and client processes.
func largeRush(t *trial, s *server) {
	saleID, clients := t.addUpcomingSale(s, t.largeStock), float64(t.largeNodes*t.watchers)
	f := t.startFleet(s, saleID)
	idleCPU, idleKiB := f.use()
	start := time.Now()
	f.tell(t, "/connect")
	t.recordTime("connect_ms", time.Since(start))
	connectedCPU, _ := f.use()
	t.record("connect_cpu_us", float64((connectedCPU-idleCPU).Microseconds())/clients)

	opening := time.Now().Add(t.largeCountdown)
	t.countDown(s, saleID, t.largeStock, t.largeCountdown)
	// By then the edit has been pushed, and its cost is left out.
	t.sleep(time.Until(opening) - t.largeCountdown/5)
	var answers [][]byte
	t.profileNode(s, "", func() {
		before, _ := f.use()
		answers = f.tell(t, "/rush")
		cpu, peakKiB := f.use()
		t.record("rush_cpu_us", float64((cpu-before).Microseconds())/clients)
		t.record("peak_kib", (peakKiB-idleKiB)/clients)
	})

	var all rushShare
	var soldOut, unavailable int64
	for _, answer := range answers {
		var share rushShare
		check(json.Unmarshal(answer, &share))
		all.Answered, all.Confirmed, all.Bytes = all.Answered+share.Answered, all.Confirmed+share.Confirmed, all.Bytes+share.Bytes
		all.LastConfirm, all.Permilles = max(all.LastConfirm, share.LastConfirm), append(all.Permilles, share.Permilles...)
		soldOut, unavailable = soldOut+share.Outcomes["sold_out"], unavailable+share.Outcomes["unavailable"]
	}
	want(all.Answered == int64(clients) && all.Confirmed+soldOut+unavailable >= all.Answered && all.Confirmed <= int64(t.largeStock),
		"of %.0f clients %d were answered: %d confirmed, %d sold_out, %d unavailable", clients, all.Answered, all.Confirmed, soldOut, unavailable)
	t.awaitSold(s, saleID, t.largeStock)
	slices.Sort(all.Permilles)
	t.recordTime("p99_ms", all.Permilles[len(all.Permilles)*99/100-1])
	t.recordTime("confirmed_ms", all.LastConfirm)
	t.record("unavailable", float64(unavailable))
	t.record("watcher_bytes", float64(all.Bytes)/clients)
}

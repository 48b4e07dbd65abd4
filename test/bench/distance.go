//go:build linux

package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flashgate/flashgate/test/bench/report"
	"github.com/flashgate/flashgate/test/testenv"
)

// farAway is what a round trip to a database in another zone adds.
const farAway = 2 * ms

// proxyVariable holds the settings of a copy of this program that is to be the proxy in front of Postgres. In the
// benchmark's own process, the proxy would wait for its turn behind thousands of the client's goroutines.
const proxyVariable = "BENCH_PROXY"

// becomeProxy returns only in a process that is not the proxy.
func becomeProxy() {
	settings := os.Getenv(proxyVariable)
	if settings == "" {
		return
	}
	var control, target string
	var delay time.Duration
	if _, err := fmt.Sscan(settings, &control, &target, &delay); err != nil {
		log.Fatal(err)
	}
	proxy, err := testenv.StartDelayProxy(target, delay)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(control, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, proxy.Addr(), proxy.RoundTrips())
	})))
}

// behindProxy gives a node a Postgres whose round trips are counted, and take that much longer.
func behindProxy(delay time.Duration, start starter) starter {
	return func(t *trial) *server {
		t.proxyControl = freeAddress()
		settings := fmt.Sprintf("%s=%s %s %d", proxyVariable, t.proxyControl, t.postgres.Addr(), delay)
		// One thread is enough, and a second would spin on a core that the node needs.
		t.launch(t.command(must(os.Executable()), []string{settings, "GOMAXPROCS=1"}), t.proxyControl)
		t.recordTime("direct_select_ms", t.timeSelect(t.databaseURL))
		t.recordTime("select_ms", t.timeSelect(t.nodesDatabaseURL()))
		return start(t)
	}
}

func far(start starter) starter { return behindProxy(farAway, start) }

func (t *trial) askProxy() (address string, roundTrips int) {
	must(fmt.Sscan(string(must(t.fetch(http.MethodGet, "http://"+t.proxyControl, nil))), &address, &roundTrips))
	return address, roundTrips
}

// postgresRoundTrips is 0 without a proxy.
func (t *trial) postgresRoundTrips() (count int) {
	if t.proxyControl != "" {
		_, count = t.askProxy()
	}
	return count
}

// nodesDatabaseURL leads through the proxy, if the trial has one. The trial's own queries never do.
func (t *trial) nodesDatabaseURL() string {
	if t.proxyControl == "" {
		return t.databaseURL
	}
	address, _ := t.askProxy()
	return strings.Replace(t.databaseURL, t.postgres.Addr(), address, 1)
}

// timeSelect is the median time of a SELECT 1.
func (t *trial) timeSelect(url string) time.Duration {
	db := must(pgx.Connect(t.ctx, url))
	defer db.Close(t.ctx)
	times := make([]float64, t.singles)
	for i := range times {
		start := time.Now()
		must(db.Exec(t.ctx, "SELECT 1"))
		times[i] = float64(time.Since(start))
	}
	return time.Duration(report.Median(times))
}

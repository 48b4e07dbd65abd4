//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/jackc/pgx/v5"
)

func (t *trial) profilePath(part, kind string) string {
	if part != "" {
		part = "-" + part
	}
	return filepath.Join(t.profiles, t.profileName+part+"."+kind)
}

// profileNode runs work, and under -profile saves what the node did meanwhile.
func (t *trial) profileNode(s *server, part string, work func()) {
	if t.profileName == "" {
		work()
		return
	}
	// A profile's length must be given in advance, but it ends early, and is still sent, if the caller stops writing.
	conn := must(net.Dial("tcp", s.adminAddress)).(*net.TCPConn)
	defer conn.Close()
	must(fmt.Fprintf(conn, "GET /debug/pprof/profile?seconds=%.0f HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n",
		trialTimeout.Seconds(), s.adminAddress, t.secret))
	t.sleep(20 * ms)
	t.profileStores(part, work)
	check(conn.CloseWrite())
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(err)
	defer response.Body.Close()
	want(response.StatusCode == http.StatusOK, "the CPU profile: %s", response.Status)
	check(os.WriteFile(t.profilePath(part, "cpu.pprof"), must(io.ReadAll(response.Body)), 0o644))
	heap := must(t.fetch(http.MethodGet, "http://"+s.adminAddress+"/debug/pprof/heap?gc=1", nil))
	check(os.WriteFile(t.profilePath(part, "heap.pprof"), heap, 0o644))
}

// profileSelf is profileNode for a stage that runs in this process.
func (t *trial) profileSelf(part string, work func()) {
	if t.profileName == "" {
		work()
		return
	}
	cpu, heap := must(os.Create(t.profilePath(part, "cpu.pprof"))), must(os.Create(t.profilePath(part, "heap.pprof")))
	defer cpu.Close()
	defer heap.Close()
	check(pprof.StartCPUProfile(cpu))
	func() {
		defer pprof.StopCPUProfile()
		t.profileStores(part, work)
	}()
	runtime.GC()
	check(pprof.WriteHeapProfile(heap))
}

// profileStores saves where Postgres and Redis spent their time, which no Go profile shows.
func (t *trial) profileStores(part string, work func()) {
	t.exec("CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset()")
	check(t.redis.ConfigResetStat(t.ctx).Err())
	work()
	statements := must(pgx.CollectRows(must(t.db.Query(t.ctx, `SELECT format('%8s %8s %8s %10s  %s', round(total_exec_time), round(total_plan_time),
		calls, shared_blks_hit + shared_blks_read, left(regexp_replace(query, '\s+|"o"\."\w+", ', ' ', 'g'), 400))
		FROM pg_stat_statements ORDER BY total_exec_time + total_plan_time DESC LIMIT 20`)), pgx.RowTo[string]))
	text := "  run ms  plan ms    calls      pages  statement\n" + strings.Join(statements, "\n") + "\n\n" + must(t.redis.Info(t.ctx, "commandstats").Result())
	check(os.WriteFile(t.profilePath(part, "stores.txt"), []byte(text), 0o644))
}

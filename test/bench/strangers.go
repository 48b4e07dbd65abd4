//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	returnInterval = 100 * ms
	// The sizing table gives a million buyers seven nodes, which take this long to read their purchases.
	millionNodes   = 7
	millionArrival = 700 * ms
)

// reserved is what the reserver command prints, and what Redis spent while it ran.
type reserved struct {
	Reserved, SoldOut, Unavailable int
	Arriving, Took                 time.Duration

	redisCPU    time.Duration
	scriptCalls float64
}

func (t *trial) redisUse() (cpu time.Duration, scriptCalls float64) {
	info := must(t.redis.Info(t.ctx, "cpu", "commandstats").Result())
	seconds := numberAfter(info, "used_cpu_sys:") + numberAfter(info, "used_cpu_user:")
	return time.Duration(seconds * float64(time.Second)), numberAfter(info, "cmdstat_evalsha:calls=")
}

// reserve runs the reserver command beside a node, which stores the orders.
func (t *trial) reserve(s *server, saleID, part string, env []string, flags ...string) (r reserved) {
	if t.profileName != "" {
		flags = append(flags, "-profile", t.profilePath(part, "cpu.pprof"))
	}
	cmd := t.command(t.reserverFor(s), env, append(flags, "-redis", t.redisServer.URL(), "-installation", t.installation, "-sale", saleID)...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	cpuBefore, callsBefore := t.redisUse()
	output, err := cmd.Output()
	cpu, calls := t.redisUse()
	want(err == nil, "the reserver: %v\n%s", err, &complaints)
	check(json.Unmarshal(output, &r))
	r.redisCPU, r.scriptCalls = cpu-cpuBefore, calls-callsBefore
	return r
}

func (t *trial) awaitSold(s *server, saleID string, units int) {
	t.await("the orders to be stored", func() bool { return t.ordersIn(saleID, "confirmed") >= units })
	t.wantSold(s, saleID, units)
}

// strangers measures Redis's CPU for a refusal, first in a sale that stands still and then while units come back.
func strangers(t *trial, s *server) {
	saleID := t.addSale(s, t.rushStock, 1, startingIn(-time.Minute))
	t.reserve(s, saleID, "winners", nil, fmt.Sprint("-wave=", t.rushStock))
	t.awaitSold(s, saleID, t.rushStock)
	holders := must(pgx.CollectRows(must(t.db.Query(t.ctx, "SELECT id FROM flashgate_orders")), pgx.RowTo[string]))
	refuse := func(part string) reserved {
		// On one thread a wave queues before it is served, so the batches are full.
		r := t.reserve(s, saleID, part, []string{"GOMAXPROCS=1"}, fmt.Sprint("-wave=", t.rushBuyers), fmt.Sprint("-for=", t.losersFor))
		want(r.SoldOut > 0 && r.Unavailable == 0, "%d strangers heard sold_out, and %d unavailable", r.SoldOut, r.Unavailable)
		t.record(part+"_redis_us", float64(r.redisCPU.Microseconds())/float64(r.SoldOut))
		t.record(part+"_per_call", float64(r.SoldOut)/r.scriptCalls)
		t.recordRate(part+"_per_s", r.SoldOut, r.Took)
		return r
	}
	want(refuse("still").Reserved == 0, "a stranger won in a sale that is sold out")

	var returnErr error
	stop := t.background(func(ctx context.Context) { returnErr = t.returnUnits(ctx, s, holders) })
	r := refuse("returns")
	stop()
	check(returnErr)
	t.record("units_resold", float64(r.Reserved))
	t.awaitSold(s, saleID, t.rushStock-t.ordersIn(saleID, "cancelled")+r.Reserved)
}

// returnUnits cancels one order after another, until ctx ends.
func (t *trial) returnUnits(ctx context.Context, s *server, orderIDs []string) error {
	turns := time.Tick(returnInterval)
	for _, orderID := range orderIDs {
		if _, err := t.fetch(http.MethodPost, "http://"+s.adminAddress+"/v1/admin/orders/"+orderID+"/cancel", nil); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-turns:
		}
	}
	return nil
}

// million holds no buyer back, because a node does not: only the queues inside Reserve limit what is in flight.
func million(t *trial, s *server) {
	saleID := t.addSale(s, t.largeStock, 1, startingIn(-time.Minute))
	r := t.reserve(s, saleID, "", nil, fmt.Sprint("-nodes=", millionNodes), fmt.Sprint("-wave=", t.millionBuyers),
		fmt.Sprint("-over=", millionArrival*time.Duration(t.millionBuyers)/1_000_000))
	want(r.Reserved == t.largeStock || r.Reserved < t.largeStock && r.Unavailable > 0, "%d of %d units were reserved", r.Reserved, t.largeStock)
	t.awaitSold(s, saleID, t.largeStock)
	t.recordTime("answered_ms", r.Took)
	t.recordTime("arriving_ms", r.Arriving)
	t.recordTime("redis_cpu_ms", r.redisCPU)
	t.record("unavailable", float64(r.Unavailable))
}

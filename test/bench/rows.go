//go:build linux

package main

import (
	"github.com/flashgate/flashgate/test/bench/report"
	"github.com/flashgate/flashgate/test/bench/rival"
)

// row is one experiment. Each run takes its contenders in turn, so that a machine that drifts treats all alike.
type row struct {
	name       string
	contenders []contender
}

type contender struct {
	name string
	run  func(*trial)
	// slow ones get the first third of the runs, to keep the whole benchmark short.
	slow bool
}

// baselines has the commit to compare with, for a row that the latest release cannot play.
var baselines = map[string]string{"busy": "cdc79e3fdf4b860d8dc05dd426d3fd320b5aeb72"}

// starter starts a server that speaks Flashgate's protocol.
type starter func(*trial) *server

func on(start starter, play func(*trial, *server)) func(*trial) {
	return func(t *trial) { play(t, start(t)) }
}

var (
	echo       = startRival(rival.Config{Kind: rival.Echo})
	tuned      = guarded(rival.Tuned)
	centrifuge = startRival(rival.Config{Kind: rival.Centrifuge})
	bare       = startRival(rival.Config{Kind: rival.Bare})
)

func guarded(guard rival.Guard) starter {
	return startRival(rival.Config{Kind: rival.Seller, Guard: guard})
}

// unlimited lifts the users' rate limit, for rows in which few users stand for many. The limiter still runs.
func unlimited(start starter) starter {
	return func(t *trial) *server {
		t.userRate, t.userBurst = 1_000_000, 1_000_000
		return start(t)
	}
}

// tenth runs a row with a tenth of what it scales by.
func tenth(run func(*trial)) func(*trial) {
	return func(t *trial) {
		t.watchers, t.orders, t.liveSales = t.watchers/10, t.orders/10, t.liveSales/10
		run(t)
	}
}

func asItIs(start starter) starter { return start }

// withEarlier has the present code and the earlier play alike, each set up by prepare. It is for rows with no target
// for the ratio, so the earlier code gets few runs.
func withEarlier(prepare func(starter) starter, play func(*trial, *server)) []contender {
	return []contender{
		{name: report.Flashgate, run: on(prepare(flashgate), play)},
		{name: report.Earlier, run: on(prepare(earlierNode), play), slow: true},
	}
}

var rows = []row{
	{"rush", []contender{
		{name: report.Flashgate, run: on(flashgate, rush)},
		{name: report.Echo, run: on(echo, rush)},
		{name: report.Tuned, run: on(tuned, rush)},
	}},
	{"hall", []contender{
		{name: report.Flashgate, run: on(flashgate, rushForAHall)},
		{name: report.Small, run: on(flashgate, rush)},
	}},
	{"limit-by", []contender{
		{name: report.Flashgate, run: on(flashgate, rushByPhone)},
		{name: report.Small, run: on(flashgate, rush)},
	}},
	{"sold-out", []contender{
		{name: report.Flashgate, run: on(unlimited(flashgate), sustainSoldOut)},
		{name: report.Echo, run: on(echo, sustainSoldOut)},
		{name: report.Tuned, run: on(unlimited(tuned), sustainSoldOut)},
	}},
	{"winners", []contender{
		{name: report.Flashgate, run: on(unlimited(flashgate), sustainWinners)},
		{name: report.Tuned, run: on(unlimited(tuned), sustainWinners)},
	}},
	{"reserve", []contender{
		{name: report.Flashgate, run: reserveStage},
		{name: report.Tuned, run: reserveTuned},
	}},
	{"store", []contender{
		{name: report.Flashgate, run: storeStage},
		{name: report.Tuned, run: storeTuned},
		{name: report.Copy, run: storeCopy},
		{name: report.Small, run: tenth(storeStage)},
	}},
	{"connections", []contender{
		{name: report.Flashgate, run: on(unlimited(flashgate), connections)},
		{name: report.Earlier, run: on(unlimited(earlierNode), connections)},
		{name: report.Centrifuge, run: on(centrifuge, connections)},
		{name: report.Bare, run: on(bare, connections)},
		{name: report.Small, run: tenth(on(unlimited(flashgate), connections))},
	}},
	{"single", []contender{
		{name: report.Flashgate, run: on(flashgate, singlePurchases)},
		{name: report.Tuned, run: on(tuned, singlePurchases)},
	}},
	{"single-far", []contender{
		{name: report.Flashgate, run: on(far(flashgate), singlePurchases)},
		{name: report.Tuned, run: on(far(tuned), singlePurchases)},
	}},
	{"busy", []contender{
		{name: report.Flashgate, run: busySale(flashgate)},
		{name: report.Earlier, run: busySale(earlierNode)},
	}},
	{"design", []contender{
		{name: report.Unguarded, run: on(guarded(rival.Unguarded), contest)},
		{name: report.VersionColumn, run: on(guarded(rival.VersionColumn), contest)},
		{name: report.ConditionalUpdate, run: on(guarded(rival.ConditionalUpdate), contest)},
		{name: report.SkipLocked, run: on(guarded(rival.SkipLocked), contest)},
		{name: report.WatchMulti, run: on(guarded(rival.WatchMulti), contest)},
		{name: report.Lock, run: on(guarded(rival.Lock), contest)},
		{name: report.OneScript, run: on(guarded(rival.Script), contest)},
		{name: report.Tuned, run: on(tuned, contest)},
		{name: report.Flashgate, run: on(flashgate, contest)},
	}},
	{"sales", []contender{
		{name: report.Flashgate, run: on(flashgate, liveSales)},
		{name: report.Small, run: tenth(on(flashgate, liveSales))},
	}},
	{"table", []contender{
		{name: report.Flashgate, run: on(flashgateOnLargeTable, purchasesInTable)},
		{name: report.Small, run: on(flashgate, purchasesInTable)},
	}},
	{"export", []contender{{name: report.Flashgate, run: on(flashgateOnLargeTable, export), slow: true}}},
	{"migration", []contender{{name: report.Flashgate, run: on(releasedNode, migration), slow: true}}},
	{"expiry", []contender{
		{name: report.Flashgate, run: on(flashgate, expiry)},
		{name: report.Earlier, run: on(earlierNode, expiry)},
	}},
	{"checkout", []contender{
		{name: report.Flashgate, run: on(flashgate, checkout)},
		{name: report.Earlier, run: on(earlierNode, checkout)},
	}},
	{"checkout-far", []contender{
		{name: report.Flashgate, run: on(far(flashgate), checkout)},
		{name: report.Earlier, run: on(far(earlierNode), checkout)},
	}},
	{"round-trips", []contender{
		{name: report.Flashgate, run: on(behindProxy(0, flashgate), paidRoundTrips)},
		{name: report.Earlier, run: on(behindProxy(0, earlierNode), paidRoundTrips)},
	}},
	{"meanwhile", []contender{
		{name: report.Flashgate, run: on(far(unlimited(flashgate)), meanwhile)},
		{name: report.Earlier, run: on(far(unlimited(earlierNode)), meanwhile)},
	}},
	{"deadline", []contender{
		{name: report.Flashgate, run: on(far(flashgate), lastMomentPayments)},
		{name: report.Earlier, run: on(far(earlierNode), lastMomentPayments), slow: true},
	}},
	{"single-payment", []contender{
		{name: report.Flashgate, run: on(flashgate, singlePayments)},
		{name: report.Earlier, run: on(earlierNode, singlePayments)},
	}},
	{"strangers", []contender{
		{name: report.Flashgate, run: on(flashgate, strangers)},
		{name: report.Earlier, run: on(earlierNode, strangers)},
	}},
	{"million", withEarlier(asItIs, million)},
	{"waiting", []contender{
		{name: report.Flashgate, run: on(flashgate, waiting)},
		{name: report.Earlier, run: on(earlierNode, waiting)},
	}},
	{"overload", []contender{{name: report.Flashgate, run: on(unlimited(flashgate), overload)}}},
	{"bad-tokens", withEarlier(asItIs, honestBeside(badTokens))},
	{"repeated-auth", withEarlier(asItIs, honestBeside(repeatedAuth))},
	{"long-lists", withEarlier(asItIs, honestBeside(longLists))},
	{"silent-sockets", withEarlier(small, honestBeside(silentSockets))},
	{"idle-http", withEarlier(small, honestBeside(idleHTTP))},
	{"audit", []contender{{name: report.Flashgate, run: on(flashgate, auditMemory)}}},
	{"large-rush", []contender{{name: report.Flashgate, run: on(flashgate, largeRush), slow: true}}},
	{"draw", []contender{{name: report.Flashgate, run: on(flashgate, draw), slow: true}}},
	{"raffle", []contender{{name: report.Flashgate, run: raffle, slow: true}}},
	{"line", []contender{
		{name: report.Flashgate, run: func(t *trial) { serveLine(t, t.entries) }, slow: true},
		{name: report.Small, run: func(t *trial) { serveLine(t, t.shortLine) }, slow: true},
	}},
	{"hall-line", []contender{
		{name: report.Flashgate, run: func(t *trial) { serveHallsLine(t, t.entries) }, slow: true},
		{name: report.Small, run: func(t *trial) { serveHallsLine(t, t.shortLine) }, slow: true},
	}},
	{"freeze", []contender{{name: report.Flashgate, run: on(flashgate, freezeAndThaw), slow: true}}},
	{"erase", []contender{
		{name: report.Flashgate, run: func(t *trial) { eraseAmong(t, t.auditOrders) }, slow: true},
		{name: report.Small, run: func(t *trial) { eraseAmong(t, t.designStock) }, slow: true},
	}},
	{"refills", []contender{{name: report.Flashgate, run: on(flashgate, besideRefills), slow: true}}},
	{"edits", []contender{
		{name: report.Flashgate, run: func(t *trial) { exportAfter(t, t.edits) }},
		{name: report.Small, run: func(t *trial) { exportAfter(t, 1) }},
	}},
	{"idle", []contender{{name: report.Flashgate, run: on(flashgate, idle), slow: true}}},
}

//go:build linux

package main

import "time"

// size is every count and time that the rows use. Growth rows compare a count with a tenth of it.
type size struct {
	rushBuyers, rushStock int
	countdown             time.Duration

	losersFor, winnersFor, busyFor time.Duration
	losers, winners                int
	loserWindow, winnerWindow      int

	reserves, refusals int
	orders             int
	watchers, states   int
	// settle is a pause that lets a server go quiet after its set-up.
	settle time.Duration

	singles                   int
	designBuyers, designStock int
	liveSales, tableOrders    int
	entries, drawStock        int
	shortLine, returns        int
	expiring                  int
	// drawLead and expiryLead are first guesses at how long the set-up takes. A guess that is too short is doubled.
	drawLead, expiryLead time.Duration

	payers, probes                        int
	lastPayers, nonPayers, deadlineRounds int
	// reportsFor is the time over which payments are reported just before their deadline.
	reportsFor time.Duration

	// visitCap is when an honest buyer beside a costly client gives up.
	waitFor, overloadFor, visitCap time.Duration
	costlyConnections, listedSales int
	auditOrders, edits             int
	// Each of the large rush's nodes has as many clients as there are watchers.
	largeNodes, largeStock, millionBuyers int
	largeCountdown                        time.Duration

	finishedSales, idleSales int
	// Postgres counts an idle connection's transactions up to ten seconds late, and a node reviews its sales once a minute.
	idleSettle, idleFor time.Duration
}

const ms = time.Millisecond

var sizes = map[string]size{
	"full": {
		rushBuyers: 10_000, rushStock: 1000, countdown: 2 * time.Second,
		losersFor: 3 * time.Second, winnersFor: 6 * time.Second, busyFor: 8 * time.Second, losers: 2000, loserWindow: 2000, winners: 10_000, winnerWindow: 8000,
		reserves: 80_000, refusals: 100_000, orders: 100_000,
		watchers: 15_000, states: 5, settle: 1200 * ms, singles: 100, designBuyers: 2000, designStock: 1000,
		liveSales: 1000, tableOrders: 1_000_000, entries: 200_000, drawStock: 2000, shortLine: 200, returns: 50, expiring: 10_000,
		drawLead: 20 * time.Second, expiryLead: 2 * time.Second,
		payers: 3000, probes: 300, lastPayers: 2000, nonPayers: 100, deadlineRounds: 8, reportsFor: 900 * ms,
		waitFor: 20 * time.Second, overloadFor: time.Minute, visitCap: 5 * time.Second, costlyConnections: 64, listedSales: 2000, auditOrders: 300_000, edits: 345,
		largeNodes: 4, largeStock: 5000, millionBuyers: 1_000_000, largeCountdown: 6 * time.Second,
		finishedSales: 1000, idleSales: 100, idleSettle: 13 * time.Second, idleFor: time.Minute,
	},
	"brief": {
		rushBuyers: 1000, rushStock: 100, countdown: 500 * ms,
		losersFor: 500 * ms, winnersFor: time.Second, busyFor: 4 * time.Second, losers: 500, loserWindow: 500, winners: 1000, winnerWindow: 800,
		reserves: 8000, refusals: 10_000, orders: 10_000,
		watchers: 1500, states: 3, settle: 300 * ms, singles: 20, designBuyers: 200, designStock: 100,
		liveSales: 100, tableOrders: 100_000, entries: 20_000, drawStock: 200, shortLine: 200, returns: 20, expiring: 1000,
		drawLead: 4 * time.Second, expiryLead: time.Second,
		payers: 300, probes: 50, lastPayers: 200, nonPayers: 10, deadlineRounds: 2, reportsFor: 90 * ms,
		waitFor: 2 * time.Second, overloadFor: 3 * time.Second, visitCap: 2 * time.Second, costlyConnections: 8, listedSales: 200, auditOrders: 30_000, edits: 35,
		largeNodes: 4, largeStock: 500, millionBuyers: 100_000, largeCountdown: 2 * time.Second,
		finishedSales: 100, idleSales: 10, idleSettle: 3 * time.Second, idleFor: 2 * time.Second,
	},
	"tiny": {
		rushBuyers: 50, rushStock: 5, countdown: 100 * ms,
		losersFor: 30 * ms, winnersFor: 30 * ms, busyFor: 30 * ms, losers: 20, loserWindow: 10, winners: 20, winnerWindow: 10,
		reserves: 200, refusals: 200, orders: 600,
		watchers: 30, states: 1, settle: 20 * ms, singles: 2, designBuyers: 20, designStock: 10,
		liveSales: 10, tableOrders: 3000, entries: 300, drawStock: 10, shortLine: 10, returns: 2, expiring: 50,
		drawLead: 700 * ms, expiryLead: time.Second,
		payers: 10, probes: 3, lastPayers: 10, nonPayers: 2, deadlineRounds: 1, reportsFor: 20 * ms,
		waitFor: 20 * ms, overloadFor: 100 * ms, visitCap: 200 * ms, costlyConnections: 2, listedSales: 3, auditOrders: 100, edits: 3,
		largeNodes: 2, largeStock: 5, millionBuyers: 1000, largeCountdown: 200 * ms,
		finishedSales: 3, idleSales: 2, idleFor: 100 * ms,
	},
}

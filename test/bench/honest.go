//go:build linux

package main

import (
	"context"
	"log"
	"sync"
	"sync/atomic"
	"time"
)

// redialPause is how long any client waits to come back after it has lost its connection.
const redialPause = 100 * ms

// costlyClient prepares the node, and returns what each of the client's connections does.
type costlyClient func(t *trial, s *server) (connections int, session costlySession)

// costlySession lasts as long as one connection. It calls served whenever the node has done what it was asked.
type costlySession func(ctx context.Context, n int, served func()) error

// honestBeside times buyers who connect and buy, at a steady pace, while a costly client does its worst.
func honestBeside(client costlyClient) func(*trial, *server) {
	return func(t *trial, s *server) {
		t.warmUp(s)
		saleID, tokens := t.addSale(s, plenty, 1, nil), t.firstTokens(t.probes)
		connections, session := client(t, s)
		var served atomic.Int64
		stop := t.background(func(ctx context.Context) { keepConnected(ctx, connections, session, &served) })
		t.await("the costly client to be served", func() bool { return served.Load() >= int64(t.costlyConnections) })
		t.sleep(t.settle)

		visits, purchases := make([]time.Duration, len(tokens)), make([]time.Duration, len(tokens))
		t.profileNode(s, "", func() {
			start, before := time.Now(), served.Load()
			var buyers sync.WaitGroup
			for i, token := range tokens {
				due := start.Add(time.Duration(i) * probeInterval)
				time.Sleep(time.Until(due))
				buyers.Go(func() { visits[i], purchases[i] = t.visit(s, token, saleID, due) })
			}
			buyers.Wait()
			t.recordRate("costly_per_s", int(served.Load()-before), time.Since(start))
		})
		stop()
		t.figures["visit_p99_ms"], t.figures["confirmed_p99_ms"] = cappedP99(visits, t.visitCap), cappedP99(purchases, t.visitCap)
		t.wantCleanAudit(s, saleID)
	}
}

func keepConnected(ctx context.Context, connections int, session costlySession, served *atomic.Int64) {
	var sessions sync.WaitGroup
	var firstLoss sync.Once
	for n := range connections {
		sessions.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(redialPause) {
				ctx, hangUp := context.WithCancel(ctx)
				if err := session(ctx, n, func() { served.Add(1) }); ctx.Err() == nil {
					firstLoss.Do(func() { log.Printf("the costly client lost a connection, and comes back: %v", err) })
				}
				hangUp()
			}
		})
	}
	sessions.Wait()
}

// visit tries until its order is confirmed. The whole runs from when it was due, and the purchase from its first buy.
func (t *trial) visit(s *server, token, saleID string, due time.Time) (whole, purchase time.Duration) {
	ctx, cancel := context.WithDeadline(t.ctx, due.Add(t.visitCap))
	defer cancel()
	var firstBuy time.Time
	for ; ctx.Err() == nil; time.Sleep(redialPause) {
		p := &payer{retrier: &retrier{}, token: token}
		if p.dialFor(ctx, s) != nil {
			continue
		}
		if firstBuy.IsZero() {
			firstBuy = time.Now()
		}
		if p.win(ctx, saleID) == nil {
			return min(time.Since(due), t.visitCap), time.Since(firstBuy)
		}
		p.hangUp()
	}
	return t.visitCap, t.visitCap
}

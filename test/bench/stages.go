//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/telemetry"
	"github.com/flashgate/flashgate/persistence"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/sale"
	"github.com/flashgate/flashgate/test/bench/rival"
)

const (
	// With no consumer, a sale's admission slows on purpose past a backlog of this size. Winners move on to the next sale.
	winnersPerSale = 2000
	// reservesInFlight fills two calls, and the two that follow.
	reservesInFlight = 1024
	fillChunk        = 512
)

// stage is Flashgate's own code for Redis and Postgres in this process, with no gateway.
type stage struct {
	*trial
	newHandle func() *sale.Redis
	handle    *sale.Redis
	store     persistence.Store
	// variantID or items is what fill buys, in a sale with variants.
	variantID    string
	items        []domain.Units
	alternatives []string
}

func (t *trial) newStage() *stage {
	conn := must(sale.Open(t.redisServer.URL(), ""))
	t.cleanup(func() { _ = conn.Close() })
	must(conn.Reach(t.ctx))
	database := must(db.OpenPostgres(t.databaseURL))
	t.cleanup(func() { _ = database.Close() })
	m, log := telemetry.NewMetrics(), slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	s := &stage{trial: t, newHandle: func() *sale.Redis { return sale.New(conn, t.installation, m, log) }}
	s.handle = s.newHandle()
	s.store = persistence.New(database, s.handle, nil, m, log)
	return s
}

// background runs a loop until stop is called or the trial ends.
func (t *trial) background(loop func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.ctx)
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.cleanup(stop)
	return stop
}

type deaf struct{}

func (deaf) StateChanged(sale.View)      {}
func (deaf) OrderChanged(_, _, _ string) {}
func (deaf) Missed(string)               {}

func (s *stage) addSales(count, stock int) (ids []string) {
	// Putting a sale waits to hear it announced.
	defer s.background(func(ctx context.Context) { s.handle.Feed.Listen(ctx, deaf{}) })()
	check(s.handle.Feed.AwaitListening(s.ctx))
	for range count {
		id := s.newSaleID()
		_, _, err := s.store.Editor.Put(s.ctx, must(domain.DecodeSale(id, must(json.Marshal(saleOf(stock, 1, nil))))), ledger.Intent{})
		check(err)
		ids = append(ids, id)
	}
	return ids
}

func purchaseOf(saleID string, user int) domain.Purchase {
	return domain.Purchase{Buyer: domain.Buyer{UserID: userID(user)}, SaleID: saleID, Key: "key", Quantity: 1, MaxAmount: 100}
}

// fill makes an order for each user from first on, as fast as Redis takes them. It stops at the first refusal.
func (s *stage) fill(saleID string, first, count int) error {
	group, ctx := errgroup.WithContext(s.ctx)
	group.SetLimit(8)
	for from := first; from < first+count; from += fillChunk {
		group.Go(func() error {
			for ctx.Err() == nil {
				if err := s.fillSome(saleID, from, min(from+fillChunk, first+count)); !domain.IsCode(err, domain.Unavailable) {
					return err
				}
				time.Sleep(100 * ms)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// fillSome uses a new handle, as another node would, because a handle rests while the backlog is long.
func (s *stage) fillSome(saleID string, from, to int) (err error) {
	handle, answers := s.newHandle(), make(chan error, to-from)
	for user := from; user < to; user++ {
		purchase := purchaseOf(saleID, user)
		purchase.Wait, purchase.VariantID, purchase.Items = true, s.variantID, s.items
		purchase.Quantity, purchase.Alternatives = max(1, domain.TotalUnits(s.items)), s.alternatives
		purchase.MaxAmount *= purchase.Quantity
		handle.Reserver.Reserve(purchase, func(_ *domain.Order, err error) { answers <- err })
	}
	for range to - from {
		if answer := <-answers; answer != nil {
			err = answer
		}
	}
	return err
}

func (s *stage) view(saleID string) sale.View { return must(s.handle.Reader.View(s.ctx, saleID, "")) }

func (s *stage) awaitStored(saleID string) {
	s.await("the orders to be stored", func() bool { return s.view(saleID).Backlog == 0 })
}

// decider decides all the purchases, and counts those that had the wanted outcome.
type decider func(purchases []domain.Purchase, outcome string) int

func (t *trial) timeDecisions(sales []string, decide decider) {
	stock := t.reserves / len(sales)
	winners, losers := make([]domain.Purchase, t.reserves), make([]domain.Purchase, t.refusals)
	for i := range winners {
		winners[i] = purchaseOf(sales[i/stock], i)
	}
	for i := range losers {
		losers[i] = purchaseOf(sales[0], len(winners)+i)
	}
	timed := func(outcome string, purchases []domain.Purchase) {
		t.quiet()
		t.profileSelf(outcome, func() {
			start := time.Now()
			count := decide(purchases, outcome)
			t.recordRate(outcome+"_per_s", count, time.Since(start))
			want(count == len(purchases), "%d of %d purchases were %s", count, len(purchases), outcome)
		})
	}
	timed("reserved", winners)
	timed("sold_out", losers)
}

func reserveStage(t *trial) {
	s, stock := t.newStage(), min(t.reserves, winnersPerSale)
	sales := s.addSales(t.reserves/stock, stock)
	t.timeDecisions(sales, func(purchases []domain.Purchase, outcome string) int {
		var count atomic.Int64
		var open sync.WaitGroup
		open.Add(len(purchases))
		turns := make(chan struct{}, reservesInFlight)
		done := func(order *domain.Order, err error) {
			if err == nil && string(order.Status) == outcome || err != nil && domain.IsCode(err, domain.Code(outcome)) {
				count.Add(1)
			}
			<-turns
			open.Done()
		}
		for _, purchase := range purchases {
			turns <- struct{}{}
			s.handle.Reserver.Reserve(purchase, done)
		}
		open.Wait()
		return int(count.Load())
	})
	for _, saleID := range sales {
		view := s.view(saleID)
		want(view.State.Remaining == 0 && view.Backlog == int64(stock), "%s has %d left and %d queued", saleID, view.State.Remaining, view.Backlog)
	}
}

func (t *trial) openTunedShop() *rival.Shop {
	shop := must(rival.OpenShop(t.ctx, rival.Tuned, t.redisServer.URL(), t.databaseURL))
	t.cleanup(shop.Close)
	return shop
}

func (t *trial) tunedDecider(shop *rival.Shop) decider {
	return func(purchases []domain.Purchase, outcome string) int {
		var next, count atomic.Int64
		var callers errgroup.Group
		for range reservesInFlight {
			callers.Go(func() error {
				for i := next.Add(1) - 1; i < int64(len(purchases)); i = next.Add(1) - 1 {
					p := &purchases[i]
					got, _, err := shop.Buy(t.ctx, p.SaleID, p.Buyer.UserID, p.Key)
					if err != nil {
						return err
					}
					if got == outcome {
						count.Add(1)
					}
				}
				return nil
			})
		}
		check(callers.Wait())
		return int(count.Load())
	}
}

func reserveTuned(t *trial) {
	shop, stock := t.openTunedShop(), min(t.reserves, winnersPerSale)
	sales := make([]string, t.reserves/stock)
	for i := range sales {
		sales[i] = t.newSaleID()
		check(shop.PutSale(t.ctx, sales[i], &rival.Terms{Stock: int64(stock), PerUser: 1}))
	}
	t.timeDecisions(sales, t.tunedDecider(shop))
}

func (t *trial) recordStored(saleID string, count int, took time.Duration) {
	t.wantOrders(saleID, "confirmed", count)
	t.recordRate("per_s", count, took)
}

// storeStage includes the relay, which tells Redis of each batch while the next is stored.
func storeStage(t *trial) {
	s := t.newStage()
	saleID := s.addSales(1, t.orders)[0]
	check(s.fill(saleID, 0, t.orders))
	t.quiet()
	var start time.Time
	t.profileSelf("", func() {
		start = time.Now()
		defer t.background(s.store.Scheduler.Run)()
		s.awaitStored(saleID)
	})
	t.recordStored(saleID, t.orders, t.lastCommit(saleID).Sub(start))
	events := t.count("SELECT sum(last_event - first_event + 1) FROM flashgate_events WHERE sale_id = $1", saleID)
	want(events >= t.orders, "%d events for %d orders", events, t.orders)
}

func storeTuned(t *trial) {
	shop, saleID := t.openTunedShop(), t.newSaleID()
	check(shop.PutSale(t.ctx, saleID, &rival.Terms{Stock: int64(t.orders), PerUser: 1}))
	purchases := make([]domain.Purchase, t.orders)
	for i := range purchases {
		purchases[i] = purchaseOf(saleID, i)
	}
	t.tunedDecider(shop)(purchases, "reserved")
	t.quiet()
	start, failed := time.Now(), make(chan error, 1)
	t.background(func(ctx context.Context) { failed <- shop.Store(ctx) })
	t.await("the orders to be stored", func() bool {
		if len(failed) > 0 {
			check(errors.Join(errors.New("the rival stopped storing"), <-failed))
		}
		return t.count("SELECT remaining FROM textbook_stock") == 0
	})
	t.recordStored(saleID, len(purchases), t.lastCommit(saleID).Sub(start))
}

// storeCopy is the limit: one COPY of ready rows, with no events and no checks but the indexes.
func storeCopy(t *trial) {
	saleID := t.newSaleID()
	rows := make([][]any, t.orders)
	for i := range rows {
		rows[i] = rival.OrderValues(rival.NewOrder(saleID, userID(i), "key"))
	}
	t.quiet()
	start := time.Now()
	must(t.db.CopyFrom(t.ctx, pgx.Identifier{"flashgate_orders"}, rival.OrderColumns, pgx.CopyFromRows(rows)))
	t.recordStored(saleID, len(rows), time.Since(start))
}

package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/telemetry"
	"github.com/flashgate/flashgate/test/testenv"
)

// lab is a sale of one unit in a real Redis, with no database behind it.
type lab struct {
	*Redis
	t        *testing.T
	sale     domain.Sale
	sentinel Cursor
	applied  int64
	newNode  func() *Redis
}

func (l *lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func startLab(t *testing.T) *lab {
	l := &lab{t: t, sentinel: NewSentinel()}
	l.sale = domain.Sale{ID: "s", Currency: "CNY", Stock: new(int64(1)), PerUserLimit: 1, StartsAt: 1, EndsAt: domain.Now().Add(time.Hour)}
	server, err := testenv.StartRedis()
	l.check(err)
	t.Cleanup(server.Close)
	conn, err := Open(server.URL(), "")
	l.check(err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = conn.Reach(t.Context())
	l.check(err)
	l.newNode = func() *Redis { return New(conn, "test", telemetry.NewMetrics(), slog.New(slog.DiscardHandler)) }
	l.Redis = l.newNode()
	l.check(l.Streams.Start(t.Context(), "s", &Stream{}, 1, 1, l.sentinel))
	l.edit(func(*domain.Sale) {})
	return l
}

func (l *lab) apply(change domain.Change, more bool) {
	if change.Order != nil {
		l.sale.Name(change.Order)
	}
	l.applied++
	_, _, err := l.Applier.Apply(l.t.Context(), "s", domain.Identity{Incarnation: 1}, 1, &domain.Changes{First: l.applied, List: []domain.Change{change}, More: more}, Origin{})
	l.check(err)
}

func (l *lab) edit(change func(*domain.Sale)) {
	change(&l.sale)
	l.sale.Version++
	l.apply(domain.Change{Sale: &l.sale}, false)
}

func (l *lab) buy(user string) error {
	d, err := l.Reserver.purchases.Ask("s", domain.Purchase{Buyer: domain.Buyer{UserID: user}, SaleID: "s", Key: "k", Quantity: 1})
	if d.refusal != nil {
		return d.refusal
	}
	return err
}

func (l *lab) entries() int {
	stream, err := l.Streams.Poll(l.t.Context(), "s", 1, l.sentinel)
	l.check(err)
	return len(stream.Entries)
}

func TestABatchPastItsDeadlineBuysNothing(t *testing.T) {
	l := startLab(t)
	request := appendRequest(nil, &domain.Purchase{Key: "k", Quantity: 1}, offer{orderID: "ID"}, &l.sale)
	reply, err := l.Streams.server.run(t.Context(), reserveScript, "s", l.Streams.server.args("s", 0, 1, int64(l.Clock.Now().Add(-time.Second)), "n", maxBacklog, request, 0, "", "frozen"))
	if err != nil || reply[0] != "late" || l.entries() != 0 {
		t.Fatalf("got %v, %v", reply, err)
	}
	l.check(l.buy("ann"))
}

func TestNobodyBuysInTheMiddleOfATransaction(t *testing.T) {
	l := startLab(t)
	order := domain.Order{ID: "ID", UserID: "bo", Key: "k", Quantity: 1, Status: domain.Expired, Version: 3}
	l.apply(domain.Change{Order: &order}, true)
	if err := l.buy("sniper"); !domain.IsCode(err, domain.Unavailable) {
		t.Fatalf("got %v", err)
	}
	l.apply(domain.Change{Order: &order}, false)
	l.check(l.buy("ann"))
}

func TestAnEndThatIsMovedAwayAndBackGetsANewMarker(t *testing.T) {
	l := startLab(t)
	for i, step := range []struct {
		endsAt  domain.Time
		markers int
	}{{2, 1}, {2, 1}, {l.sale.EndsAt, 1}, {2, 2}} {
		l.edit(func(s *domain.Sale) { s.EndsAt = step.endsAt })
		if got := l.entries(); got != step.markers {
			t.Fatalf("step %d: %d markers, want %d", i, got, step.markers)
		}
	}
}

func TestAStaleWorkerNeitherFencesNorRestartsALiveSale(t *testing.T) {
	l := startLab(t)
	stale := &Stream{token: "from an earlier start"}
	l.check(l.Streams.Fence(t.Context(), "s", stale))
	l.check(l.Streams.Start(t.Context(), "s", stale, 7, 7, NewSentinel()))
	l.check(l.buy("ann"))
}

func TestNoStateFromTheMiddleOfATransactionIsShown(t *testing.T) {
	l := startLab(t)
	l.edit(func(s *domain.Sale) { s.Stock = new(int64(2)) })
	shown := func() string {
		view, err := l.Reader.View(t.Context(), "s", "")
		l.check(err)
		return fmt.Sprint(view.State.Phase, " ", view.State.Remaining)
	}
	// The transaction takes both units and gives one back, so none is free only between its calls.
	for i, step := range []struct {
		user   string
		status domain.Status
		more   bool
		want   string
	}{{"ann", domain.Confirmed, true, "open 2"}, {"bo", domain.Confirmed, true, "open 2"}, {"ann", domain.Expired, false, "open 1"}} {
		l.apply(domain.Change{Order: &domain.Order{ID: step.user, UserID: step.user, Key: "k", Quantity: 1, Status: step.status, Version: 2}}, step.more)
		if got := shown(); got != step.want {
			t.Fatalf("after call %d the sale is shown as %s, want %s", i, got, step.want)
		}
	}
}

func TestARefillDoesNotEndInTheMiddleOfATransaction(t *testing.T) {
	l, ctx := startLab(t), t.Context()
	seen, err := l.Streams.Poll(ctx, "s", 1, l.sentinel)
	l.check(err)
	l.check(l.Streams.Start(ctx, "s", seen, 1, 1, l.sentinel))
	l.applied = 0
	l.apply(domain.Change{Sale: &l.sale}, true)
	if _, err := l.Reader.Glance(ctx, []string{"s"}); !errors.Is(err, errNotReady) {
		t.Fatalf("got %v", err)
	}
	l.giveBack("bo")
	l.check(l.buy("ann"))
}

// misses is a Listener that notes only which sales it has missed something of.
type misses chan string

func (misses) StateChanged(View)           {}
func (misses) OrderChanged(_, _, _ string) {}
func (m misses) Missed(saleID string)      { m <- saleID }

func TestARefillOfTheSameEpochTellsNodesThatTheyHaveMissedOrders(t *testing.T) {
	l, missed := startLab(t), make(misses, 10)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go l.Feed.Listen(ctx, missed)
	l.want(<-missed, "")
	_, err := l.Reader.View(ctx, "s", "")
	l.check(err)

	// The refill's last call begins just where the node has followed the sale to, and has an order that nobody is pushed.
	seen, err := l.Streams.Poll(ctx, "s", 1, l.sentinel)
	l.check(err)
	l.check(l.Streams.Start(ctx, "s", seen, 1, 2, l.sentinel))
	l.applied = 0
	l.apply(domain.Change{Sale: &l.sale}, false)
	l.giveBack("bo")

	select {
	case saleID := <-missed:
		l.want(saleID, "s")
	case <-ctx.Done():
		t.Fatal("the node has noticed nothing")
	}
}

func TestUncountedOrdersHaveALimitOfTheirOwn(t *testing.T) {
	l := startLab(t)
	l.edit(func(s *domain.Sale) { s.Stock = new(int64(2)) })
	for user, count := range map[string]int64{"ann": l.sale.MaxOrders() + domain.ExtraUncountedOrders - 1, "bo": l.sale.MaxOrders() + domain.ExtraUncountedOrders} {
		for i := range count {
			order := domain.Order{ID: "ID", UserID: user, Key: fmt.Sprint(i), Quantity: 1, Status: domain.Expired, Version: 2}
			l.apply(domain.Change{Order: &order}, false)
			order.Status, order.Uncounted = domain.Cancelled, true
			l.apply(domain.Change{Order: &order}, false)
		}
	}
	l.check(l.buy("ann"))
	l.want(fmt.Sprint(l.buy("bo")), fmt.Sprint(ledger.ErrTooManyOrders))
}

// dump is all that Redis has of the sale.
func (l *lab) dump() string {
	ctx, client, keys := l.t.Context(), clientIn(l.Streams.server.client), l.Streams.server.keys("s")
	return fmt.Sprint(client.HGetAll(ctx, keys[0]).Val(), client.HGetAll(ctx, keys[1]).Val(), client.XLen(ctx, keys[2]).Val(),
		client.ZCard(ctx, keys[3]).Val(), client.Get(ctx, keys[4]).Val())
}

// wantOnlyARefill runs each script that could answer from the sale's keys or write to them.
func (l *lab) wantOnlyARefill() {
	l.t.Helper()
	ctx, before := l.t.Context(), l.dump()
	request := appendRequest(nil, &domain.Purchase{Key: "new", Quantity: 1, Wait: true}, offer{orderID: "ID"}, &l.sale)
	for script, args := range map[boxedScript][]any{
		reserveScript: {l.sale.Version, int64(l.sale.EndsAt), "n", maxBacklog, request, 0, "", "ann"},
		readScript:    {1, "ann"}, strangersScript: {"", "0-1", "", 1}, tickScript: nil,
	} {
		reply, err := l.Streams.server.run(ctx, script, "s", l.Streams.server.args("s", 0, args...))
		l.want(fmt.Sprint(reply, err), "[not_ready] <nil>")
	}
	_, applied, err := l.Applier.Apply(ctx, "s", domain.Identity{Incarnation: 1}, 1, &domain.Changes{First: l.applied + 1, List: []domain.Change{{Sale: &l.sale}}}, Origin{})
	l.check(err)
	stream, err := l.Streams.Poll(ctx, "s", 1, l.sentinel)
	l.check(err)
	_, err = l.Inspector.Inspect(ctx, "s", func(*domain.Order) {})
	l.want(fmt.Sprint(applied, stream.Intact, errors.Is(err, errNotReady)), "false false true")
	l.want(l.dump(), before)
}

func TestASaleOfAnOlderFormatIsOnlyDrainedFencedAndStartedAnew(t *testing.T) {
	l, ctx := startLab(t), t.Context()
	storedFormat := func() string {
		return clientIn(l.Streams.server.client).HGet(ctx, l.Streams.server.key("s", "sale"), "format").Val()
	}
	l.check(l.buy("ann"))
	l.check(clientIn(l.Streams.server.client).HSet(ctx, l.Streams.server.key("s", "sale"), "format", format-1).Err())
	l.wantOnlyARefill()
	sameEpoch, _, err := l.Remover.FenceIfEmpty(ctx, "s", 1)
	l.want(fmt.Sprint(sameEpoch, err), "false <nil>")

	left, err := l.Streams.Drain(ctx, "s", Cursor{})
	l.check(err)
	l.want(left.Entries[0].Orders[0].UserID, "ann")
	l.check(l.Streams.Fence(ctx, "s", left))
	l.want(storedFormat(), fmt.Sprint(format))
	l.wantOnlyARefill()
	l.check(l.Streams.Start(ctx, "s", left, 1, 1, l.sentinel))
	l.want(storedFormat(), fmt.Sprint(format))
}

func TestEveryScriptNoticesAnEvictedKey(t *testing.T) {
	for _, name := range []string{"sale", "buyers", "stream", "line", "definition"} {
		t.Run(name, func(t *testing.T) {
			l := startLab(t)
			l.check(l.buy("ann"))
			l.apply(domain.Change{Order: &domain.Order{ID: "bo", UserID: "bo", Key: "k", Quantity: 1, Status: domain.Waiting, Version: 2}, Place: "1"}, false)
			l.want(fmt.Sprint(clientIn(l.Streams.server.client).Del(t.Context(), l.Streams.server.key("s", name)).Val()), "1")
			l.wantOnlyARefill()
		})
	}
}

func TestTheFirstBuyerIsNotForgottenUnnoticed(t *testing.T) {
	l := startLab(t)
	l.check(l.buy("ann"))
	l.check(clientIn(l.Streams.server.client).Del(t.Context(), l.Streams.server.key("s", "buyers")).Err())
	l.wantOnlyARefill()
}

func TestALineThatEmptiesIsNoLoss(t *testing.T) {
	l := startLab(t)
	for _, status := range []domain.Status{domain.Waiting, domain.Cancelled} {
		l.apply(domain.Change{Order: &domain.Order{ID: "bo", UserID: "bo", Key: "k", Quantity: 1, Status: status, Version: 2}, Place: "1"}, false)
	}
	l.check(l.buy("ann"))
}

func TestANodeDoesNotDenyASaleWhoseDefinitionWasEvicted(t *testing.T) {
	l := startLab(t)
	l.check(clientIn(l.Streams.server.client).Del(t.Context(), l.Streams.server.key("s", "definition")).Err())
	if _, err := l.Catalog.Sale(t.Context(), "s"); !errors.Is(err, errNotReady) || len(l.Tracker.Wakeups()) != 1 {
		t.Fatalf("got %v, and %d calls for a worker", err, len(l.Tracker.Wakeups()))
	}
}

// The light way of applying takes the reservation for granted, so a Redis that lacks it must go the long way.
func TestAConfirmationCountsOnceWhetherOrNotRedisHasItsReservation(t *testing.T) {
	for _, reserved := range []bool{true, false} {
		l := startLab(t)
		origin := Origin{Cursor: Cursor{ID: sentinelID, Nonce: "from a Redis that is gone"}, SaleVersion: 1}
		if reserved {
			l.check(l.buy("ann"))
			origin.Cursor = l.Tracker.TakeHanded("s", 1, l.sentinel).Entries[0].Cursor
		}
		order := &domain.Order{ID: "ID", UserID: "ann", Key: "k", Quantity: 1, Status: domain.Confirmed, Version: 2, CreatedAt: domain.Now()}
		l.sale.Name(order)
		run := &domain.Changes{First: 2, List: []domain.Change{{Type: domain.StatusChange(domain.Confirmed), Order: order}}}
		_, _, err := l.Applier.Apply(t.Context(), "s", domain.Identity{Incarnation: 1}, 1, run, origin)
		l.check(err)
		view, err := l.Reader.View(t.Context(), "s", "")
		l.check(err)
		repeat, err := l.Reserver.purchases.Ask("s", domain.Purchase{Buyer: domain.Buyer{UserID: "ann"}, SaleID: "s", Key: "k", Quantity: 1})
		l.check(err)
		if view.Sold != 1 || view.Backlog != 0 || view.State.Remaining != 0 || repeat.order == nil || repeat.order.Version != 2 {
			t.Errorf("reserved %v: got %+v with %+v", reserved, view.Snapshot, repeat)
		}
	}
}

func TestAnEntryIsHandedOnlyToAWorkerThatHasStoredAllBeforeIt(t *testing.T) {
	for name, c := range map[string]struct {
		epoch int64
		nonce string
	}{"another epoch": {2, ""}, "another cursor": {1, "other"}} {
		l := startLab(t)
		l.check(l.buy("ann"))
		if l.Tracker.TakeHanded("s", c.epoch, Cursor{ID: sentinelID, Nonce: cmp.Or(c.nonce, l.sentinel.Nonce)}) != nil {
			t.Errorf("a worker at %s got it", name)
		}
	}
}

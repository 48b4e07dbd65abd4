package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
)

var providerSpeedup = flag.Int("provider-speedup", 8, "how many times 25 calls a second the provider allows a thousand winners")

// askToPay leaves the buyer waiting, if the page is not there in time.
func (s *shop) askToPay(nodeIndex int, order *domain.Order) {
	err := s.http(nodeIndex, order.UserID, http.MethodPost, pathOf(order)+"/pay", nil).err()
	if err != nil && !strings.Contains(err.Error(), "being prepared") {
		s.t.Errorf("pay: %v", err)
	}
}

func (s *shop) count(query string) (n int) {
	s.t.Helper()
	noError(s.t, s.db.QueryRowContext(s.ctx, "SELECT count(*) FROM "+query).Scan(&n))
	return n
}

// awaitCount gives up only when the count has stopped growing.
func (s *shop) awaitCount(query string, want int, meanwhile func()) {
	s.t.Helper()
	for seen := 0; seen < want; {
		before := seen
		s.eventually(fmt.Sprintf("more than %d of %d in %s", before, want, query), func() bool {
			seen = s.count(query)
			meanwhile()
			return seen > before
		})
	}
}

func (s *shop) winners(saleID string, count int) []*domain.Order {
	together(count, func(i int) { _, _ = s.buyOverHTTP(i, fmt.Sprint("user-", i), saleID, object{"key": "k"}) })
	return s.awaitOrders(saleID, domain.Confirmed, count)
}

// timeToPayLost is, for each order, the time to pay that its buyer had on asking, less the time left when the page came.
func timeToPayLost(events []domain.Event) map[string]time.Duration {
	leftOnAsking, lost := map[string]time.Duration{}, map[string]time.Duration{}
	for _, event := range events {
		order := event.Data.Order
		open, isOpen := order.PaymentIn(domain.PaymentOpen)
		left := order.PayBy.Sub(event.Timestamp)
		if _, asked := leftOnAsking[order.ID]; isOpen && !asked {
			leftOnAsking[order.ID] = left
		} else if _, known := lost[order.ID]; open.URL != "" && !known {
			lost[order.ID] = leftOnAsking[order.ID] - left
		}
	}
	return lost
}

func (s *shop) wantFullTimeToPay(saleID string, pages int) {
	s.t.Helper()
	lost := timeToPayLost(s.events(saleID))
	equal(s.t, "orders with a page", len(lost), pages)
	for id, lost := range lost {
		if lost < 0 || lost > time.Second {
			s.t.Fatalf("order %s lost %s of its time to pay", id, lost)
		}
	}
}

func TestAThousandWinnersShareOneBudget(t *testing.T) {
	long(t)
	t.Parallel()
	const winners = 1000
	x := startTill(t, "stripe", withSettings(func(s *app.Settings) { s.StripeRate = 20 * float64(*providerSpeedup) }))
	x.SetRateLimit(25 * *providerSpeedup)
	x.openSale("s", object{"stock": winners, "payment_provider": "stripe", "pay_within_ms": 1_800_000})
	orders, start := x.winners("s", winners), time.Now()
	together(winners, func(i int) { x.askToPay(i, orders[i]) })
	x.awaitCount("flashgate_payments WHERE url <> ''", winners, func() {})
	opening := time.Since(start)
	x.wantFullTimeToPay("s", winners)

	// All deadlines fall in one instant, and the ten seconds that expiry grants a provider are over too.
	x.sql("UPDATE flashgate_orders SET expires_at = pay_by")
	x.moveDeadlinesToNow()
	checked := map[string]bool{}
	x.awaitCount("flashgate_orders WHERE status = 'expired'", winners, func() {
		rows := must(x.db.Query("SELECT p.id FROM flashgate_payments p JOIN flashgate_orders o ON o.id = p.order_id WHERE o.status = 'expired'"))
		defer rows.Close()
		for rows.Next() {
			var id string
			if noError(t, rows.Scan(&id)); !checked[id] {
				equal(t, "a page takes money for a unit that was released", x.TakesMoney(id), false)
			}
			checked[id] = true
		}
		noError(t, rows.Err())
	})
	t.Logf("all pages were open after %s, and closed after %s; %d of %d calls were turned away", opening, time.Since(start), x.Throttled(), x.Calls())
	equal(t, "under 2% of the calls were turned away", x.Throttled()*50 < x.Calls(), true)
}

func TestAProviderThatWantsFewerCallsIsNotDown(t *testing.T) {
	t.Parallel()
	x := startTill(t, "stripe")
	x.SetRateLimit(-1)
	x.openSale("s", object{"payment_provider": "stripe"})
	orders := x.winners("s", 10)
	together(len(orders), func(i int) { x.askToPay(i, orders[i]) })
	x.eventually("several calls were turned away", func() bool { return x.Throttled() > 2 })
	equal(t, "the provider", x.providerStatus().State, domain.ProviderUp)
	x.SetRateLimit(0)
	x.awaitCount("flashgate_payments WHERE url <> ''", len(orders), func() {})
	x.wantFullTimeToPay("s", len(orders))
}

func TestPagesAreClosedAndMoneyIsSentBackWithoutRedis(t *testing.T) {
	t.Parallel()
	x := startTill(t, "stripe", proxied)
	x.openSale("s", object{"payment_provider": "stripe"})
	ann, bo := x.connect(0, "ann"), x.connect(1, "bo")
	order := ann.get(domain.Confirmed, "s", "k")
	paid, unpaid := ann.pay(order), bo.pay(bo.get(domain.Confirmed, "s", "k"))
	noError(t, x.PayAmount(paid.ID, 500))

	x.redisProxy.Refuse(true)
	noError(t, x.deliver(0, x.Notice, paid.ID).err())
	x.eventually("the money is back", func() bool { return len(x.Refunds(paid.ID)) == 1 })
	x.moveDeadlinesToNow()
	x.eventually("the page is closed", func() bool { return !x.TakesMoney(unpaid.ID) })
	x.redisProxy.Refuse(false)
	x.awaitRemaining("s", 10)
}

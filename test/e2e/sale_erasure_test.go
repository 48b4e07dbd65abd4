package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
)

func (s *shop) eraseSale(nodeIndex int, saleID string) (done domain.SaleErasure, err error) {
	answer := s.as(nodeIndex, adminToken, http.MethodPost, "/sales/"+saleID+"/erase", nil)
	answer.into(&done)
	return done, answer.err()
}

func (s *shop) eraseSaleOK(saleID string) string {
	s.t.Helper()
	return fmt.Sprint(whenAvailable(s, "the sale can be erased", func() (domain.SaleErasure, error) { return s.eraseSale(1, saleID) }))
}

func (s *shop) handOver(orderID string) {
	s.t.Helper()
	noError(s.t, errOf(s.fulfil(orderID, "parcel "+orderID)))
}

func TestErasingASaleLeavesNoTraceOfItsBuyersAndItsSumsStillAddUp(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"stock": 2, "draw_at": in(50 * time.Minute), "limit_by": "phone", "pay_url": "https://shop.example/pay?user={user_id}"})
		shop.openSale("other", nil)
		tabs := map[string]*tab{}
		for i := range 5 {
			user := fmt.Sprint("zelda-", i)
			tabs[user] = shop.withPhone(i, user, fmt.Sprint("+1555010", i))
			tabs[user].get(domain.Waiting, "s", "secret-key")
		}
		shop.drawSoon("s")
		for _, winner := range shop.awaitOrders("s", domain.Confirmed, 2) {
			tabs[winner.UserID].pay(winner)
			shop.ship(winner, "Old Lane")
			adminOK[object](shop, http.MethodPut, "/orders/"+winner.ID+"/shipping", object{"name": "N", "phone": "1", "address": "New Street"})
			shop.markPaid(winner.ID, object{"reference": winner.ID})
			shop.handOver(winner.ID)
		}
		shop.wantFailure("has not ended", "sale", "erase", "s")
		shop.wantFailure("there is no sale nowhere", "sale", "erase", "nowhere")
		shop.command("s", "end")
		shop.awaitOrders("s", domain.Missed, 3)
		traces := append(shop.queryTexts("SELECT person FROM flashgate_orders"), "zelda", "secret-key", "Old Lane", "New Street")
		wantWords(t, fmt.Sprint(shop.placesWith(traces[0])), "flashgate_events", "flashgate_orders")
		sums := func() string {
			report := *adminOK[object](shop, http.MethodGet, "/sales/s/report", nil)
			return fmt.Sprint(shop.journal(""), report["revenue"], shop.audit("s").Counts, shop.wantOutput("5 entries, 2 winners", "draw", "verify", "s"))
		}
		before, rewind := sums(), func() {}
		if !shop.embedded {
			wantWords(t, fmt.Sprint(shop.placesWith(traces[0])), "buyers", "people")
			rewind = shop.snapshotRedis("s")
		}

		shop.wantOutput("s: erased 5 buyers from 5 orders, and left 0", "sale", "erase", "s")

		equal(t, "places with a trace", fmt.Sprint(shop.placesWith(traces...)), "[]")
		equal(t, "the sums", sums(), before)
		equal(t, "the orders that a buyer sees", len(shop.connect(0, "zelda-0").watch("s").Orders), 0)
		equal(t, "a repeat", shop.eraseSaleOK("s"), "{0 0 0 map[]}")
		equal(t, "the log", shop.whoDidWhat("target=s"), "admin sale.create, admin sale.rebuild, admin sale.end, admin sale.erase")
		rewind()
		shop.wantCleanAudit()
		equal(t, "places with a trace after Redis was restored", fmt.Sprint(shop.placesWith(traces...)), "[]")
	}, unlimited)
}

func TestErasingASaleLeavesThoseWhoAreStillNeededAndSaysWhy(t *testing.T) {
	t.Parallel()
	receiver := startReceiver(t, http.StatusBadGateway)
	shop := startShop(t, withNodes(2), unlimited, receiver.option)
	shop.openSale("s", object{"per_user_limit": 2})
	shop.openSale("running", nil)
	buy := func(user, key string) *domain.Order { return shop.connect(0, user).get(domain.Confirmed, "s", key) }
	cancelled := func(user, key string) string {
		return adminOK[domain.Order](shop, http.MethodPost, "/orders/"+buy(user, key).ID+"/cancel", nil).ID
	}
	cancelled("zelda", "secret-key")
	shop.connect(0, "zelda").get(domain.Confirmed, "running", "k")
	ownOfUnpaid := cancelled("unpaid", "first")
	buy("unpaid", "second")
	shop.markPaid(cancelled("owed", "k"), object{"reference": "late"})
	cancelled("bot", "k")
	shop.block("bot")
	toShip := shop.markPaid(buy("to-ship", "k").ID, object{"reference": "r"})
	shop.command("s", "end")
	shop.eventually("its webhook waits", func() bool { return strings.Contains(fmt.Sprint(shop.placesWith("secret-key")), "webhooks") })

	equal(t, "the first time", shop.eraseSaleOK("s"), "{1 1 4 map[blocked:1 owed:1 unpaid:1 webhook_pending:1]}")
	equal(t, "places with a trace", fmt.Sprint(shop.placesWith("secret-key")), "[]")
	equal(t, "the other order of a buyer who stays", shop.order(ownOfUnpaid).UserID, "unpaid")
	equal(t, "the buyer's order in another sale", shop.orders("running", "")[0].UserID, "zelda")

	receiver.with(func() { receiver.status = http.StatusOK })
	shop.retryWebhooks(nil)
	shop.awaitDelivery()
	shop.wantOutput("1 with an order that is not fulfilled yet", "sale", "erase", "s")
	shop.handOver(toShip.ID)
	shop.awaitDelivery()
	equal(t, "once it has shipped", shop.eraseSaleOK("s"), "{1 1 3 map[blocked:1 owed:1 unpaid:1]}")
	shop.markPaid(shop.orders("s", domain.Confirmed)[0].ID, object{"reference": "after"})
}

func TestTheErasureOfALargeSaleOutlivesItsNodeAndTakesEachBuyerOnce(t *testing.T) {
	t.Parallel()
	const many, others = ledger.PageSize + 20, 30
	shop := startShop(t, unlimited)
	shop.openSale("s", object{"stock": many + others + 2, "per_user_limit": many, "pay_within_ms": 0})
	blocked := shop.connect(0, "blocked")
	blocked.get(domain.Confirmed, "s", "first")
	together(others, func(i int) {
		must(shop.buyOverHTTP(0, fmt.Sprint("zelda-", i), "s", object{"key": "k"}))
		for key := i; key < many; key += others {
			must(shop.buyOverHTTP(0, "zelda", "s", object{"key": fmt.Sprint("k", key)}))
		}
	})
	blocked.get(domain.Confirmed, "s", "last")
	shop.block("blocked")
	shop.awaitOrders("s", domain.Confirmed, many+others+2)
	adminOK[object](shop, http.MethodPost, "/sales/s/fulfil", object{"reference": "all"})
	shop.command("s", "end")

	// The node dies when the orders have lost their users, and the events have not.
	dying := shop.launchPresentProgram()
	dying.awaitReady()
	events := must(shop.db.Begin())
	defer func() { _ = events.Rollback() }()
	must(events.Exec("SELECT FROM flashgate_events FOR UPDATE"))
	go fetch(http.MethodPost, dying.Admin+"/v1/admin/sales/s/erase", adminToken, nil)
	shop.eventually("the orders are erased", func() bool { return shop.count("flashgate_sale_erasures WHERE stage = 'events'") == 1 })
	dying.kill()
	refused(t, errOf(adminCall[object](shop, http.MethodGet, "/sales/s/audit", nil)), domain.Unavailable, "being erased")
	noError(t, events.Rollback())

	shop.eventually("another node has finished", func() bool { return shop.count("flashgate_sale_erasures WHERE resume_at = 0") == 1 })
	equal(t, "places with a trace", fmt.Sprint(shop.placesWith("zelda")), "[]")
	equal(t, "buyers, orders and those left", fmt.Sprint(shop.queryTexts("SELECT buyer_count, order_count, left_count FROM flashgate_sale_erasures")),
		fmt.Sprint([]int{others + 1, many + others, 1}))
	equal(t, "different users", shop.count("(SELECT DISTINCT user_id FROM flashgate_orders) AS users"), others+2)
}

func TestEraseAfterErasesOnlySalesThatHaveBeenOverForThatLong(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withNodes(2))
	orders := map[string]*domain.Order{}
	for _, saleID := range []string{"old", "retired", "recent", "running"} {
		shop.openSale(saleID, object{"pay_within_ms": 0})
		orders[saleID] = shop.connect(0, "zelda-"+saleID).get(domain.Confirmed, saleID, "k")
		shop.handOver(orders[saleID].ID)
	}
	slow := shop.connect(0, "slow").get(domain.Confirmed, "old", "k")
	for saleID, days := range map[string]int{"old": 4, "retired": 100, "recent": 2} {
		shop.command(saleID, "end")
		shop.awaitCount("flashgate_sales WHERE closed_at > 0 AND id = '"+saleID+"'", 1, func() {})
		shop.sql("UPDATE flashgate_sales SET closed_at = closed_at - $1, due_at = 0, stamp = 1 WHERE id = $2", int64(days)*24*3600*1000, saleID)
	}
	shop.awaitCount("flashgate_sales WHERE retired", 1, func() {})
	noError(t, shop.settings.EraseAfter.UnmarshalText([]byte("3d")))
	restartAll := func(finishedWithNobodyLeft int) {
		together(len(shop.nodes), shop.restartNode)
		shop.eventually("two sales are gone through", func() bool {
			return shop.count("flashgate_sale_erasures WHERE resume_at = 0") == 2 && shop.count("flashgate_sale_erasures WHERE left_count = 0") == finishedWithNobodyLeft
		})
	}

	restartAll(1)

	for saleID, order := range orders {
		equal(t, "a trace of the buyer in "+saleID, len(shop.placesWith(order.UserID)) > 0, saleID == "recent" || saleID == "running")
	}
	equal(t, "the log", shop.whoDidWhat("target=retired"), "admin sale.create, admin sale.end, (ERASE_AFTER) sale.erase")
	shop.handOver(slow.ID)
	shop.sql("UPDATE flashgate_sale_erasures SET begun_at = begun_at - 25 * 3600 * 1000")
	restartAll(2)
	shop.eventually("a buyer who was left goes a day later", func() bool { return shop.order(slow.ID).UserID != "slow" })
}

func TestEraseAfterTakesNoTimeThatCouldBeMisread(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]time.Duration{"90d": 90 * 24 * time.Hour, "36 H": 36 * time.Hour, "off": 0, "": 0, "6m": -1, "90": -1, "0d": -1, "-1d": -1, "1.5d": -1} {
		var age app.Age
		if err := age.UnmarshalText([]byte(text)); err != nil {
			age = -1
		}
		equal(t, text, time.Duration(age), want)
	}
}

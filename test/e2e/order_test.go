package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
)

func paymentStatuses(order *domain.Order) string {
	var statuses []string
	for _, payment := range order.Payments {
		statuses = append(statuses, string(payment.Status))
	}
	return strings.Join(statuses, " ")
}

func eventTypes(events []domain.Event) string {
	var types []string
	for _, event := range events {
		types = append(types, event.Type)
	}
	return strings.Join(types, " ")
}

func (s *shop) history(orderID string) []domain.Event {
	return (*adminOK[map[string][]domain.Event](s, http.MethodGet, "/orders/"+orderID+"/events", nil))["events"]
}

func TestAnOrderGoesFromConfirmedToPaidShippedAndRefunded(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{
			"pay_url": "https://shop.example/pay?order={order_id}", "metadata": object{"sku": "G89", "seller": "12306"},
			"variants": []object{{"id": "a", "stock": 1, "metadata": object{"sku": "G89-A"}}},
		})
		ann := shop.connect(1, "ann")
		ann.watch("s")
		order := ann.get(domain.Confirmed, "s", "k", object{"variant_id": "a"})
		payment := ann.pay(order)
		equal(t, "the payment's url", payment.URL, "https://shop.example/pay?order="+order.ID)
		equal(t, "a second pay", *ann.pay(order), *payment)
		equal(t, "its QR code", shop.http(0, "ann", http.MethodGet, pathOf(order)+"/qr", nil).header.Get("Content-Type"), "image/png")
		refused(t, errOf(adminCall[object](shop, http.MethodPost, "/orders/"+order.ID+"/refund", object{"restock": true})), domain.WrongStatus)

		paid := shop.markPaid(order.ID, object{"reference": "r1"})
		equal(t, "the same reference again", shop.markPaid(order.ID, object{"reference": "r1"}).Version, paid.Version)
		equal(t, "pay_by", ann.awaitOrder(order.ID, domain.Paid).PayBy, order.PayBy)
		equal(t, "unpaid", shop.state("s").Unpaid, 0)
		equal(t, "pay, once paid", fmt.Sprint(ann.pay(order).ID, ann.pay(order).Status), fmt.Sprint(payment.ID, domain.PaymentPaid))
		refused(t, errOf(ann.act("cancel", order)), domain.WrongStatus)

		address := object{"name": "张伟", "phone": "+86 138", "address": "1 Road\n<b>"}
		shipped := must(shop.http(0, "ann", http.MethodPut, pathOf(order)+"/shipping", address).order())
		equal(t, "the address", shipped.Shipping.Address, "1 Road\n<b>")
		refused(t, shop.http(0, "ann", http.MethodPut, pathOf(order)+"/shipping", object{"name": "a\x00", "phone": "1", "address": "x"}).err(), domain.BadRequest, "name")

		for range 2 {
			refunded := adminOK[domain.Order](shop, http.MethodPost, "/orders/"+order.ID+"/refund", object{"restock": true})
			equal(t, "after the refund", fmt.Sprint(refunded.Status, refunded.Restocked, paymentStatuses(refunded)), "refundedtruerefund_due")
		}
		ann.awaitState(domain.PhaseOpen, 1)
		refused(t, shop.http(0, "ann", http.MethodPut, pathOf(order)+"/shipping", address).err(), domain.WrongStatus)
		equal(t, "owed", shop.audit("s").Owed[0].Amount, 9900)
		equal(t, "the metric", shop.metric(0, `owed_amount{currency="CNY"}`), 9900)
		for range 2 {
			equal(t, "sent back", paymentStatuses(adminOK[domain.Order](shop, http.MethodPost, "/payments/"+payment.ID+"/refunded", nil)), "refunded")
		}
		equal(t, "still owed", len(shop.audit("s").Owed), 0)

		shop.edit("s", object{"metadata": object{"seller": "another"}})
		events := shop.events("s")
		equal(t, "the feed", eventTypes(events), "order.confirmed order.updated order.paid order.updated order.refunded payment.refund_due payment.refunded")
		equal(t, "the history", eventTypes(shop.history(order.ID)), eventTypes(events))
		equal(t, "metadata", fmt.Sprintf("%s", events[0].Data.Metadata), `map[seller:"12306" sku:"G89-A"]`)
	}, unlimited)
}

func TestAnAddressCannotBeEditedWithoutEnd(t *testing.T) {
	t.Parallel()
	shop := startShop(t, unlimited)
	shop.openSale("s", nil)
	order := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	edit := func(n int) error {
		return shop.http(0, "ann", http.MethodPut, pathOf(order)+"/shipping", object{"name": "A", "phone": fmt.Sprint(n), "address": "B"}).err()
	}
	for n := range 98 {
		noError(t, edit(n))
	}
	noError(t, edit(97))
	refused(t, edit(98), domain.LimitReached)
}

func TestSecondAndWrongMoneyIsOwedBack(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", nil)
		ann := shop.connect(0, "ann")
		order := ann.get(domain.Confirmed, "s", "k")
		ann.pay(order)
		for _, step := range []struct {
			body object
			want string
		}{
			{object{"reference": "short", "amount": 99}, "confirmed: open refund_due"},
			{object{"reference": "right", "amount": 9900}, "paid: paid refund_due"},
			{object{"reference": "twice"}, "paid: paid refund_due refund_due"},
			{object{"reference": "twice"}, "paid: paid refund_due refund_due"},
		} {
			order = shop.markPaid(order.ID, step.body)
			equal(t, fmt.Sprint("after ", step.body), string(order.Status)+": "+paymentStatuses(order), step.want)
		}
		refused(t, errOf(adminCall[object](shop, http.MethodPost, "/payments/"+order.Payments[0].ID+"/refunded", nil)), domain.WrongStatus)
		adminOK[object](shop, http.MethodPost, "/orders/"+order.ID+"/refund", object{"restock": false})
		equal(t, "remaining without a restock", shop.state("s").Remaining, 9)
		equal(t, "owed payments", len(shop.audit("s").Owed), 3)
	})
}

func TestAnUnpaidOrderExpiresAlsoAfterTheEndAndAcrossARestart(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"stock": 1})
		ann := shop.connect(0, "ann")
		order := ann.get(domain.Confirmed, "s", "k")
		ann.pay(order)
		shop.command("s", "end")
		for i := range shop.nodes {
			shop.nodes[i].stop()
		}
		shop.nodes = nil
		shop.runOutOfTime()
		shop.nodes = []*node{shop.launchNode()()}

		expired := shop.awaitOrders("s", domain.Expired, 1)[0]
		equal(t, "its payment", paymentStatuses(expired), "closed")
		shop.awaitRemaining("s", 1)
		equal(t, "the feed", eventTypes(shop.events("s")), "order.confirmed order.updated order.expired")
	})
}

func TestAUserMayTryAgainOnlySoOften(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"stock": 1, "pay_within_ms": 1000})
		ann, visitor := shop.connect(0, "ann"), shop.connect(1, "")
		visitor.watch("s")
		first := ann.get(domain.Expired, "s", "1")
		if at := shop.history(first.ID)[1].Timestamp; at < first.PayBy {
			t.Fatalf("it expired at %s, before %s", at, first.PayBy)
		}
		visitor.awaitState(domain.PhaseOpen, 1)
		refused(t, errOf(ann.act("pay", first)), domain.WrongStatus)
		refused(t, errOf(ann.act("cancel", first)), domain.WrongStatus)

		shop.edit("s", object{"pay_within_ms": 0})
		second := ann.get(domain.Confirmed, "s", "2")
		equal(t, "pay_by with no payment step", second.PayBy, 0)
		equal(t, "unpaid with no payment step", shop.state("s").Unpaid, 0)
		equal(t, "a repeated cancel", ann.cancel(second).Version, ann.cancel(second).Version)
		third := ann.get(domain.Confirmed, "s", "3")
		equal(t, "the shop's cancel", adminOK[domain.Order](shop, http.MethodPost, "/orders/"+third.ID+"/cancel", nil).Reason, "by_shop")
		// What the shop cancels does not count against the buyer.
		ann.cancel(ann.get(domain.Confirmed, "s", "4"))
		refused(t, errOf(ann.buy("s", "5")), domain.LimitReached)
	}, unlimited)
}

func TestPayingAgainstExpiringHasOneWinner(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withNodes(2))
	shop.openSale("s", object{"stock": 60, "pay_within_ms": 2000})
	crowd := shop.crowd(60)
	together(len(crowd), func(i int) { _, _ = crowd[i].buy("s", "k") })
	orders := shop.awaitOrders("s", "", 60)
	together(len(orders), func(i int) {
		// The payments straddle the deadline.
		<-time.After(orders[i].PayBy.Sub(domain.Now()) + time.Duration(i-40)*10*time.Millisecond)
		shop.eventually("the payment is recorded", func() bool {
			return fetch(http.MethodPost, shop.node(i).Admin+"/v1/admin/orders/"+orders[i].ID+"/paid", adminToken, object{"reference": "r"}).err() == nil
		})
	})
	var expired int64
	for _, order := range shop.orders("s", "") {
		if outcome := string(order.Status) + ": " + paymentStatuses(order); outcome == "expired: refund_due" {
			expired++
		} else {
			equal(t, "the outcome", outcome, "paid: paid")
		}
	}
	shop.awaitRemaining("s", expired)
}

func TestOrdersThatFallDueTogetherExpireInBatches(t *testing.T) {
	t.Parallel()
	shop := startShop(t, unlimited)
	shop.openSale("s", object{"stock": 1200, "per_user_limit": 100})
	crowd := shop.crowd(12)
	together(1200, func(i int) { _, _ = crowd[i%12].buy("s", fmt.Sprint(i)) })
	shop.awaitOrders("s", domain.Confirmed, 1200)
	shop.runOutOfTime()
	shop.awaitRemaining("s", 1200)
	var transactions int
	noError(t, shop.db.QueryRowContext(shop.ctx, "SELECT count(*) FROM flashgate_events WHERE changes LIKE '%order.expired%'").Scan(&transactions))
	equal(t, "transactions", transactions, 3)
}

func TestEditsAreCheckedAndReachWatchers(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		put := func(body any) response {
			return fetch(http.MethodPut, shop.nodes[0].Admin+"/v1/admin/sales/s", adminToken, body)
		}
		created := put(saleWith(object{"stock": 2, "per_user_limit": 2, "metadata": object{"b": object{"y": 1, "x": "<"}}, "paused": true, "draw_seed": "mine"}))
		equal(t, "status of a new sale", created.status, http.StatusCreated)
		equal(t, "putting back what was returned", string(put(created.body).body), string(created.body))
		equal(t, "its status", put(created.body).status, http.StatusOK)

		ann := shop.connect(1, "ann")
		equal(t, "a seed given by the shop", ann.watch("s").Sale.DrawSeed, "")
		first := ann.get(domain.Confirmed, "s", "1", object{"quantity": 2})
		refused(t, errOf(shop.tryEdit("s", object{"stock": 1})), domain.StockBelowHeld)
		refused(t, errOf(shop.tryEdit("s", object{"currency": "USD"})), domain.BadRequest, "currency")
		refused(t, errOf(shop.tryEdit("s", object{"draw_at": in(time.Minute)})), domain.BadRequest, "draw_at")

		shop.edit("s", object{"stock": 5, "price": 100, "per_user_limit": 3})
		equal(t, "the pushed price", ann.awaitSale(2).Price, 100)
		equal(t, "sale_version", ann.awaitState(domain.PhaseOpen, 3).SaleVersion, 2)
		refused(t, put(created.body).err(), domain.StaleVersion)
		equal(t, "a new order's amount", ann.get(domain.Confirmed, "s", "2").Amount, 100)
		equal(t, "an old order's amount", shop.order(first.ID).Amount, 19800)
		shop.edit("s", object{"stock": 3})
		ann.awaitState(domain.PhaseSoldOut, 0)

		equal(t, "version after a pause", shop.command("s", "pause").Version, 4)
		equal(t, "and after another", shop.command("s", "pause").Version, 4)
		equal(t, "paused after a PUT", shop.edit("s", object{"paused": false, "starts_at": in(time.Minute)}).Paused, true)
		ann.awaitState(domain.PhasePaused, 0)
		ann.cancel(first)
		shop.command("s", "resume")
		ann.awaitState(domain.PhaseUpcoming, 2)

		ended := shop.command("s", "end")
		equal(t, "countdown_ms", ann.awaitState(domain.PhaseEnded, 2).CountdownMS, 0)
		equal(t, "ended_at after a second end", shop.command("s", "end").EndedAt, ended.EndedAt)
		refused(t, errOf(shop.tryEdit("s", object{"ends_at": in(2 * time.Hour)})), domain.Ended)
		refused(t, errOf(adminCall[object](shop, http.MethodPost, "/sales/s/resume", nil)), domain.Ended)
	}, unlimited)
}

func TestAnEndByTheClockIsFinal(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", object{"ends_at": in(1500 * time.Millisecond)})
	visitor := shop.connect(0, "")
	visitor.watch("s")
	visitor.awaitState(domain.PhaseEnded, 10)
	refused(t, errOf(shop.tryEdit("s", object{"ends_at": in(time.Hour)})), domain.Ended)
}

func TestNobodyIsToldThatAnUnstoredOrderDoesNotExist(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withSettings(func(s *app.Settings) { s.UserRate, s.UserBurst = 0.001, 1 }))
	shop.openSale("s", nil)
	release := shop.holdUpStoring()
	order := must(shop.connect(0, "ann").buy("s", "k"))
	shop.eventually("the node knows of the backlog", func() bool { return shop.metric(0, "consumer_backlog") == 1 })
	refused(t, errOf(adminCall[object](shop, http.MethodGet, "/orders/"+order.ID, nil)), domain.Unavailable)
	refused(t, errOf(adminCall[object](shop, http.MethodPost, "/orders/"+order.ID+"/paid", object{"reference": "r"})), domain.Unavailable)
	reconnected := shop.connect(0, "ann")
	refused(t, errOf(reconnected.buy("s", "k")), domain.RateLimited)

	release()
	reconnected.awaitOrder(order.ID, domain.Confirmed)
	refused(t, errOf(adminCall[object](shop, http.MethodGet, "/orders/"+domain.NewID(), nil)), domain.NotFound)
}

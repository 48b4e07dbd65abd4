package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/buyer"
)

func TestAQuietWatcherGetsNoCountdownAndEveryChange(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"starts_at": in(30 * time.Minute), "stock": 1})
		quiet, loud := shop.connect(0, "ann"), shop.connect(0, "bo")
		since := must(quiet.insist("watch", object{"sale_id": "s", "quiet": true})).State.Now
		loud.watch("s")
		loud.await("three seconds have been counted down", "state", func(states []*buyer.Message) *buyer.Message {
			if len(states) < 3 {
				return nil
			}
			return states[0]
		})
		noError(t, errOf(quiet.call("time", nil)))
		for _, push := range quiet.pushed("state") {
			equal(t, "an unchanged state came within 10 s", push.State.Now.Sub(since) < 10*time.Second, false)
		}

		shop.edit("s", object{"starts_at": in(500 * time.Millisecond)})
		quiet.awaitState(domain.PhaseOpen, 1)
		order := loud.get(domain.Confirmed, "s", "k")
		quiet.awaitState(domain.PhaseSoldOut, 0)
		shop.markPaid(order.ID, object{"reference": "r"})
		quiet.awaitPush("nothing is unpaid", "state", func(m *buyer.Message) bool { return m.State.Phase == domain.PhaseSoldOut && m.State.Unpaid == 0 })
	})
}

func TestWinnersKeepTheirOrdersAndUnitsSellAgainWhileACrowdIsRefused(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"stock": 1})
		strangers := shop.crowd(40)
		order := shop.connect(0, "winner").get(domain.Confirmed, "s", "k")
		for round := range 3 {
			together(10*len(strangers), func(i int) {
				if _, err := strangers[i%len(strangers)].buy("s", "k"); !domain.IsCode(err, domain.SoldOut) {
					t.Errorf("a stranger got %v", err)
				}
			})
			adminOK[object](shop, http.MethodPost, "/orders/"+order.ID+"/cancel", nil)
			user := fmt.Sprint("winner-", round)
			order = shop.connect(round, user).get(domain.Confirmed, "s", "k")
			equal(t, "a repeat on the other node", must(shop.connect(round+1, user).buy("s", "k")).ID, order.ID)
		}
	}, unlimited)
}

func TestRepeatingAuthSendsTheOrdersAgainOnlyNowAndThen(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", nil)
	order := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	tab, start := shop.connect(0, ""), time.Now()
	tab.watch("s")
	for range 200 {
		noError(t, errOf(tab.call("auth", object{"token": tokenOf("ann")})))
	}
	tab.awaitOrder(order.ID, domain.Confirmed)
	if pushes := len(tab.pushed("order")); pushes > 2+int(time.Since(start)/(10*time.Second)) {
		t.Errorf("the order was pushed %d times", pushes)
	}
}

func TestThePublicListShowsAnEditAtOnceAndStockSoonAfter(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	listed := func() string {
		var page struct {
			Items []struct {
				Sale  domain.Sale
				State domain.State
			}
		}
		equal(t, "the list is JSON", shop.http(0, "", http.MethodGet, "/v1/sales", nil).into(&page), true)
		return fmt.Sprint(len(page.Items), page.Items[0].Sale.Title, page.Items[0].State.Remaining)
	}
	shop.openSale("s", object{"title": " old "})
	shop.openSale("other", nil)
	equal(t, "the list", listed(), "2 old 10")
	shop.edit("s", object{"title": " new "})
	shop.command("other", "end")
	equal(t, "the list after the edits", listed(), "1 new 10")
	shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
	shop.eventually("the list shows the purchase", func() bool { return listed() == "1 new 9" })
}

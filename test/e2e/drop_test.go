package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/flashgate/flashgate/internal/domain"
)

// tokenWith has claims of any shape, as a shop's own login would sign them.
func tokenWith(user string, claims object) string {
	payload := jwt.MapClaims{"sub": user, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(payload, claims)
	return must(jwt.NewWithClaims(jwt.SigningMethodHS256, payload).SignedString([]byte(jwtSecret)))
}

func earlyAccess(claim string, from time.Duration) object {
	return object{"claim": claim, "starts_at": in(from)}
}

func ofVariant(id string) object { return object{"variant_id": id} }

func TestMembersBuyFirstFromTheSameStockAndUnderTheSameLimit(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		const claim = "app.tiers=gold"
		shop.openSale("s", object{"stock": 2, "starts_at": in(30 * time.Minute), "early_access": earlyAccess(claim, 10*time.Minute)})
		member := shop.connectWith(0, tokenWith("ann", object{"app": object{"tiers": []string{"silver", "gold"}}}))
		other := shop.connectWith(1, tokenWith("bob", object{"app": object{"tiers": []string{"silver"}}}))
		refused(t, errOf(member.buy("s", "1")), domain.NotStarted)

		shop.edit("s", object{"early_access": earlyAccess(claim, -time.Second)})
		member.get(domain.Confirmed, "s", "1")
		refused(t, errOf(other.buy("s", "1")), domain.NotStarted)
		equal(t, "the phase", shop.state("s").Phase, domain.PhaseUpcoming)
		shop.command("s", "pause")
		refused(t, errOf(member.buy("s", "2")), domain.Paused)
		shop.command("s", "resume")

		shop.edit("s", object{"starts_at": in(-time.Millisecond)})
		equal(t, "the reason", refused(t, errOf(member.buy("s", "2")), domain.LimitReached).Reason, "units")
		other.get(domain.Confirmed, "s", "1")
		refused(t, errOf(shop.connect(0, "cy").buy("s", "1")), domain.SoldOut)
	})
}

func TestAClientIsToldWhichOfTheSalesClaimsItHas(t *testing.T) {
	t.Parallel()
	spec, shop := loadSpec(t), startShop(t)
	shop.openSale("plain", nil)
	shop.openSale("s", object{
		"starts_at": in(time.Minute), "early_access": earlyAccess("member", -time.Second), "tags": []string{"shoes"}, "unlisted": true,
		"variants": []object{{"id": "public", "stock": 1, "withdrawn": true}, {"id": "guests", "stock": 1, "requires_claim": "guest"}},
	})
	socket := shop.raw("")
	claimsIn := func(saleID string) string {
		noError(t, socket.WriteJSON(object{"type": "watch", "id": "1", "sale_id": saleID}))
		reply := socket.nextReply()
		spec.hold(must(json.Marshal(reply)), "websocket.schema.json", "$defs", "ServerMessage")
		return fmt.Sprint(reply["claims"])
	}
	equal(t, "without a token", claimsIn("s"), "map[guest:false member:false]")
	noError(t, socket.WriteJSON(object{"type": "auth", "id": "2", "token": tokenOf("ann", "member", "other")}))
	socket.nextReply()
	equal(t, "as a member", claimsIn("s"), "map[guest:false member:true]")
	equal(t, "in a sale that names none", claimsIn("plain"), "<nil>")
	for token, want := range map[string]string{tokenOf("ann", "guest"): "map[guest:true member:false]", "bad": "map[guest:false member:false]"} {
		var item object
		response := fetch(http.MethodGet, shop.nodes[0].Buyers+"/v1/sales/s", token, nil)
		response.into(&item)
		spec.hold(response.body, "openapi.yaml", "components", "schemas", "SaleAndState")
		equal(t, "over HTTP", fmt.Sprint(item["claims"]), want)
	}
}

func TestHeldBackStockGoesOnlyToItsClaimUntilItIsReleased(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", object{"waitlist": true, "variants": []object{{"id": "all", "stock": 1}, {"id": "guests", "stock": 2, "requires_claim": "guest"}}})
	guest, other := shop.connectWith(0, tokenOf("ann", "guest")), shop.connect(0, "bob")
	refused(t, errOf(other.buy("s", "1", ofVariant("guests"), object{"wait": true})), domain.NotEligible, "guests", `"guest"`)
	guest.get(domain.Confirmed, "s", "1", ofVariant("guests"))
	refused(t, errOf(guest.buy("s", "2", ofVariant("all"))), domain.LimitReached)
	shop.edit("s", object{"variants": []object{{"id": "all", "stock": 1}, {"id": "guests", "stock": 2}}})
	other.get(domain.Confirmed, "s", "1", ofVariant("guests"))
}

func TestTheLineIsServedFromTheEarliestOpeningAndNotBefore(t *testing.T) {
	t.Parallel()
	shop := startShop(t, unlimited)
	shop.openSale("s", object{"stock": 0, "waitlist": true})
	waiter, member := shop.connect(0, "ann"), shop.connectWith(0, tokenOf("bob", "member"))
	order := waiter.get(domain.Waiting, "s", "k", object{"wait": true})
	opening := shop.edit("s", object{"stock": 1, "starts_at": in(30 * time.Minute), "early_access": earlyAccess("member", time.Second)}).FirstOpening()

	// The member asks without a break, and so also in the instant of the opening.
	var err error
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err = member.buy("s", "k"); !domain.IsCode(err, domain.NotStarted) {
			break
		}
	}
	refused(t, err, domain.SoldOut)
	if servedAt := waiter.awaitOrder(order.ID, domain.Confirmed).PayBy.Add(-5 * time.Minute); servedAt < opening {
		t.Errorf("served at %s, before the opening at %s", servedAt, opening)
	}
}

func TestAWithdrawnVariantSellsNoMoreAndItsOrdersStand(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		sizes := func(withdrawn bool) object {
			return object{"variants": []object{{"id": "s", "stock": 3, "withdrawn": withdrawn}, {"id": "m", "stock": 1}}}
		}
		sale := sizes(false)
		sale["waitlist"], sale["accept_late_payment"] = true, true
		shop.openSale("s", sale)
		tabs, small, wait := shop.crowd(6), ofVariant("s"), object{"wait": true}
		late := tabs[0].get(domain.Confirmed, "s", "k", small)
		shop.sql("UPDATE flashgate_orders SET expires_at = 1 WHERE id = $1", late.ID)
		shop.wakeWhile("SELECT 1 FROM flashgate_orders WHERE id = $1 AND expires_at > 0", late.ID)
		leaver, payer := tabs[1].get(domain.Confirmed, "s", "k", small), tabs[2].get(domain.Confirmed, "s", "k", small)
		tabs[3].get(domain.Confirmed, "s", "k", small)
		waiter := tabs[4].get(domain.Waiting, "s", "k", small, wait)

		shop.edit("s", sizes(true))
		equal(t, "the waiter's reason", tabs[4].awaitOrder(waiter.ID, domain.Cancelled).Reason, "withdrawn")
		tabs[1].cancel(leaver)
		equal(t, "the units that remain", fmt.Sprint(shop.state("s").RemainingByVariant), "map[m:1 s:0]")
		refused(t, errOf(tabs[5].buy("s", "k", small)), domain.SoldOut)
		refused(t, errOf(tabs[5].buy("s", "k", small, wait)), domain.SoldOut)
		equal(t, "a repeat", must(tabs[2].buy("s", "k", small)).ID, payer.ID)
		equal(t, "money in time", shop.markPaid(payer.ID, object{"reference": "1"}).Status, domain.Paid)
		equal(t, "late money", paymentStatuses(shop.markPaid(late.ID, object{"reference": "2"})), "refund_due")
		shop.command("s", "rebuild")
		equal(t, "the units after a refill", shop.state("s").Remaining, 1)

		shop.edit("s", sizes(false))
		tabs[4].get(domain.Confirmed, "s", "again", small)
	})
}

func TestOnlyAVariantThatNeverHadAnOrderCanBeRemoved(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"variants": []object{{"id": "s", "stock": 1}, {"id": "m", "stock": 1}, {"id": "l", "stock": 1}}})
		ann := shop.connect(0, "ann")
		ann.cancel(ann.get(domain.Confirmed, "s", "1", ofVariant("s")))
		refused(t, errOf(shop.tryEdit("s", object{"variants": []object{{"id": "m", "stock": 1}}})), domain.BadRequest, `keep "s"`, "withdrawn")
		shop.edit("s", object{"variants": []object{{"id": "s", "stock": 1}}})
		equal(t, "the units that remain", fmt.Sprint(shop.state("s").RemainingByVariant), "map[s:1]")
		refused(t, errOf(ann.buy("s", "2", ofVariant("m"))), domain.BadRequest)
	})
}

func TestOrdersThatHeldNothingOrThatTheShopCancelledUseUpNoTries(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		// With no payment step, nothing else in an order shows whether it ever held a unit.
		shop.openSale("s", object{"stock": 0, "waitlist": true, "max_orders_per_user": 2, "pay_within_ms": 0})
		ann, wait := shop.connect(0, "ann"), object{"wait": true}
		for i := range 3 {
			equal(t, "leaving the line is uncounted", ann.cancel(ann.get(domain.Waiting, "s", fmt.Sprint("line", i), wait)).Uncounted, true)
		}
		served := ann.get(domain.Waiting, "s", "served", wait)
		shop.edit("s", object{"stock": 1})
		equal(t, "giving up a unit is uncounted", ann.cancel(ann.awaitOrder(served.ID, domain.Confirmed)).Uncounted, false)
		for i := range 3 {
			adminOK[object](shop, http.MethodPost, "/orders/"+ann.get(domain.Confirmed, "s", fmt.Sprint("shop", i)).ID+"/cancel", nil)
		}
		shop.command("s", "rebuild")
		ann.cancel(ann.get(domain.Confirmed, "s", "last"))
		equal(t, "the reason", refused(t, errOf(ann.buy("s", "more")), domain.LimitReached).Reason, "orders")
	}, unlimited)
}

func TestJoiningAndLeavingALineHasAnEnd(t *testing.T) {
	t.Parallel()
	shop := startShop(t, unlimited)
	shop.openSale("s", object{"stock": 0, "waitlist": true, "max_orders_per_user": 1})
	bot, wait := shop.connect(0, "bot"), object{"wait": true}
	for i := range 101 {
		bot.cancel(bot.get(domain.Waiting, "s", fmt.Sprint(i), wait))
	}
	equal(t, "the reason", refused(t, errOf(bot.buy("s", "more", wait)), domain.LimitReached).Reason, "orders")
}

func TestABuyerIsNeverChargedInAnotherCurrencyThanShown(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	shop.openSale("s", nil)
	shop.edit("s", object{"currency": "USD"})
	ann := shop.connect(0, "ann")
	refused(t, errOf(ann.buy("s", "k", object{"currency": "CNY", "max_amount": 9900})), domain.PriceChanged)
	refused(t, errOf(shop.buyOverHTTP(0, "ann", "s", object{"key": "k", "currency": "CNY"})), domain.PriceChanged)
	ann.get(domain.Confirmed, "s", "k", object{"currency": "usd"})
}

func (s *shop) listed(query string) string {
	s.t.Helper()
	var ids []string
	for after := ""; ; {
		var page struct {
			Items []struct{ Sale domain.Sale }
			Next  string
		}
		response := s.http(0, "", http.MethodGet, "/v1/sales?"+query+"&after="+after, nil)
		noError(s.t, response.err())
		response.into(&page)
		for _, item := range page.Items {
			ids = append(ids, item.Sale.ID)
		}
		if after = page.Next; after == "" {
			return strings.Join(ids, " ")
		}
	}
}

func TestThePublicListFiltersByTagAndSortsByStart(t *testing.T) {
	t.Parallel()
	shop, shoes := startShop(t), []string{"new", "shoes"}
	shop.openSale("a", object{"starts_at": in(3 * time.Minute), "tags": shoes})
	shop.openSale("b", object{"starts_at": in(time.Minute)})
	shop.openSale("c", object{"starts_at": in(2 * time.Minute), "tags": shoes})
	shop.openSale("secret", object{"unlisted": true, "tags": shoes})
	for query, want := range map[string]string{
		"": "a b c", "sort=starts_at": "b c a", "sort=starts_at&limit=1": "b c a", "tag=shoes": "a c", "tag=shoes&sort=starts_at&limit=1": "c a", "tag=hats": "",
	} {
		equal(t, query, shop.listed(query), want)
	}
	shop.edit("a", object{"starts_at": in(0)})
	equal(t, "after an edit", shop.listed("sort=starts_at"), "a b c")
	refused(t, shop.http(0, "", http.MethodGet, "/v1/sales?sort=price", nil).err(), domain.BadRequest, "sort")
	refused(t, shop.http(0, "", http.MethodGet, "/v1/sales?tag=Shoes", nil).err(), domain.BadRequest, "tag")
	shop.connect(0, "ann").get(domain.Confirmed, "secret", "k")
}

func TestWithdrawingEmptiesALongLineAndTakesItsEntriesOutOfTheDraw(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		const entries = 600
		shop.openSale("s", object{"draw_at": in(50 * time.Minute), "per_user_limit": 2, "variants": []object{{"id": "a", "stock": 5}, {"id": "b", "stock": 1}}})
		together(20, func(worker int) {
			for i := worker; i < entries; i += 20 {
				must(shop.buyOverHTTP(i, fmt.Sprint(i), "s", object{"key": "k", "variant_id": "a", "quantity": 1 + i%2}))
			}
		})
		// The last entries may not be stored yet, and must end in the same way.
		shop.edit("s", object{"variants": []object{{"id": "a", "stock": 5, "withdrawn": true}, {"id": "b", "stock": 1}}})
		shop.awaitOrders("s", domain.Cancelled, entries)
		again := shop.connect(0, "0")
		entry := again.get(domain.Waiting, "s", "other", ofVariant("b"))
		shop.drawSoon("s")
		again.awaitOrder(entry.ID, domain.Confirmed)
		equal(t, "entries in the draw", shop.audit("s").Counts["entries"], 1)
	})
}

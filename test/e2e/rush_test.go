package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/buyer"
)

var experiments = []struct{ stock, buyers int }{{10, 500}, {6, 1000}, {600, 1000}, {1000, 1000}}

// wantExactlyTheStock checks the answers of a rush against both stores.
func (s *shop) wantExactlyTheStock(saleID string, stock int, orders []*domain.Order, errs []error) {
	s.t.Helper()
	won := map[string]string{}
	for i, err := range errs {
		if err == nil {
			won[orders[i].UserID] = orders[i].ID
		} else {
			refused(s.t, err, domain.SoldOut)
		}
	}
	equal(s.t, "winners", len(won), stock)
	for _, order := range s.awaitOrders(saleID, domain.Confirmed, stock) {
		equal(s.t, "the stored order of "+order.UserID, order.ID, won[order.UserID])
	}
	equal(s.t, "stored orders of any status", len(s.orders(saleID, "")), stock)
	state := s.state(saleID)
	equal(s.t, "the state", fmt.Sprint(state.Phase, state.Remaining, state.Unpaid), fmt.Sprint(domain.PhaseSoldOut, 0, stock))
}

func TestARushSellsExactlyTheStockOverWebSocket(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		crowd := shop.crowd(1000)
		for _, e := range experiments {
			saleID := fmt.Sprintf("rush-%d", e.stock)
			shop.openSale(saleID, object{"stock": e.stock})
			orders, errs := make([]*domain.Order, e.buyers), make([]error, e.buyers)
			together(e.buyers, func(i int) { orders[i], errs[i] = crowd[i].buy(saleID, "k") })

			shop.wantExactlyTheStock(saleID, e.stock, orders, errs)
			for i, order := range orders {
				if order != nil {
					crowd[i].awaitOrder(order.ID, domain.Confirmed)
				}
			}
		}
	})
}

func TestARushSellsExactlyTheStockOverHTTP(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withNodes(2))
	for _, e := range experiments {
		saleID := fmt.Sprintf("rush-%d", e.stock)
		shop.openSale(saleID, object{"stock": e.stock})
		orders, errs := make([]*domain.Order, e.buyers), make([]error, e.buyers)
		together(e.buyers, func(i int) {
			orders[i], errs[i] = shop.buyOverHTTP(i, fmt.Sprint("user-", i), saleID, object{"key": "k"})
		})

		shop.wantExactlyTheStock(saleID, e.stock, orders, errs)
	}
}

func TestABuyerSeesTheCountdownBuysAndIsConfirmedInEveryTab(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"starts_at": in(time.Minute), "metadata": object{"sku": "G89"}})
		ann, annElsewhere, annNotWatching, visitor := shop.connect(0, "ann"), shop.connect(1, "ann"), shop.connect(1, "ann"), shop.connect(1, "")
		first := visitor.watch("s")
		equal(t, "phase", first.State.Phase, domain.PhaseUpcoming)
		equal(t, "metadata shown to a buyer", len(first.Sale.Metadata), 0)
		annElsewhere.watch("s")
		visitor.awaitPush("the countdown moved", "state", func(m *buyer.Message) bool { return m.State.CountdownMS < first.State.CountdownMS })
		refused(t, errOf(ann.buy("s", "k")), domain.NotStarted)

		start := shop.edit("s", object{"starts_at": in(500 * time.Millisecond)}).StartsAt
		if opened := visitor.awaitState(domain.PhaseOpen, 10); opened.Now < start {
			t.Fatalf("the sale opened at %s, before %s", opened.Now, start)
		}
		order, err := ann.buy("s", "k")
		noError(t, err)
		equal(t, "the reply", fmt.Sprint(order.Status, order.Version, order.Amount), "reserved1 9900")

		confirmed := ann.awaitOrder(order.ID, domain.Confirmed)
		equal(t, "version", confirmed.Version, 2)
		equal(t, "created_at", confirmed.CreatedAt, order.CreatedAt)
		annElsewhere.awaitOrder(order.ID, domain.Confirmed)
		equal(t, "unpaid", visitor.awaitState(domain.PhaseOpen, 9).Unpaid, 1)
		equal(t, "orders pushed to a stranger", len(visitor.pushed("order")), 0)
		equal(t, "orders pushed to a tab with no interest", len(annNotWatching.pushed("order")), 0)
		equal(t, "the order in a later watch", annNotWatching.watch("s").Orders[0].ID, order.ID)
	}, unlimited)
}

func TestNothingSellsOutsideTheWindow(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		crowd := shop.crowd(4)
		sale := shop.openSale("s", object{"stock": 1e6, "per_user_limit": 1e6, "starts_at": in(time.Second), "ends_at": in(3 * time.Second)})
		var sold atomic.Int64
		together(len(crowd), func(i int) {
			for n := range time.Tick(10 * time.Millisecond) {
				order, err := crowd[i].buy("s", fmt.Sprint(n.UnixNano()))
				switch {
				case err == nil && (order.CreatedAt < sale.StartsAt || order.CreatedAt >= sale.EndsAt):
					t.Errorf("an order was made at %s, outside %s to %s", order.CreatedAt, sale.StartsAt, sale.EndsAt)
				case err == nil:
					sold.Add(1)
				case domain.IsCode(err, domain.Ended):
					return
				case !domain.IsCode(err, domain.NotStarted):
					t.Error(err)
					return
				}
			}
		})
		if domain.Now() < sale.EndsAt {
			t.Error("the sale ended early")
		}
		shop.awaitOrders("s", domain.Confirmed, int(sold.Load()))
	}, unlimited)
}

func TestTwoUnitsGoToOneOfTwoHundredWhoEachAskForTwo(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"stock": 2, "per_user_limit": 2})
		crowd := shop.crowd(200)
		var won atomic.Int64
		together(len(crowd), func(i int) {
			if _, err := crowd[i].buy("s", "k", object{"quantity": 2}); err == nil {
				won.Add(1)
			}
		})
		equal(t, "winners", won.Load(), 1)
		equal(t, "amount", shop.awaitOrders("s", domain.Confirmed, 1)[0].Amount, 19800)
	})
}

func TestOneUserInFiveTabsGetsOneUnit(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", nil)
		var tabs []*tab
		for i := range 5 {
			tabs = append(tabs, shop.connect(i, "ann"))
		}
		errs := make([]error, 50)
		together(50, func(i int) { _, errs[i] = tabs[i%5].buy("s", fmt.Sprint("k", i)) })
		won := 0
		for _, err := range errs {
			if err == nil {
				won++
			} else {
				refused(t, err, domain.LimitReached)
			}
		}
		equal(t, "ann's orders", won, 1)
		for _, other := range shop.crowd(9) {
			other.get(domain.Confirmed, "s", "k")
		}
		shop.awaitRemaining("s", 0)
	}, unlimited)
}

func TestAKeyGivesTheSameOrderWhateverTheSaleDoes(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"stock": 1, "per_user_limit": 2})
		won := shop.connect(0, "ann").get(domain.Confirmed, "s", "k")
		again := shop.connect(1, "ann")
		for _, change := range []func(){
			func() {}, func() { shop.edit("s", object{"price": 20000}) }, func() { shop.command("s", "pause") }, func() { shop.command("s", "end") },
		} {
			change()
			order, err := again.buy("s", "k", object{"max_amount": 9900})
			noError(t, err)
			equal(t, "the repeat", fmt.Sprint(order.ID, order.Version, order.Amount), fmt.Sprint(won.ID, 2, 9900))
			refused(t, errOf(again.buy("s", "k", object{"quantity": 2})), domain.KeyReused)
		}
		equal(t, "status over HTTP", shop.http(0, "ann", http.MethodPost, "/v1/sales/s/orders", nil, "Idempotency-Key", "k").status, http.StatusOK)
	}, unlimited)
}

func TestIDsSurviveAParserThatHasOnlyFloats(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	const digits = "9007199254740993"
	shop.openSale(digits, object{"variants": []object{{"id": digits, "stock": 1}}})
	var order, found object
	shop.http(0, digits, http.MethodPost, "/v1/sales/"+digits+"/orders", object{"key": digits, "variant_id": digits}).into(&order)
	shop.http(0, digits, http.MethodGet, fmt.Sprintf("/v1/sales/%v/orders/%v", order["sale_id"], order["id"]), nil).into(&found)
	equal(t, "id", found["id"].(string), order["id"].(string))
	for _, field := range []string{"sale_id", "user_id", "key", "variant_id"} {
		equal[any](t, field, found[field], digits)
	}
}

func TestRefusalsComeInTheirOrderOfPrecedence(t *testing.T) {
	onBothStores(t, func(t *testing.T, shop *shop) {
		shop.openSale("s", object{"per_user_limit": 3, "variants": []object{
			{"id": "41", "stock": 2, "price": 100, "metadata": object{"sku": "x"}}, {"id": "42", "stock": 0},
		}})
		ann := shop.connect(0, "ann")
		refused(t, errOf(shop.connect(0, "").buy("nowhere", "")), domain.Unauthorized)
		refused(t, errOf(ann.buy("nowhere", "")), domain.BadRequest, "key")
		refused(t, errOf(ann.buy("nowhere", "k")), domain.NotFound)
		refused(t, errOf(ann.buy("s", "k")), domain.BadRequest, "variant_id")
		refused(t, errOf(ann.buy("s", "k", object{"variant_id": "43"})), domain.BadRequest, "variant_id")
		refused(t, errOf(ann.buy("s", "k", object{"variant_id": "42", "quantity": 4, "max_amount": 1})), domain.LimitReached)
		refused(t, errOf(ann.buy("s", "k", object{"variant_id": "42", "max_amount": 9899})), domain.PriceChanged)
		refused(t, errOf(ann.buy("s", "k", object{"variant_id": "42", "wait": true})), domain.SoldOut)
		equal(t, "remaining", refused(t, errOf(ann.buy("s", "k", object{"variant_id": "41", "quantity": 3})), domain.InsufficientStock).Remaining, 2)

		// None of those used up the key.
		equal(t, "amount", ann.get(domain.Confirmed, "s", "k", object{"variant_id": "41", "quantity": 2, "max_amount": 200}).Amount, 200)
		refused(t, errOf(ann.buy("s", "k", object{"variant_id": "42", "quantity": 2})), domain.KeyReused)
		refused(t, errOf(ann.buy("s", "k2", object{"variant_id": "42", "quantity": 2, "max_amount": 1})), domain.LimitReached)
		view := ann.watch("s")
		equal(t, "by variant", fmt.Sprint(view.State.RemainingByVariant), "map[41:0 42:0]")
		equal(t, "a variant's metadata shown to a buyer", len(view.Sale.Variants[0].Metadata), 0)

		shop.edit("s", object{"starts_at": in(time.Minute)})
		tooMany := object{"variant_id": "42", "quantity": 4}
		refused(t, errOf(ann.buy("s", "k2", tooMany)), domain.NotStarted)
		shop.command("s", "pause")
		refused(t, errOf(ann.buy("s", "k2", tooMany)), domain.Paused)
		shop.command("s", "end")
		refused(t, errOf(ann.buy("s", "k2", tooMany)), domain.Ended)
	}, unlimited)
}

func TestASaleCanRequireAClaim(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withNodes(2))
	shop.openSale("s", nil)
	early := shop.connect(1, "early").get(domain.Confirmed, "s", "k")
	shop.edit("s", object{"requires_claim": "member"})

	refused(t, errOf(shop.connect(1, "bo").buy("s", "k")), domain.NotEligible, "member")
	equal(t, "status", shop.http(1, "bo", http.MethodPost, "/v1/sales/s/orders", object{"key": "k"}).status, http.StatusForbidden)
	shop.connectWith(1, tokenOf("ann", "member")).get(domain.Confirmed, "s", "k")
	equal(t, "an earlier order's repeat", must(shop.connect(0, "early").buy("s", "k")).ID, early.ID)
}

package ledger

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestWhatStandsInTheWayOfAnErasure(t *testing.T) {
	order := func(id string, status domain.Status, edit func(*Order)) *Order {
		o := &Order{}
		o.ID, o.Status, o.Quantity = id, status, 1
		edit(o)
		return o
	}
	due := order("due", domain.Paid, func(o *Order) { o.DueToShip = true })
	free := order("free", domain.Confirmed, func(o *Order) { o.DueToShip = true })
	shipped := order("shipped", domain.Paid, func(o *Order) { o.FulfilledAt = 1 })
	disputed := order("disputed", domain.Paid, func(o *Order) { o.FulfilledAt, o.Disputed = 1, true })
	cancelled := order("cancelled", domain.Cancelled, func(*Order) {})
	unpaid := order("unpaid", domain.Confirmed, func(o *Order) { o.PayBy = 1 })
	waiter := order("waiter", domain.Waiting, func(*Order) {})

	const passes = domain.Code("")
	for _, c := range []struct {
		name   string
		orders []*Order
		// delivery is that of the last order.
		delivery      Delivery
		plain, forced domain.Code
	}{
		{"shipped and told", []*Order{shipped}, Delivered, passes, passes},
		{"not shipped", []*Order{due}, Delivered, domain.NeedsForce, passes},
		{"not shipped, with no payment step", []*Order{free}, Delivered, domain.NeedsForce, passes},
		{"disputed", []*Order{disputed}, Delivered, domain.NeedsForce, passes},
		{"a webhook on its way", []*Order{shipped}, OnItsWay, domain.WrongStatus, domain.WrongStatus},
		{"a webhook on its way, with no payment step", []*Order{free}, OnItsWay, domain.WrongStatus, domain.WrongStatus},
		{"a webhook that is given up", []*Order{shipped}, Stalled, domain.NeedsForce, passes},
		{"a webhook that needs no buyer", []*Order{cancelled}, OnItsWay, passes, passes},
		{"a later order's webhook comes before force", []*Order{due, shipped}, OnItsWay, domain.WrongStatus, domain.WrongStatus},
		{"an unpaid order comes before force", []*Order{due, unpaid}, Delivered, domain.WrongStatus, domain.WrongStatus},
		{"a line that is closing comes before force", []*Order{due, waiter}, Delivered, domain.Unavailable, domain.Unavailable},
	} {
		sale := Sale{Terms: &domain.Sale{ID: "drop"}, ClosedAt: 1}
		deliveries := map[string]Delivery{c.orders[len(c.orders)-1].ID: c.delivery}
		for force, want := range map[bool]domain.Code{false: c.plain, true: c.forced} {
			got := passes
			if objection := sale.ObjectionToErasure(c.orders, deliveries, force, 2); objection != nil {
				got = objection.Code
			}
			if got != want {
				t.Errorf("%s, with force %t: got %q, want %q", c.name, force, got, want)
			}
		}
	}
}

func (s *shop) erase(ids ...string) *shop {
	s.transact(func(l *Ledger) { l.Erase(l.Orders(ids...), "erased") })
	return s
}

func TestErasureForgetsTheBuyerInTheRowAndInItsCopies(t *testing.T) {
	for provider, wantURL := range map[string]string{domain.ProviderShop: "", domain.ProviderStripe: "https://pay.example"} {
		s := newShop(t, paidVia(provider)).admit(reserved("ada", 1))
		s.must(s.tryOn("ada", func(l *Ledger, o *Order) error {
			_, err := l.OpenPayment(o, PayRequest{URLOf: shopLink})
			return err
		}))
		s.pageArrives("ada").payProvider("ada", Money{Reference: "a"}).must(s.tryOn("ada", shipTo("Here")))
		equal(t, "it had a link", s.payments[0].URL != "", true)
		told := s.changes[0].Order
		equal(t, "the events", s.endByHand().markEnd(1000*second).erase("ada").events(), "")

		o := s.order("ada")
		equal(t, "what is left", [4]string{o.UserID, o.Key, o.Shipping, o.payments[0].URL}, [4]string{"erased", "ada", "", wantURL})
		equal(t, "fulfilling it", codeOf(s.tryOn("ada", fulfilAs("a"))), domain.WrongStatus)
		EraseCopy(told, "erased", traitsOf)
		if !reflect.DeepEqual(told, o.Public()) {
			t.Errorf("the copy is %+v, and the row %+v", told, o.Public())
		}
	}
}

// shopLink names the buyer, as the shop's pay_url can. Other providers make their own links.
func shopLink(p *Payment) string {
	if p.Provider != domain.ProviderShop {
		return ""
	}
	return "https://shop.example/pay?user=ada"
}

func TestARestoredRedisDoesNotBringAnErasedBuyerBack(t *testing.T) {
	s := paid(t).endByHand().markEnd(1000 * second).erase("ada")
	equal(t, "the events", s.admit(reserved("ada", 1)).events(), "")
	equal(t, "the user", s.order("ada").UserID, "erased")
}

func TestTheErasureOfASaleNamesWhyItLeavesABuyer(t *testing.T) {
	eraseAda := func(s *shop, delivery Delivery, blocked bool) string {
		counts := domain.SaleErasure{Left: map[string]int64{}}
		s.endByHand().markEnd(1000 * second).transact(func(l *Ledger) {
			if dealtWith, err := l.EraseOrLeave(l.Orders("ada"), map[string]Delivery{"ada": delivery}, blocked, &counts); !dealtWith || err != nil {
				t.Fatal(dealtWith, err)
			}
		})
		return fmt.Sprint(counts, " ", s.order("ada").UserID)
	}
	shipped := func() *shop {
		s := paid(t)
		s.must(s.tryOn("ada", fulfilAs("a")))
		return s
	}
	user := paid(t).order("ada").UserID
	equal(t, "shipped", eraseAda(shipped(), Delivered, false), "{1 1 0 map[]} erased-ada")
	equal(t, "not shipped", eraseAda(paid(t), Delivered, false), "{0 0 1 map[unfulfilled:1]} "+user)
	equal(t, "blocked", eraseAda(shipped(), Delivered, true), "{0 0 1 map[blocked:1]} "+user)
	equal(t, "a webhook on its way", eraseAda(shipped(), OnItsWay, false), "{0 0 1 map[webhook_pending:1]} "+user)
	equal(t, "a webhook that is given up", eraseAda(shipped(), Stalled, false), "{0 0 1 map[webhook_stalled:1]} "+user)
}

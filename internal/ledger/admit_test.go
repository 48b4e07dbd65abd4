package ledger

import (
	"fmt"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestAdmitChecksAgainWhatRedisChecked(t *testing.T) {
	type orders = []*domain.Order
	inEuros := reserved("ada", 1)
	inEuros.Currency = "EUR"
	oneOrderEach := func(terms *domain.Sale) { terms.MaxOrdersPerUser = 1 }
	for name, test := range map[string]struct {
		terms  option
		orders orders
		want   string
	}{
		"beyond the stock":         {stockOf(2), orders{reserved("ada", 1), reserved("bob", 2), reserved("cy", 1)}, "confirmed rejected:sold_out confirmed"},
		"beyond the limit":         {stockOf(9), orders{reserved("ada", 2), reserved("ada/2", 1)}, "confirmed rejected:limit_reached"},
		"waiting units count":      {stockOf(1), orders{waiting("ada", 2), reserved("ada/2", 1)}, "waiting rejected:limit_reached"},
		"limit before stock":       {stockOf(2), orders{reserved("ada", 3)}, "rejected:limit_reached"},
		"too many orders":          {oneOrderEach, orders{reserved("ada", 1), reserved("ada/2", 1)}, "confirmed rejected:limit_reached"},
		"rejected ones are free":   {oneOrderEach, orders{reserved("ada", 3), reserved("ada/2", 2)}, "rejected:limit_reached confirmed"},
		"a key twice":              {stockOf(2), orders{reserved("ada", 1), reserved("ada", 1)}, "confirmed"},
		"another currency":         {stockOf(2), orders{inEuros}, "rejected:price_changed"},
		"no such variant":          {variantsOf(1, 1), orders{ofVariant("green", waiting("ada", 1))}, "rejected:sold_out"},
		"limit across variants":    {variantsOf(2, 2), orders{ofVariant("red", reserved("ada", 2)), ofVariant("blue", reserved("ada/2", 1))}, "confirmed rejected:limit_reached"},
		"a purchase before a draw": {drawsAt(500 * second), orders{reserved("ada", 1)}, "rejected:sold_out"},
		"a second entry":           {drawsAt(500 * second), orders{waiting("ada", 1), waiting("ada/2", 1)}, "waiting rejected:limit_reached"},
		"a waiter who fits":        {stockOf(2), orders{waiting("ada", 2)}, "confirmed"},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "in one batch", newShop(t, test.terms).admit(test.orders...).statuses(), test.want)
			s := newShop(t, test.terms)
			for _, order := range test.orders {
				s.admit(order)
			}
			equal(t, "one by one", s.statuses(), test.want)
		})
	}
}

func TestAClosedSaleAdmitsNobody(t *testing.T) {
	s := newShop(t).at(1000 * second).markEnd(1000 * second)
	s.admit(reserved("ada", 1), waiting("bob", 1), reserved("cy", 3)).wantStatuses("rejected:ended rejected:ended rejected:ended")
}

func TestAQuoteGivesTheFirstRefusalThatApplies(t *testing.T) {
	terms := newShop(t, func(terms *domain.Sale) { terms.RequiresClaim = "member" }).sale.Terms
	member := domain.Buyer{Claims: `{"member":true}`}
	for _, test := range []struct {
		purchase domain.Purchase
		want     domain.Code
	}{
		{domain.Purchase{Quantity: 3, VariantID: "red"}, domain.BadRequest},
		{domain.Purchase{Quantity: 3}, domain.NotEligible},
		{domain.Purchase{Buyer: member, Quantity: 3}, domain.LimitReached},
		{domain.Purchase{Buyer: member, Quantity: 2, MaxAmount: 999}, domain.PriceChanged},
	} {
		if _, refusal := Quote(terms, &test.purchase); refusal == nil || refusal.Code != test.want {
			t.Errorf("%+v: got %v, want %s", test.purchase, refusal, test.want)
		}
	}
	if amount, refusal := Quote(terms, &domain.Purchase{Buyer: member, Quantity: 2, MaxAmount: 1000}); amount != 1000 || refusal != nil {
		t.Errorf("got %d, %v", amount, refusal)
	}
}

func TestOneTransactionTakesBatchesAndMarkersInTheirOrder(t *testing.T) {
	s := beforeEntries(t, stockOf(3)).at(999*second).consume(
		domain.Batch{Orders: []*domain.Order{waiting("ada", 2), waiting("bob", 2)}}, domain.Batch{DrawAt: 500 * second},
		domain.Batch{Orders: []*domain.Order{reserved("cy", 1)}}, domain.Batch{EndsAt: 1000 * second},
		domain.Batch{Orders: []*domain.Order{reserved("cy", 1), waiting("dee", 1)}},
	)
	s.wantStatuses("waiting confirmed confirmed rejected:ended")
}

func TestAVariantThatWasRemovedSellsNothingThoughItsRowWasRead(t *testing.T) {
	s := newShop(t, variantsOf(1, 1))
	withoutBlue := *s.sale.Terms
	withoutBlue.Variants = withoutBlue.Variants[:1]
	s.transact(func(l *Ledger) {
		s.must(l.Edit(&withoutBlue, byHand))
		l.Admit([]domain.Batch{{Orders: []*domain.Order{ofVariant("blue", reserved("ada", 1))}, SaleVersion: 1}})
	})
	s.wantStatuses("rejected:sold_out")
}

type countingBuyers struct {
	Source
	reads *int
}

func (c countingBuyers) Buyers(users []string) []*Order {
	*c.reads++
	return c.Source.Buyers(users)
}

func TestARepeatedStreamIsReadAboutOnceAndNotForEachOrder(t *testing.T) {
	s, reads := newShop(t, stockOf(100)), 0
	for range 2 {
		var batches []domain.Batch
		for i := range 50 {
			order := reserved(fmt.Sprint("user-", i), 1)
			order.ID = s.newID()
			batches = append(batches, domain.Batch{Orders: []*domain.Order{order}})
		}
		reads = 0
		s.transact(func(l *Ledger) {
			l.source = countingBuyers{l.source, &reads}
			l.Admit(batches)
		})
	}
	equal(t, "the orders", len(s.orders), 50)
	if reads > 2 {
		t.Errorf("the buyers were read %d times", reads)
	}
}

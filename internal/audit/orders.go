package audit

import (
	"context"

	"github.com/flashgate/flashgate/internal/domain"
)

// totals is what the order rows add up to.
type totals struct {
	heldByVariant, heldByUser map[string]int64
	smallestWaiter            map[string]int64
	keys                      map[userKey]string
}

func (a *audit) checkOrders(ctx context.Context) error {
	t := totals{map[string]int64{}, map[string]int64{}, map[string]int64{}, map[userKey]string{}}
	err := a.books.EachOrder(ctx, func(order *domain.Order, expiresAt domain.Time) {
		a.Counts["order_count"]++
		a.Counts[string(order.Status)+"_count"]++
		t.heldByVariant[order.VariantID] += order.HeldUnits()
		t.heldByUser[order.UserID] += order.HeldUnits()
		if smallest, waits := t.smallestWaiter[order.VariantID]; order.Status == domain.Waiting && (!waits || order.Quantity < smallest) {
			t.smallestWaiter[order.VariantID] = order.Quantity
		}
		key := userKey{order.UserID, order.Key}
		if other, used := t.keys[key]; used {
			a.violate(noDoubleOrder, "orders %s and %s have the same user and key", other, order.ID)
		}
		t.keys[key] = order.ID

		a.checkCopies(order, key)
		a.checkMoney(order)
		// Expiry may wait a little for a provider's word.
		onTime := expiresAt >= a.books.Now.Add(-patience) && expiresAt <= max(order.PayBy, a.books.Now).Add(patience)
		if order.Status == domain.Confirmed && order.PayBy != 0 && !onTime {
			a.violate(noStrandedStock, "order %s had to be paid by %s, and is not being expired", order.ID, order.PayBy)
		}
	})
	for id := range a.history.orders {
		a.violate(noLostOrder, "order %s is in the events, and has no row", id)
	}
	a.checkStock(t)
	return err
}

// checkCopies holds a row against its last event and against Redis, and ticks both off.
func (a *audit) checkCopies(order *domain.Order, key userKey) {
	row := shrink(order)
	told, known := a.history.orders[order.ID]
	if !known {
		a.violate(noLostOrder, "order %s has a row, and no event", order.ID)
	} else if told.digest != row.digest {
		a.violate(noLostOrder, "order %s is %s at version %d, which is not what its last event says", order.ID, order.Status, order.Version)
	}
	delete(a.history.orders, order.ID)

	live, present := a.inRedis[key]
	relayed := a.history.relayed[order.ID]
	switch {
	case !present && relayed > 0:
		a.violate(noDoubleOrder, "Redis has lost the key of order %s, and would take it for a new purchase", order.ID)
	case !present:
	case live.id != order.ID && (live.version > 1 || relayed > 0):
		a.violate(noDoubleOrder, "the key of order %s belongs to order %s in Redis", order.ID, live.id)
	case live.version > row.version, live.version < relayed, live.version == row.version && live.digest != row.digest:
		a.violate(noLostOrder, "order %s differs between Redis (version %d) and the database (version %d)", order.ID, live.version, row.version)
	}
	delete(a.inRedis, key)
}

func (a *audit) checkMoney(order *domain.Order) {
	var paid, returned int
	for _, payment := range order.Payments {
		switch payment.Status {
		case domain.PaymentPaid:
			paid++
			a.Counts["paid_amount"] += payment.Amount
			if payment.Amount != order.Amount || payment.Currency != "" {
				a.violate(noKeptMoney, "payment %s of %d counts as paying order %s of %d", payment.ID, payment.Amount, order.ID, order.Amount)
			}
		case domain.PaymentRefundDue:
			a.Counts["owed_count"]++
			returned++
		case domain.PaymentRefunded:
			returned++
		default:
			if payment.Reference != "" {
				a.violate(noKeptMoney, "payment %s has money under reference %q, and is %s", payment.ID, payment.Reference, payment.Status)
			}
		}
	}
	switch {
	case order.Status == domain.Paid && paid != 1, order.Status != domain.Paid && paid > 0:
		a.violate(noKeptMoney, "order %s is %s, and has %d paid payments", order.ID, order.Status, paid)
	case order.Status == domain.Refunded && returned == 0:
		a.violate(noKeptMoney, "order %s is refunded, and no money is owed or sent back", order.ID)
	}
}

func (a *audit) checkStock(t totals) {
	books, sale := a.books, a.books.Sale
	// At the opening a worker has yet to serve the line.
	serving := !sale.AwaitsDraw() && !sale.EndedBy(books.Now) && books.ClosedAt == 0 && books.Now >= sale.StartsAt &&
		(!a.history.lineHeld || books.Now.Sub(sale.StartsAt) > patience)
	for _, variant := range sale.Stocks() {
		held := t.heldByVariant[variant.ID]
		delete(t.heldByVariant, variant.ID)
		a.Counts["stock"] += variant.Stock
		a.Counts["held"] += held
		if held > variant.Stock {
			a.violate(noOversell, "orders hold %d units%s, and the stock is %d", held, ofVariant(variant.ID), variant.Stock)
		}
		if books.Stock[variant.ID] != variant.Stock {
			a.violate(noOversell, "the stock row%s says %d, and the sale %d", ofVariant(variant.ID), books.Stock[variant.ID], variant.Stock)
		}
		a.checkHeld("the database", variant.ID, books.HeldCounters[variant.ID], held)
		if smallest, waits := t.smallestWaiter[variant.ID]; waits && serving && smallest <= variant.Stock-held {
			a.violate(noStrandedStock, "%d units%s are free while an order for %d waits", variant.Stock-held, ofVariant(variant.ID), smallest)
		}
	}
	for variantID, held := range t.heldByVariant {
		if held > 0 {
			a.violate(noOversell, "orders hold %d units of variant %q, which the sale does not have", held, variantID)
		}
	}
	for userID, held := range t.heldByUser {
		if limit := max(a.history.highestLimit, sale.PerUserLimit); held > limit {
			a.violate(noOversell, "user %q holds %d units, and the limit was never above %d", userID, held, limit)
		}
	}
}

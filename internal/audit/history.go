package audit

import (
	"context"

	"github.com/flashgate/flashgate/internal/domain"
)

// history is the sale as its events tell it.
type history struct {
	last   int64
	sale   *domain.Sale
	orders map[string]copyOf
	// relayed has each order's version at the event that Redis had reached.
	relayed       map[string]int64
	heldByVariant map[string]int64
	heldByUser    map[string]int64
	waiting       int64
	highestLimit  int64
	lineHeld      bool
}

func (a *audit) replayHistory(ctx context.Context) error {
	h := &a.history
	*h = history{orders: map[string]copyOf{}, relayed: map[string]int64{}, heldByVariant: map[string]int64{}, heldByUser: map[string]int64{}}
	err := a.books.EachRun(ctx, func(run *domain.Changes) {
		if run.First != h.last+1 {
			a.violate(noLostOrder, "events %d to %d are missing or damaged", h.last+1, run.First-1)
		}
		for i, change := range run.List {
			h.last, h.lineHeld = run.First+int64(i), change.LineHeld
			if change.Sale != nil {
				h.sale, h.highestLimit = change.Sale, max(h.highestLimit, change.Sale.PerUserLimit)
			} else if change.Order != nil && h.sale != nil {
				a.replayOrder(shrink(change.Order))
			}
			if a.mirror != nil && h.last == a.mirror.Applied && h.sale != nil {
				a.checkCounters()
			}
		}
	})
	if h.last != a.books.LastEvent {
		a.violate(noLostOrder, "the events end at %d, and the sale has counted %d", h.last, a.books.LastEvent)
	}
	if a.mirror != nil && a.mirror.Applied > a.books.LastEvent {
		a.violate(noLostOrder, "Redis has applied %d events, and the database has %d", a.mirror.Applied, a.books.LastEvent)
	}
	a.Counts["event_count"] = h.last
	return err
}

// replayOrder holds each confirmation against the stock and the limit that were in force at that moment.
func (a *audit) replayOrder(order copyOf) {
	h := &a.history
	before := h.orders[order.id]
	h.orders[order.id] = order
	if a.mirror != nil && h.last <= a.mirror.Applied {
		h.relayed[order.id] = order.version
	}
	if before.waiting {
		h.waiting--
	}
	if order.waiting {
		h.waiting++
	}
	taken := order.held - before.held
	h.heldByVariant[order.variantID] += taken
	h.heldByUser[order.userID] += taken
	if taken <= 0 {
		return
	}
	if variant, _ := h.sale.Variant(order.variantID); h.heldByVariant[order.variantID] > variant.Stock {
		a.violate(noOversell, "order %s was confirmed as unit %d of %d", order.id, h.heldByVariant[order.variantID], variant.Stock)
	}
	if h.heldByUser[order.userID] > h.sale.PerUserLimit {
		a.violate(noOversell, "order %s gave user %q %d units, with a limit of %d", order.id, order.userID, h.heldByUser[order.userID], h.sale.PerUserLimit)
	}
}

// checkCounters runs when the replay has reached the event that Redis had.
func (a *audit) checkCounters() {
	h := &a.history
	for _, difference := range a.mirror.Differences(h.sale) {
		a.violate(noOversell, "%s", difference)
	}
	for _, variant := range h.sale.Stocks() {
		a.checkHeld("Redis", variant.ID, a.mirror.Held[variant.ID], h.heldByVariant[variant.ID])
	}
	if a.mirror.Waiting != h.waiting || a.mirror.InLine != h.waiting {
		a.violate(noLostOrder, "%d orders wait, and Redis counts %d and has %d in line", h.waiting, a.mirror.Waiting, a.mirror.InLine)
	}
}

func (a *audit) checkHeld(store, variantID string, counted, held int64) {
	promise := noStrandedStock
	if counted < held {
		promise = noOversell
	}
	if counted != held {
		a.violate(promise, "%s counts %d held units%s, and the orders hold %d", store, counted, ofVariant(variantID), held)
	}
}

func ofVariant(id string) string {
	if id == "" {
		return ""
	}
	return " of variant " + id
}

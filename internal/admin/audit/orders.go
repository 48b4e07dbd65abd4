package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/record"
)

// totals is what the order rows add up to.
type totals struct {
	held domain.Held
	// wishes has the choices of the waiters.
	wishes map[string]bool
}

func (a *audit) checkOrders(ctx context.Context) error {
	t := totals{domain.Held{}, map[string]bool{}}
	if err := a.addUpJournal(ctx); err != nil {
		return err
	}
	// The rows are counted afresh, reusing the memory that the replay no longer needs.
	users, limit := a.history.users, max(a.history.highestLimit, a.books.Terms.PerUserLimit)
	clear(users)
	err := a.books.EachOrder(ctx, func(row *ledger.Order) {
		order := row.Public()
		a.Counts["order_count"]++
		a.Counts[string(order.Status)+"_count"]++
		for _, item := range order.Items {
			t.held[item.VariantID] += order.HeldOf(item)
		}
		if user := fingerprintOf(order.UserID); order.HeldUnits() > 0 {
			held := users[user].held + int32(order.HeldUnits())
			if users[user] = (userTotals{held: held}); int64(held) > limit {
				a.violate(noOversell, "user %q holds %d units, and the limit was never above %d", order.UserID, held, limit)
			}
		}
		if order.Status == domain.Waiting {
			t.wishes[domain.FormatChoices(domain.UnitsOf(order.Items), order.Alternatives)] = true
			if row.Queue != ledger.QueueOf(domain.UnitsOf(order.Items)) {
				a.violate(noStrandedStock, "order %s waits in the queue for other units than its own", order.ID)
			}
		}
		a.checkItems(order, row)
		a.checkJournal(order, row)
		a.checkCopies(order)
		a.checkMoney(order)
		a.countShipping(order)
		a.checkDeadline(order, row)
	})
	if err != nil {
		return err
	}
	a.checkStock(t)
	a.checkLeftInJournal()
	return a.checkLeftInEvents(ctx)
}

// checkCopies compares a row with its last event and with Redis's copy, and marks both as seen.
func (a *audit) checkCopies(order *domain.Order) {
	id, key, version, digest := fingerprintOf(order.ID), keyOf(order), uint32(order.Version), digestOf(order)
	told, known := a.history.orders[id]
	if !known {
		a.violate(noLostOrder, "order %s has a row, and no event", order.ID)
	} else if told.digest != digest {
		a.violate(noLostOrder, "order %s is %s at version %d, which is not what its last event says", order.ID, order.Status, order.Version)
	}
	delete(a.history.orders, id)

	switch live := a.inRedis[key]; {
	case live.hasRow:
		a.violate(noDoubleOrder, "order %s has the same user and key as an earlier one", order.ID)
	case live.version == 0 && told.relayed > 0:
		a.violate(noDoubleOrder, "Redis has lost the key of order %s, and would take it for a new purchase", order.ID)
	case live.version == 0:
	case live.id != id[0] && (live.version > 1 || told.relayed > 0):
		a.violate(noDoubleOrder, "the key of order %s belongs to another order in Redis", order.ID)
	case live.version > version, live.version < told.relayed, live.version == version && live.digest != digest:
		a.violate(noLostOrder, "order %s differs between Redis (version %d) and the database (version %d)", order.ID, live.version, version)
	}
	a.inRedis[key] = redisCopy{hasRow: true}
	delete(a.provisional, key)
}

func (a *audit) checkDeadline(order *domain.Order, row *ledger.Order) {
	if order.Status != domain.Confirmed || order.PayBy == 0 {
		return
	}
	// Expiry may wait a little for a provider to close its page, and long for it to open one.
	latest := max(order.PayBy, a.books.Now).Add(patience)
	if open, found := order.PaymentIn(domain.PaymentOpen); found && open.URL == "" && open.Provider != domain.ProviderShop {
		latest = latest.Add(ledger.MaxPageWait)
	}
	switch marks := a.books.Marks; {
	case row.Thaws < marks.Thaws && (len(marks.Stops) == 0 || row.ExpiresAt < marks.ThawedUpTo):
		a.violate(noTimeLost, "order %s has not been given the time of a freeze", order.ID)
	case row.ExpiresAt != 0 && (a.books.Terms.FrozenAt != 0 || row.Thaws < marks.Thaws):
		// Its clock stands still.
	case row.ExpiresAt < a.books.Now.Add(-patience) || row.ExpiresAt > latest:
		a.violate(noStrandedStock, "order %s had to be paid by %s, and is not being expired", order.ID, order.PayBy)
	}
}

// checkItems holds the sums in an order's row against its items and its refunds.
func (a *audit) checkItems(order *domain.Order, row *ledger.Order) {
	var refunded, restocked, amount int64
	for _, item := range row.Items {
		refunded, restocked = refunded+item.Refunded, restocked+item.Restocked
		if item.Restocked > item.Refunded || item.Refunded > item.Quantity {
			a.violate(noOversell, "order %s has more units refunded than bought, or more restocked than refunded", order.ID)
		}
	}
	for _, refund := range order.Refunds {
		amount += refund.Amount
	}
	if domain.TotalUnits(domain.UnitsOf(row.Items)) != row.Quantity || refunded != row.RefundedUnits || restocked != row.RestockedUnits {
		a.violate(noStrandedStock, "the items of order %s do not add up to its units", order.ID)
	}
	if domain.PriceOf(row.Items)+domain.SumOfFees(row.Fees) != row.Amount || amount != row.RefundedAmount || amount > row.Amount {
		a.violate(noKeptMoney, "the items, fees and refunds of order %s do not fit its amount of %d", order.ID, order.Amount)
	}
}

func (a *audit) checkStock(t totals) {
	sale, rows := a.books.Terms, map[string]record.Stock{}
	for _, row := range a.books.Stock {
		rows[row.VariantID] = row
	}
	a.Counts["stock"] = sale.TotalStock()
	for _, variant := range sale.Stocks() {
		held, stock := t.held[variant.ID], sale.StockOf(&variant)
		a.Counts["held"] += held
		if held > stock {
			a.violate(noOversell, "orders hold %d units%s, and the stock is %d", held, ofVariant(variant.ID), stock)
		}
		if rows[variant.ID].Stock != stock {
			a.violate(noOversell, "the stock row%s says %d, and the sale %d", ofVariant(variant.ID), rows[variant.ID].Stock, stock)
		}
		a.checkHeld("the database", variant.ID, rows[variant.ID].Held, held)
	}
	for name, stock := range sale.Pools {
		if held := sale.Used(domain.Counter{Kind: domain.PoolStock, ID: name}, t.held, domain.Has{}); held > stock {
			a.violate(noOversell, "orders hold %d units of pool %s, which has %d", held, name, stock)
		}
	}
	for variantID, held := range t.held {
		if _, known := sale.Variant(variantID); !known && held > 0 {
			a.violate(noOversell, "orders hold %d units of variant %q, which the sale does not have", held, variantID)
		}
	}
	a.checkQueues(t)
}

func (a *audit) checkQueues(t totals) {
	books, sale := a.books, a.books.Terms
	// At the opening a worker has yet to serve the line.
	serving := !sale.AwaitsDraw() && books.Marks.Untold == nil && !sale.EndedBy(books.Now) && books.ClosedAt == 0 && sale.FrozenAt == 0 && books.Now >= sale.FirstOpening() &&
		(!a.history.lineHeld || books.Now.Sub(sale.FirstOpening()) > patience)
	supply := sale.Supply(t.held)
	for choices := range t.wishes {
		var isOnSale bool
		var withdrawn string
		for choice := range strings.FieldsSeq(choices) {
			wanted := domain.ParseUnits(choice)
			if i := slices.IndexFunc(wanted, sale.IsWithdrawn); i >= 0 {
				withdrawn = wanted[i].VariantID
			} else {
				isOnSale = true
			}
			if free := supply.Variants[wanted[0].VariantID]; serving && supply.Take(wanted) {
				a.violate(noStrandedStock, "%d units%s are free while an order for %d waits", free, ofVariant(wanted[0].VariantID), domain.TotalUnits(wanted))
			}
		}
		if !isOnSale && books.Marks.Sweep == nil {
			a.violate(noLostOrder, "an order still waits for variant %s, which is withdrawn", withdrawn)
		}
	}
}

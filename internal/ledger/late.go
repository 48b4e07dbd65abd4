package ledger

import (
	"slices"

	"github.com/flashgate/flashgate/internal/domain"
)

func (l *Ledger) mayPayLate(o *Order) bool {
	return o.Status == domain.Expired && l.Terms.AcceptLatePayment
}

// canBuyLate treats late money as a new purchase, except that it may come after the sale has run its course.
func (l *Ledger) canBuyLate(o *Order) bool {
	return l.mayPayLate(o) && l.sellsLate() && l.termsStillHold(o) && l.buyerMayBuyLate(o) && !l.passesAWaiter(o)
}

// sellsLate is false in a sale that the shop has stopped, and in one that is old enough to be retired. A frozen sale
// is paused too.
func (l *Ledger) sellsLate() bool {
	retired := l.ClosedAt != 0 && l.ClosedAt.Add(keepInRedis) <= l.now
	return !l.Terms.Paused && !l.endedByHand() && !retired
}

// termsStillHold reports whether the order's buyer is known to be let in now, and at no higher price.
func (l *Ledger) termsStillHold(o *Order) bool {
	isDearer := func(item domain.Item) bool {
		variant, _ := l.Terms.Variant(item.VariantID)
		return l.Terms.UnitPrice(&variant) > item.UnitPrice
	}
	switch {
	case slices.ContainsFunc(o.Items, isDearer), l.predatesAClaim(o):
		return false
	case l.now < l.Terms.StartsAt:
		hasEarlyClaim := o.SaleVersion >= max(l.Marks.Postponed, l.Marks.EarlyClaim)
		return l.now >= l.Terms.FirstOpening() && hasEarlyClaim
	}
	return true
}

// buyerMayBuyLate also checks the stock. The order counts against the limit on orders already.
func (l *Ledger) buyerMayBuyLate(o *Order) bool {
	has := l.hasOf(o)
	has.User, has.Person = domain.Counts{Held: has.User.Units()}, domain.Counts{Held: has.Person.Units()}
	return l.blockedSince[o.UserID] == 0 && !o.IsErased() && l.refusalByCounters(o.wanted(), has, l.now < l.Terms.StartsAt) == nil
}

func (l *Ledger) passesAWaiter(o *Order) bool {
	return l.drawComesFirst(l.now < l.Terms.StartsAt) || l.HasLine(l.now) && l.takesFrom(o.wanted(), l.dueToWaiters())
}

package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flashgate/flashgate/internal/domain"
)

// reasonToDismiss says why a waiter must leave the line, or is empty. It knows of a block only for a loaded buyer.
func (l *Ledger) reasonToDismiss(o *Order) string {
	isOnSale := func(choice []domain.Units) bool { return !slices.ContainsFunc(choice, l.Terms.IsWithdrawn) }
	switch {
	case l.blockedSince[o.UserID] != 0:
		return reasonBlocked
	case !slices.ContainsFunc(o.choices(), isOnSale):
		return domain.ReasonWithdrawn
	case l.missedAClaim(o):
		return string(domain.NotEligible)
	}
	return ""
}

// missedAClaim is true for an order from before a claim that guards it now. Tokens are not kept, so it cannot be checked
// again. One that was made while the sale was open to everyone owes nothing to early access.
func (l *Ledger) missedAClaim(o *Order) bool {
	return l.predatesAClaim(o) || o.SaleVersion < l.Marks.EarlyClaim && o.SaleVersion >= l.Marks.Postponed
}

func (l *Ledger) predatesAClaim(o *Order) bool {
	return o.namesAny(func(variantID string) bool { return o.SaleVersion < l.Marks.Claims[variantID] })
}

// sweepLines takes the next page of waiters after an edit or the end. It cancels those whom the edit has dismissed,
// and tells the others in a closed sale that they missed out.
func (l *Ledger) sweepLines() {
	page := l.read().Line(*cmp.Or(l.Marks.Sweep, &Position{}))
	l.Marks.Sweep = nil
	if len(page) == l.pageSize {
		l.Marks.Sweep = new(page[l.pageSize-1].Position())
	}
	for _, o := range page {
		if reason := l.reasonToDismiss(o); reason != "" {
			l.move(o, domain.Cancelled, reason)
		} else if l.ClosedAt != 0 && !l.drawIsUnderWay() {
			l.move(o, domain.Missed, "")
		}
	}
}

// waitersLostTo counts, by claim, the waiting orders that an edit would dismiss for a claim. Each counts once.
func (l *Ledger) waitersLostTo(next *domain.Sale) map[string]int64 {
	addedFor := func(choices string) (claim string) {
		for _, units := range domain.ParseUnits(strings.ReplaceAll(choices, " ", ",")) {
			claim = cmp.Or(claim, l.Terms.ClaimAddedBy(next, units.VariantID))
		}
		return claim
	}
	lost := map[string]int64{}
	if slices.ContainsFunc(next.Stocks(), func(v domain.Variant) bool { return l.Terms.ClaimAddedBy(next, v.ID) != "" }) {
		for choices, count := range l.read().Waiting(0) {
			if claim := addedFor(choices); claim != "" {
				lost[claim] += count
			}
		}
	}
	if l.changesEarlyClaim(l.Terms, next) {
		for choices, count := range l.read().Waiting(l.Marks.Postponed) {
			if addedFor(choices) == "" {
				lost[next.EarlyAccess.Claim] += count
			}
		}
	}
	return lost
}

// changesEarlyClaim is false once the sale has started, since early access then guards nothing.
func (l *Ledger) changesEarlyClaim(before, after *domain.Sale) bool {
	return l.now < min(before.StartsAt, after.StartsAt) && after.EarlyAccess != nil &&
		(before.EarlyAccess == nil || before.EarlyAccess.Claim != after.EarlyAccess.Claim)
}

package ledger

import (
	"maps"
	"slices"

	"github.com/flashgate/flashgate/internal/domain"
)

// heldUnits is what all orders hold now. Most changes of an order never ask, and so never load it.
func (l *Ledger) heldUnits() domain.Held {
	m := l.memory
	if m.held == nil {
		m.held = maps.Clone(l.moved)
		for variantID, units := range l.read().Held() {
			m.held[variantID] += units
		}
	}
	return m.held
}

// take moves a variant's held units. A negative number returns some.
func (l *Ledger) take(variantID string, units int64) {
	l.moved[variantID] += units
	if l.memory.held != nil {
		l.memory.held[variantID] += units
	}
	l.lineIsServed = l.lineIsServed && units >= 0
}

// takesOf is good until the next call.
func (l *Ledger) takesOf(wanted []domain.Units, isEarly bool) []domain.Take {
	l.takes = l.Terms.AppendTakes(l.takes[:0], wanted, isEarly)
	return l.takes
}

// refusalByCounters is for the first counter that has no room for those units, from a buyer who has that much.
func (l *Ledger) refusalByCounters(wanted []domain.Units, has domain.Has, isEarly bool) *domain.Error {
	for _, take := range l.takesOf(wanted, isEarly) {
		if l.Terms.Used(take.Counter, l.heldUnits(), has)+take.Units > take.Limit {
			return refusalOfCounter[take.Kind]
		}
	}
	return nil
}

var refusalOfCounter = map[domain.CounterKind]*domain.Error{
	domain.VariantStock: ErrSoldOut, domain.PoolStock: ErrSoldOut, domain.EarlyUnits: ErrSoldOut,
	domain.UserUnits: ErrTooManyUnits, domain.UserOrders: ErrTooManyOrders, domain.UserUncounted: ErrTooManyOrders,
}

// roomFor is how many orders for those units the free stock could serve, up to a page.
func (l *Ledger) roomFor(wanted []domain.Units) int64 {
	room := int64(l.pageSize)
	for _, take := range l.takesOf(wanted, false) {
		if take.IsStock() {
			room = min(room, (take.Limit-l.Terms.Used(take.Counter, l.heldUnits(), domain.Has{}))/take.Units)
		}
	}
	return max(room, 0)
}

// counters is a set of them.
type counters map[domain.Counter]bool

func (l *Ledger) addStockOf(wanted []domain.Units, to counters) {
	for _, take := range l.takesOf(wanted, false) {
		if take.IsStock() {
			to[take.Counter] = true
		}
	}
}

func (l *Ledger) takesFrom(wanted []domain.Units, some counters) bool {
	return len(some) > 0 && slices.ContainsFunc(l.takesOf(wanted, false), func(take domain.Take) bool { return some[take.Counter] })
}

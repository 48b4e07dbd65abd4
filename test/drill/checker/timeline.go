package checker

import (
	"maps"
	"sort"
	"time"
)

// timeline is a sale after each of its events. Redis passes through the same moments, a little later than Postgres,
// and adds the orders that it has admitted and Postgres has not stored yet.
type timeline struct {
	// moments[n] is the sale after event n.
	moments []moment
	// arrivals has each order as it was first stored.
	arrivals []step
	ofUser   map[string][]step
	// versions has the event that made each version of the sale.
	versions map[int64]int
}

type moment struct {
	// notBefore is the earliest time at which the event can have been committed.
	notBefore                       time.Time
	paused, endedByHand, awaitsDraw bool
	free                            map[string]int64
	sale                            *Sale
}

type step struct {
	*Order
	event int
}

// note adds the moment that follows an event. isNew says that the event stores its order for the first time.
func (t *timeline) note(e event, isNew bool, h *history) {
	number := len(t.moments)
	m := t.moments[number-1]
	if e.at.After(m.notBefore) {
		m.notBefore = e.at
	}
	m.awaitsDraw, m.free, m.sale = h.awaitsDraw, maps.Clone(h.free), h.current
	if e.Sale != nil {
		m.paused, m.endedByHand, t.versions[e.Sale.Version] = e.Sale.Paused, !e.Sale.EndedAt.IsZero(), number
	} else {
		t.ofUser[e.Order.UserID] = append(t.ofUser[e.Order.UserID], step{e.Order, number})
	}
	if isNew {
		t.arrivals = append(t.arrivals, step{e.Order, number})
	}
	t.moments = append(t.moments, m)
}

// lastBy is the last event that Redis can have had at that time.
func (t *timeline) lastBy(at time.Time) int {
	return sort.Search(len(t.moments), func(n int) bool { return t.moments[n].notBefore.After(at) }) - 1
}

// claims is what counts against the user's limits after event n.
func (t *timeline) claims(userID string, n int) (has tally) {
	latest := map[string]*Order{}
	for _, s := range t.ofUser[userID] {
		if s.event <= n {
			latest[s.ID] = s.Order
		}
	}
	for _, o := range latest {
		has = has.add(*o, 1)
	}
	return has
}

// unstored lists the orders that Redis had admitted by that time, and that were stored only after event n.
func (t *timeline) unstored(n int, by time.Time) (orders []*Order) {
	first := sort.Search(len(t.arrivals), func(i int) bool { return t.arrivals[i].event > n })
	for _, s := range t.arrivals[first:] {
		if !s.CreatedAt.After(by) {
			orders = append(orders, s.Order)
		}
	}
	return orders
}

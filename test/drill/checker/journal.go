package checker

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Journal is all that the crowd has asked and been told. It is safe for concurrent use.
type Journal struct {
	mu    sync.Mutex
	sales map[string]*testimony
	// losses are the periods whose provisional orders Redis may have lost.
	losses [][2]time.Time
}

// testimony is one sale's part of the journal.
type testimony struct {
	// terms are as the shop put them, with the seed's hash that it was then shown.
	terms    Sale
	sellsOut bool
	asked    map[Purchase]Order
	told     map[orderVersion][]telling
	money    map[string]Money
	sentBack map[string]bool
	repeats  []repeat
	seeds    map[string]time.Time
	// faults were plain to see when they were told.
	faults []Violation
}

type orderVersion struct {
	id      string
	version int64
}

type telling struct {
	Order
	at time.Time
}

type repeat struct {
	purchase Purchase
	answer   Order
}

// Money is a sum that the shop has reported, or tried to.
type Money struct {
	OrderID, Reference string
	Amount             int64
	Acknowledged       bool
}

// Screen is what one connected client shows.
type Screen struct {
	UserID string
	// Node is where it is connected.
	Node   string
	States map[string]State
	Sales  map[string]Sale
	Orders map[Purchase]Order
}

// AddSale begins a sale's record. sellsOut says that demand will exceed its stock.
func (j *Journal) AddSale(terms Sale, sellsOut bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.sales == nil {
		j.sales = map[string]*testimony{}
	}
	j.sales[terms.ID] = &testimony{
		terms: terms, sellsOut: sellsOut, asked: map[Purchase]Order{}, told: map[orderVersion][]telling{},
		money: map[string]Money{}, sentBack: map[string]bool{}, seeds: map[string]time.Time{},
	}
}

// SaleIDs lists the sales.
func (j *Journal) SaleIDs() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(maps.Keys(j.sales))
}

func (j *Journal) with(saleID string, use func(*testimony)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	use(j.sales[saleID])
}

// Asked notes a purchase before it is sent.
func (j *Journal) Asked(want Order) {
	j.with(want.SaleID, func(t *testimony) { t.asked[want.Purchase()] = want })
}

// Told notes an order that reached the user, in a reply or a push.
func (j *Journal) Told(userID string, order Order) {
	j.with(order.SaleID, func(t *testimony) {
		if order.UserID != userID {
			t.faults = append(t.faults, Violation{NoStaleScreen, order.SaleID, userID + " was sent " + order.String()})
		}
		version := orderVersion{order.ID, order.Version}
		if !slices.ContainsFunc(t.told[version], func(before telling) bool { return before.same(order) }) {
			t.told[version] = append(t.told[version], telling{order, time.Now()})
		}
	})
}

// ToldSale notes a sale's terms as a client saw them.
func (j *Journal) ToldSale(sale Sale) {
	j.with(sale.ID, func(t *testimony) {
		if _, known := t.seeds[sale.DrawSeed]; !known && sale.DrawSeed != "" {
			t.seeds[sale.DrawSeed] = time.Now()
		}
	})
}

// Reported notes money before it is reported, and again once that is acknowledged.
func (j *Journal) Reported(saleID string, money Money) {
	j.with(saleID, func(t *testimony) { t.money[money.Reference] = money })
}

// SentBack notes that the shop has returned a payment.
func (j *Journal) SentBack(saleID, paymentID string) {
	j.with(saleID, func(t *testimony) { t.sentBack[paymentID] = true })
}

// Repeated notes the answer to a stored purchase that was sent again in the calm. A refusal is the zero Order.
func (j *Journal) Repeated(purchase Purchase, answer Order) {
	j.with(purchase.SaleID, func(t *testimony) { t.repeats = append(t.repeats, repeat{purchase, answer}) })
}

// RedisLost allows the provisional orders that were first told in the period to vanish. No others may.
func (j *Journal) RedisLost(from, to time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.losses = append(j.losses, [2]time.Time{from, to})
}

func (j *Journal) mayVanish(at time.Time) bool {
	return slices.ContainsFunc(j.losses, func(loss [2]time.Time) bool { return !at.Before(loss[0]) && !at.After(loss[1]) })
}

// Committed picks up to limit of the sale's orders that were told at version 2 or above.
func (j *Journal) Committed(saleID string, limit int) []Order {
	byID := map[string]Order{}
	j.with(saleID, func(t *testimony) {
		for version, tellings := range t.told {
			if version.version > 1 && len(byID) < limit {
				byID[version.id] = tellings[0].Order
			}
		}
	})
	return slices.Collect(maps.Values(byID))
}

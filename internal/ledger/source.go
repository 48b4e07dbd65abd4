package ledger

import "github.com/flashgate/flashgate/internal/domain"

// PageSize bounds the orders that one read gives, and that one step of long work changes.
const PageSize = 500

// Source is where a ledger reads its sale's stored rows. One that fails remembers the error, gives nothing from then
// on, and must not commit. So no rule has to handle a failure.
type Source interface {
	// Save takes changed rows, which later reads must see.
	Save(Unsaved)
	// Held gives the units that were held before this transaction.
	Held() domain.Held
	// Version gives the terms as they were at an earlier version, or nil.
	Version(version int64) *domain.Sale
	// Buyers gives all the orders of those users, with only what counts toward limits, and their keys.
	Buyers(users []string) []*Order
	// Blocks says since when each of those users who is blocked has been.
	Blocks(users []string) map[string]domain.Time
	// People is Buyers for the hashes of limit_by.
	People(people []string) []*Order
	// Orders, Unpaid, Line and Queue give each order with its payments and its address.
	Orders(ids []string) []*Order
	// Unpaid gives a page of the orders that expire at those times or between them, soonest first, and none whose
	// ExpiresAt is 0. If beforeThaw is above 0, it gives only those that have seen fewer thaws.
	Unpaid(from, until domain.Time, beforeThaw int64) []*Order
	// Line gives a page of the waiting orders that come after that position, in the order of positions.
	Line(after Position) []*Order
	// Queue gives the first waiters in one queue, also those for whom it is an alternative.
	Queue(name string, limit int) []*Order
	// Entrants gives some of the orders that have entered the draw, by id from after that one. They have only what ChoicesText
	// needs, and their id, quantity, status, reason and place.
	Entrants(after string) []*Order
	// Record gives the entries of the draw's record whose keys come after that one.
	Record(after string, limit int) []domain.Entry
	// Fronts gives the first position in each queue whose name sorts before that text.
	Fronts(before string) []Position
	// Waiting counts the waiters, stored or not, that were made by that version of the sale or a later one, by ChoicesText.
	Waiting(sinceVersion int64) map[string]int64
	// Ordered says whether the sale has any order, and names one of those variants if it has had one.
	Ordered(variantIDs []string) domain.Ordered
}

// Unsaved lists the rows that must be written.
type Unsaved struct {
	NewOrders, Orders []*Order
	Payments          []*Payment
	// NewPayments is how many of those have no row yet.
	NewPayments int
	Addresses   []Address
	// Alternatives has new places, and LeftAlternatives the orders whose places must go afterwards.
	Alternatives     []Alternative
	LeftAlternatives []string
	// Record, if there is one, replaces the draw's. It is in the order of its keys.
	Record []domain.Entry
	// Journal has new entries, without their ids.
	Journal []domain.JournalEntry
	// Erased has orders whose user and key have changed, and whose addresses must go.
	Erased []*Order
}

// Alternative is a waiter's place in another queue than that of its first choice.
type Alternative struct {
	OrderID string
	Position
}

// Address is where an order goes, from one of its versions on.
type Address struct {
	OrderID string
	Version int64
	// Shipping is JSON.
	Shipping string
}

// read returns the source, once that has all changes so far.
func (l *Ledger) read() Source {
	unsaved := l.unsaved
	l.unsaved = Unsaved{}
	for _, o := range unsaved.NewOrders {
		o.unsaved = false
	}
	for _, o := range unsaved.Orders {
		o.unsaved = false
	}
	for _, p := range unsaved.Payments {
		if p.isNew {
			unsaved.NewPayments++
		}
		p.unsaved, p.isNew, p.Rank = false, false, p.rank()
	}
	l.source.Save(unsaved)
	return l.source
}

// Orders loads orders for rules to change. Load each at most once in a transaction, and in none that also edits,
// resumes, admits or does a task, since those load copies of their own.
func (l *Ledger) Orders(ids ...string) []*Order {
	orders := l.read().Orders(ids)
	var latePayers []*Order
	for _, o := range orders {
		l.restartClock(o)
		if l.mayPayLate(o) {
			latePayers = append(latePayers, o)
		}
	}
	l.loadBuyersOf(latePayers)
	return orders
}

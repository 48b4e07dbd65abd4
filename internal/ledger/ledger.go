// Package ledger holds the rules of a sale: admitting orders, their statuses, money, the line, the draw and deadlines.
// It does no I/O, and has no clock and no randomness. A Ledger is one transaction: it reads what its rules need from
// a Source, and Finish says what else must be stored.
//
// Every rule decides before it alters anything. So a refusal changes nothing, and many changes can share one ledger.
package ledger

import (
	"cmp"
	"strconv"

	"github.com/flashgate/flashgate/internal/domain"
)

// Sale is what is stored of a sale, apart from its stock and its orders.
type Sale struct {
	// Terms is never changed in place. An edit replaces it.
	Terms     *domain.Sale
	CreatedAt domain.Time
	// ClosedAt is when the last order before the end was stored. A retired sale has left Redis.
	ClosedAt domain.Time
	Retired  bool
	// Seed stays secret until the draw. DrawStock has each variant's free units at the seal.
	Seed      string
	DrawStock map[string]int64
	// Waiters counts the orders that have ever waited, and LastEvent the events before this transaction.
	Waiters, LastEvent int64
	Marks              Marks
	Stamps             Stamps
}

// World is all that a ledger knows besides its sale's rows.
type World struct {
	Now domain.Time
	// Stamp is a random number above 0, and another for each transaction.
	Stamp int64
	// AnyoneBlocked is false if no user of any sale is blocked.
	AnyoneBlocked bool
	// Memory is optional.
	Memory   *Memory
	NewID    func() string
	TraitsOf func(provider string) domain.ProviderTraits
}

// Ledger is one sale during one transaction. Stock, orders and events can only move together in it.
type Ledger struct {
	Sale
	source   Source
	now      domain.Time
	stamp    int64
	newID    func() string
	traitsOf func(provider string) domain.ProviderTraits
	// pageSize is PageSize, except in tests.
	pageSize int

	// memory is filled when a rule first asks. touched and foundStamps are for Undo.
	memory      *Memory
	touched     []*tally
	foundStamps Stamps
	// moved is how far the held units have moved. blockedSince is nil while nobody is blocked.
	moved        domain.Held
	blockedSince map[string]domain.Time
	versions     map[int64]*domain.Sale
	queues       map[string]bool
	takes        []domain.Take
	// heldForLine has the counters that fit a waiter who must wait for the opening or the thaw.
	heldForLine counters
	// lineIsServed says that nothing has happened since the line was served that could make a waiter fit.
	lineIsServed bool
	// forced says that this transaction's edit passed only because it was forced.
	forced bool

	changes []domain.Change
	log     []domain.LogEntry
	unsaved Unsaved
}

// New starts a transaction.
func New(sale Sale, source Source, world World) *Ledger {
	l := &Ledger{
		Sale: sale, source: source, now: world.Now, stamp: world.Stamp, newID: world.NewID, traitsOf: world.TraitsOf, pageSize: PageSize,
		memory: cmp.Or(world.Memory, &Memory{}), foundStamps: sale.Stamps, moved: domain.Held{}, versions: map[int64]*domain.Sale{},
	}
	l.memory.catchUp(sale.Stamps)
	if world.AnyoneBlocked {
		l.blockedSince = map[string]domain.Time{}
	}
	return l
}

// Outcome is what a transaction must store, besides its Sale and the rows that its Source has been given.
type Outcome struct {
	// Changes take the numbers after LastEvent.
	Changes []domain.Change
	// Moved is how many more units of each variant are held than before.
	Moved map[string]int64
	Log   []domain.LogEntry
}

// Finish ends every transaction by serving the lines. So no waiter fits after any commit in an open sale.
func (l *Ledger) Finish() Outcome {
	l.serveLines()
	l.read()
	wasHeld := l.Marks.LineHeld
	l.Marks.LineHeld = len(l.heldForLine) > 0 || l.Marks.Untold != nil && l.Terms.Supply(l.heldUnits()).Total() > 0
	if wasHeld && !l.Marks.LineHeld && len(l.changes) == 0 && l.ClosedAt == 0 && !l.Terms.EndedBy(l.now) {
		// Redis sells nothing until an event says so.
		l.setTerms(*l.Terms)
	}
	if len(l.changes) > 0 {
		l.changes[len(l.changes)-1].LineHeld = l.Marks.LineHeld
	}
	l.memory.stamps = l.Stamps
	return Outcome{Changes: l.changes, Moved: l.moved, Log: l.log}
}

// setTerms makes next the sale's next version.
func (l *Ledger) setTerms(next domain.Sale) {
	next.Version = l.Terms.Version + 1
	l.Terms, l.lineIsServed = &next, false
	l.changes = append(l.changes, domain.Change{Type: domain.SaleChanged, Sale: &next})
}

// revise gives the order its next version, and an event.
func (l *Ledger) revise(o *Order, changeType, paymentID string) {
	o.Version++
	l.addEvent(o, changeType, paymentID)
}

func (l *Ledger) addEvent(o *Order, changeType, paymentID string) {
	change := domain.Change{Type: changeType, Order: o.Public(), PaymentID: paymentID, Person: o.Person}
	if o.Status == domain.Waiting {
		change.Line, change.Place = l.lineOf(o), o.Place
	}
	l.changes = append(l.changes, change)
	if o.Events != "" {
		o.Events += " "
	}
	o.Events += strconv.FormatInt(l.LastEvent+int64(len(l.changes)), 10)
	l.saveOrder(o)
}

func (l *Ledger) saveOrder(o *Order) {
	if !o.unsaved {
		o.unsaved = true
		l.unsaved.Orders = append(l.unsaved.Orders, o)
	}
}

func (l *Ledger) savePayment(p *Payment) {
	if !p.unsaved {
		p.unsaved = true
		l.unsaved.Payments = append(l.unsaved.Payments, p)
	}
}

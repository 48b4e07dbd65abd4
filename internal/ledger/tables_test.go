package ledger

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

// tables is a Source in memory. Like the database it hands out copies, and knows only what Save has given it.
type tables struct {
	t        *testing.T
	pageSize int

	sale     Sale
	held     map[string]int64
	orders   []Order
	payments []Payment
	blocked  map[string]domain.Time
	journal  []domain.JournalEntry
	editions map[int64]*domain.Sale
	indexOf  map[string]int
	// alternatives has each waiter's places in other queues.
	alternatives map[string][]Position
	record       []domain.Entry

	// lent has the latest copy of each order that this transaction has, and saved the ids of the rows that it has written.
	lent                  map[string]*Order
	saved                 []string
	rowsRead, rowsWritten int
}

func newTables(t *testing.T) tables {
	return tables{
		t: t, pageSize: PageSize, sale: Sale{Terms: &domain.Sale{}, Seed: seed},
		editions: map[int64]*domain.Sale{}, held: map[string]int64{}, blocked: map[string]domain.Time{}, indexOf: map[string]int{}, lent: map[string]*Order{},
		alternatives: map[string][]Position{},
	}
}

func (db *tables) row(id string) *Order {
	if i, stored := db.indexOf[id]; stored {
		return &db.orders[i]
	}
	return nil
}

func (db *tables) rowsWhere(matches func(*Order) bool) (rows []*Order) {
	for i := range db.orders {
		if matches(&db.orders[i]) {
			rows = append(rows, &db.orders[i])
		}
	}
	return rows
}

func (db *tables) copyOf(row *Order) *Order {
	o := *row
	for i := range db.payments {
		if db.payments[i].OrderID == o.ID && o.MayHavePayments() {
			o.Attach(new(db.payments[i]))
		}
	}
	return &o
}

func (db *tables) lend(rows []*Order) (copies []*Order) {
	for _, row := range rows {
		db.lent[row.ID] = db.copyOf(row)
		copies = append(copies, db.lent[row.ID])
	}
	db.rowsRead += len(rows)
	return copies
}

// cloneOrder copies what is stored of an order and its payments.
func cloneOrder(o *Order) *Order {
	if o == nil {
		return nil
	}
	clone := *o
	clone.payments, clone.heard = nil, false
	for _, p := range o.payments {
		clone.Attach(new(*p))
	}
	return &clone
}

func (db *tables) Save(unsaved Unsaved) {
	db.rowsWritten += len(unsaved.NewOrders) + len(unsaved.Orders) + len(unsaved.Payments) + len(unsaved.Addresses) + len(unsaved.Erased)
	db.journal = append(db.journal, unsaved.Journal...)
	for _, o := range unsaved.NewOrders {
		if db.row(o.ID) != nil {
			db.t.Fatalf("order %s is inserted twice", o.ID)
		}
		db.indexOf[o.ID], db.lent[o.ID] = len(db.orders), o
		db.orders = append(db.orders, Order{UserID: o.UserID, Key: o.Key, Person: o.Person})
		db.write(o)
	}
	for _, o := range unsaved.Orders {
		db.write(o)
	}
	paymentsAfter := len(db.payments) + unsaved.NewPayments
	for _, p := range unsaved.Payments {
		db.saved = append(db.saved, p.OrderID)
		if stored := db.payment(p.ID); stored != nil {
			*stored = *p
		} else {
			db.payments = append(db.payments, *p)
		}
	}
	if len(db.payments) != paymentsAfter {
		db.t.Fatal("the count of new payments is wrong")
	}
	for _, address := range unsaved.Addresses {
		db.row(address.OrderID).Shipping = address.Shipping
	}
	for _, o := range unsaved.Erased {
		row := db.row(o.ID)
		row.UserID, row.Key, row.Person, row.Shipping = o.UserID, o.Key, o.Person, ""
	}
	for _, alternative := range unsaved.Alternatives {
		db.alternatives[alternative.OrderID] = append(db.alternatives[alternative.OrderID], alternative.Position)
	}
	for _, id := range unsaved.LeftAlternatives {
		delete(db.alternatives, id)
	}
	if len(unsaved.Record) > 0 {
		db.record = slices.Clone(unsaved.Record)
	}
}

func (db *tables) payment(id string) *Payment {
	for i := range db.payments {
		if db.payments[i].ID == id {
			return &db.payments[i]
		}
	}
	return nil
}

// write leaves the user, the key and the address, which have lists of their own in Unsaved.
func (db *tables) write(o *Order) {
	if db.lent[o.ID] != o {
		db.t.Fatalf("order %s is saved from a copy that a later read has replaced", o.ID)
	}
	row, written := db.row(o.ID), *o
	written.UserID, written.Key, written.Person, written.Shipping, written.payments, written.heard = row.UserID, row.Key, row.Person, row.Shipping, nil, false
	*row, db.saved = written, append(db.saved, o.ID)
}

func (db *tables) checkAllIsSaved() {
	for id, o := range db.lent {
		o.heard = false
		if stored := db.copyOf(db.row(id)); !reflect.DeepEqual(o, stored) {
			db.t.Fatalf("an order or a payment was changed and not saved:\n   got %+v\nstored %+v", o, stored)
		}
	}
}

func (db *tables) Held() domain.Held { return db.held }

func (db *tables) Version(version int64) *domain.Sale { return db.editions[version] }

func (db *tables) counted(matches func(*Order) bool) (orders []*Order) {
	for _, o := range db.rowsWhere(matches) {
		orders = append(orders, &Order{
			UserID: o.UserID, Key: o.Key, Person: o.Person, Status: o.Status, Quantity: o.Quantity, Restocked: o.Restocked, Uncounted: o.Uncounted,
			RestockedUnits: o.RestockedUnits,
		})
	}
	return orders
}

func (db *tables) People(people []string) []*Order {
	return db.counted(func(o *Order) bool { return slices.Contains(people, o.Person) })
}

func (db *tables) Buyers(users []string) []*Order {
	return db.counted(func(o *Order) bool { return slices.Contains(users, o.UserID) })
}

func (db *tables) Blocks(users []string) map[string]domain.Time {
	blockedSince := map[string]domain.Time{}
	for _, user := range users {
		if since, isBlocked := db.blocked[user]; isBlocked {
			blockedSince[user] = since
		}
	}
	return blockedSince
}

func (db *tables) Orders(ids []string) []*Order {
	return db.lend(db.rowsWhere(func(o *Order) bool { return slices.Contains(ids, o.ID) }))
}

func (db *tables) Unpaid(from, until domain.Time, beforeThaw int64) []*Order {
	rows := db.rowsWhere(func(o *Order) bool {
		return o.ExpiresAt != 0 && from <= o.ExpiresAt && o.ExpiresAt <= until && (beforeThaw == 0 || o.Thaws < beforeThaw)
	})
	slices.SortStableFunc(rows, func(a, b *Order) int { return cmp.Compare(a.ExpiresAt, b.ExpiresAt) })
	return db.lend(rows[:min(len(rows), db.pageSize)])
}

func comparePositions(a, b Position) int {
	return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Place, b.Place))
}

func (db *tables) Line(after Position) []*Order {
	rows := db.rowsWhere(func(o *Order) bool { return o.Status == domain.Waiting && comparePositions(after, o.Position()) < 0 })
	slices.SortFunc(rows, func(a, b *Order) int { return comparePositions(a.Position(), b.Position()) })
	return db.lend(rows[:min(len(rows), db.pageSize)])
}

func (db *tables) Queue(name string, limit int) []*Order {
	if limit < 1 || limit > db.pageSize {
		db.t.Fatalf("%d waiters are asked for at once", limit)
	}
	rows := db.rowsWhere(func(o *Order) bool {
		return o.Status == domain.Waiting && o.Queue == name || slices.Contains(db.alternatives[o.ID], Position{name, o.Place})
	})
	slices.SortFunc(rows, func(a, b *Order) int { return cmp.Compare(a.Place, b.Place) })
	return db.lend(rows[:min(len(rows), limit)])
}

func (db *tables) Entrants(after string) (entrants []*Order) {
	for _, o := range db.rowsWhere(func(o *Order) bool { return o.ID > after && strings.HasPrefix(o.Place, DrawnPlace) }) {
		entrants = append(entrants, &Order{
			ID: o.ID, Quantity: o.Quantity, Status: o.Status, Reason: o.Reason, Place: o.Place, Queue: o.Queue, Alternatives: o.Alternatives,
		})
	}
	slices.SortFunc(entrants, func(a, b *Order) int { return cmp.Compare(a.ID, b.ID) })
	return entrants[:min(len(entrants), db.pageSize)]
}

func (db *tables) Record(after string, limit int) []domain.Entry {
	entries := slices.DeleteFunc(slices.Clone(db.record), func(e domain.Entry) bool { return e.Key() <= after })
	return entries[:min(len(entries), limit)]
}

// recorded lists the draw's record, with a * after each winner and a - after each entry that was removed.
func (db *tables) recorded() string {
	var words []string
	for _, e := range db.record {
		switch {
		case e.Won > 0:
			e.OrderID += "*"
		case e.Choices == "":
			e.OrderID += "-"
		}
		words = append(words, e.OrderID)
	}
	return strings.Join(words, " ")
}

func (db *tables) waiters() []*Order {
	return db.rowsWhere(func(o *Order) bool { return o.Status == domain.Waiting })
}

func (db *tables) Fronts(before string) (fronts []Position) {
	for _, o := range db.waiters() {
		fronts = append(fronts, o.Position())
	}
	for _, places := range db.alternatives {
		fronts = append(fronts, places...)
	}
	fronts = slices.DeleteFunc(fronts, func(p Position) bool { return p.Queue >= before })
	slices.SortFunc(fronts, comparePositions)
	return slices.CompactFunc(fronts, func(a, b Position) bool { return a.Queue == b.Queue })
}

func (db *tables) Waiting(sinceVersion int64) map[string]int64 {
	counts := map[string]int64{}
	for _, o := range db.waiters() {
		if o.SaleVersion >= sinceVersion {
			counts[o.ChoicesText()]++
		}
	}
	return counts
}

func (db *tables) Ordered(variantIDs []string) domain.Ordered {
	ordered := domain.Ordered{Anything: len(db.orders) > 0}
	for _, id := range variantIDs {
		if len(db.rowsWhere(func(o *Order) bool { return o.indexOfItem(id) >= 0 || slices.Contains(o.Alternatives, id) })) > 0 {
			ordered.Removed = id
		}
	}
	return ordered
}

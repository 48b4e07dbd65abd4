package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	millisecond domain.Time = 1
	second      domain.Time = 1000

	// With this seed the tickets ascend from bob over ada and cy to dee.
	seed  = "seed"
	price = 500
)

// shop is one sale in memory. Like package persistence, it makes a new Ledger for each transaction, gives it copies
// of the rows, and keeps only what the ledger lists as unsaved.
type shop struct {
	t   *testing.T
	now domain.Time
	// created is the sale before any edit.
	created *domain.Sale

	sale     Sale
	held     map[string]int64
	orders   []Order
	payments []Payment
	// changes are those of the last transaction.
	changes []domain.Change
}

type option func(*domain.Sale)

func stockOf(units int64) option     { return func(s *domain.Sale) { s.Stock = &units } }
func limitOf(units int64) option     { return func(s *domain.Sale) { s.PerUserLimit = units } }
func startsAt(at domain.Time) option { return func(s *domain.Sale) { s.StartsAt = at } }
func endsAt(at domain.Time) option   { return func(s *domain.Sale) { s.EndsAt = at } }
func drawsAt(at domain.Time) option  { return func(s *domain.Sale) { s.DrawAt = at } }
func paidVia(provider string) option { return func(s *domain.Sale) { s.PaymentProvider = provider } }
func noWaitlist(s *domain.Sale)      { s.Waitlist = false }
func noPaymentStep(s *domain.Sale)   { s.PayWithinMS = 0 }

func variantsOf(red, blue int64) option {
	return func(s *domain.Sale) {
		s.Stock, s.Variants = nil, []domain.Variant{{ID: "red", Stock: red}, {ID: "blue", Stock: blue}}
	}
}

func traitsOf(provider string) domain.ProviderTraits {
	traits := domain.ProviderTraits{MustBeAsked: provider != domain.ProviderShop, SendsBack: provider != domain.ProviderShop}
	if provider == domain.ProviderStripe {
		traits.PageLife = func(_, payBy domain.Time, _ string) (openBy, lapsesAt domain.Time) {
			return payBy + 120*second, payBy + 1920*second
		}
	}
	return traits
}

// newShop sells 2 units, at most 2 each, from 100 s to 1000 s, with a waitlist and 300 s to pay. The time is 100 s.
func newShop(t *testing.T, options ...option) *shop {
	t.Helper()
	s := &shop{t: t, now: 100 * second, sale: Sale{Terms: &domain.Sale{}, Seed: seed}, held: map[string]int64{}}
	s.edit(append([]option{func(terms *domain.Sale) {
		*terms = domain.Sale{
			ID: "drop", Title: "Drop", Price: price, Currency: "USD", Stock: new(int64(2)), PerUserLimit: 2, Waitlist: true,
			StartsAt: 100 * second, EndsAt: 1000 * second, PayWithinMS: 300_000, PaymentProvider: domain.ProviderShop,
		}
	}}, options...)...)
	s.created = s.sale.Terms
	return s
}

func (s *shop) at(now domain.Time) *shop {
	s.now = now
	return s
}

func (s *shop) begin() *Ledger {
	l := New(s.sale, traitsOf, s.now)
	l.SetStock(s.stock())
	return l
}

func (s *shop) stock() (stock []*Stock) {
	for _, variant := range s.sale.Terms.Stocks() {
		row := &Stock{VariantID: variant.ID, Stock: variant.Stock, Held: s.held[variant.ID]}
		for _, o := range s.line(variant.ID) {
			row.SmallestWaiter = min(cmp.Or(row.SmallestWaiter, o.Quantity), o.Quantity)
		}
		stock = append(stock, row)
	}
	return stock
}

// transact runs change, serves the lines and commits.
func (s *shop) transact(change func(*Ledger)) {
	s.t.Helper()
	l := s.begin()
	change(l)
	s.serveLines(l)
	s.flush(l)
	s.sale, s.changes = l.Sale, l.Changes()
	s.sale.LastEvent += int64(len(s.changes))
	for variantID, units := range l.Moved() {
		s.held[variantID] += units
	}
	s.checkBooks()
}

func (s *shop) serveLines(l *Ledger) {
	s.t.Helper()
	for range 100 {
		variantID, free, ok := l.NextLine()
		if !ok {
			return
		}
		s.flush(l)
		front := slices.DeleteFunc(s.line(variantID), func(o *Order) bool { return o.Quantity > free })
		// The database also gives a long line in parts.
		l.Serve(variantID, front[:min(len(front), 2)], s.buyers())
	}
	s.t.Fatal("the ledger does not stop asking for the line")
}

func (s *shop) flush(l *Ledger) {
	unsaved := l.TakeUnsaved()
	for _, o := range unsaved.NewOrders {
		s.orders = append(s.orders, *o)
	}
	for _, o := range unsaved.Orders {
		s.orders[slices.IndexFunc(s.orders, func(row Order) bool { return row.ID == o.ID })] = *o
	}
	for _, p := range unsaved.Payments {
		if i := slices.IndexFunc(s.payments, func(row Payment) bool { return row.ID == p.ID }); i >= 0 {
			s.payments[i] = *p
		} else {
			s.payments = append(s.payments, *p)
		}
	}
}

// checkBooks checks what must hold after every commit.
func (s *shop) checkBooks() {
	s.t.Helper()
	unexplained := maps.Clone(s.held)
	for _, o := range s.orders {
		unexplained[o.VariantID] -= o.counts().Held
	}
	for _, row := range s.stock() {
		if row.Held > row.Stock || unexplained[row.VariantID] != 0 {
			s.t.Fatalf("the stock is %+v, and %d held units belong to no order", *row, unexplained[row.VariantID])
		}
	}
}

// load reads copies of the orders that match, oldest first, with their payments.
func (s *shop) load(matches func(*Order) bool) (orders []*Order) {
	for _, o := range s.orders {
		o.payments = nil
		for _, p := range s.payments {
			if p.OrderID == o.ID {
				o.Attach(&p)
			}
		}
		if matches(&o) {
			orders = append(orders, &o)
		}
	}
	return orders
}

func (s *shop) buyers() Buyers { return NewBuyers(s.load(func(*Order) bool { return true })) }

func (s *shop) line(variantID string) []*Order {
	line := s.load(func(o *Order) bool { return o.Status == domain.Waiting && o.VariantID == variantID })
	slices.SortFunc(line, func(a, b *Order) int { return cmp.Compare(a.Place, b.Place) })
	return line
}

func (s *shop) order(id string) *Order {
	s.t.Helper()
	found := s.load(func(o *Order) bool { return o.ID == id })
	if len(found) != 1 {
		s.t.Fatalf("%d orders have the id %s", len(found), id)
	}
	return found[0]
}

// statuses lists the orders' statuses, oldest order first, each with its reason.
func (s *shop) statuses() string {
	var words []string
	for _, o := range s.orders {
		words = append(words, strings.TrimSuffix(string(o.Status)+":"+o.Reason, ":"))
	}
	return strings.Join(words, " ")
}

func (s *shop) wantStatuses(want string) {
	s.t.Helper()
	equal(s.t, "the orders", s.statuses(), want)
}

// events lists the types of the last transaction's changes.
func (s *shop) events() string {
	var words []string
	for _, change := range s.changes {
		words = append(words, change.Type)
	}
	return strings.Join(words, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func codeOf(err error) domain.Code {
	if err == nil {
		return ""
	}
	return domain.AsError(err).Code
}

package ledger

import (
	"cmp"
	"slices"
	"strconv"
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

// shop is one sale in memory. Like a node, it makes a new Ledger for each transaction.
type shop struct {
	tables
	now domain.Time
	// created is the sale before any edit.
	created *domain.Sale
	ids     int
	stamp   int64
	// memory is that of the node which makes the next transaction, or nil.
	memory *Memory
	// changes and log are those of the last transaction.
	changes []domain.Change
	log     []domain.LogEntry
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
		s.Stock, s.Variants = nil, []domain.Variant{{ID: "red", Stock: &red}, {ID: "blue", Stock: &blue}}
	}
}

// hallOf has adults and children share those seats, in orders of up to six.
func hallOf(seats int64) option {
	return func(s *domain.Sale) {
		s.Stock, s.Pools, s.MaxItems, s.PerUserLimit = nil, map[string]int64{"hall": seats}, 2, 6
		s.Variants = []domain.Variant{{ID: "adult", Title: "Adult", Pool: "hall"}, {ID: "child", Title: "Child", Pool: "hall"}}
	}
}

func postageBy(countries map[string]int64) option {
	return func(s *domain.Sale) { s.Postage = countries }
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
	s := &shop{tables: newTables(t), now: 100 * second}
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

func (s *shop) pagesOf(size int) *shop {
	s.pageSize = size
	return s
}

func (s *shop) newID() string {
	s.ids++
	return "p" + strconv.Itoa(s.ids)
}

func (s *shop) begin() *Ledger {
	clear(s.lent)
	s.saved, s.rowsRead = s.saved[:0], 0
	s.stamp++
	l := New(s.sale, &s.tables, World{Now: s.now, Stamp: s.stamp, AnyoneBlocked: len(s.blocked) > 0, Memory: s.memory, NewID: s.newID, TraitsOf: traitsOf})
	l.pageSize = s.pageSize
	return l
}

func (s *shop) transact(change func(*Ledger)) {
	l := s.begin()
	change(l)
	outcome := l.Finish()
	s.sale, s.changes, s.log = l.Sale, outcome.Changes, outcome.Log
	s.editions[l.Terms.Version] = l.Terms
	s.sale.LastEvent += int64(len(s.changes))
	for variantID, units := range outcome.Moved {
		s.held[variantID] += units
	}
	s.checkAllIsSaved()
	s.checkHeld()
	s.checkJournal()
}

func (s *shop) checkHeld() {
	held, pools := map[string]int64{}, map[string]int64{}
	for i := range s.orders {
		if o := &s.orders[i]; o.counts().Held > 0 {
			for _, item := range o.Items {
				held[item.VariantID] += item.Quantity - item.Restocked
			}
		}
	}
	for _, v := range s.sale.Terms.Stocks() {
		pools[v.Pool] += held[v.ID]
		if v.Stock != nil && held[v.ID] > *v.Stock || v.Pool != "" && pools[v.Pool] > s.sale.Terms.Pools[v.Pool] || held[v.ID] != s.held[v.ID] {
			s.t.Fatalf("orders hold %v, which is past a limit of %q, or the counters say otherwise: %v", held, v.ID, s.held)
		}
	}
}

// checkJournal holds each payment's entries against the money that its status and its parts say is still there.
func (s *shop) checkJournal() {
	for i := range s.payments {
		p := &s.payments[i]
		var entered, kept int64
		for _, entry := range s.journal {
			if entry.PaymentID == p.ID {
				entered += entry.Amount
			}
		}
		if p.hasMoney() && p.Dispute != domain.DisputeLost && p.Status != domain.PaymentRefunded {
			kept = p.Amount
			for _, part := range p.Returns.Parts {
				if part.Sent {
					kept -= part.Amount
				}
			}
		}
		if entered != kept && !s.sale.Terms.Rehearsal || p.unrefunded() < 0 {
			s.t.Fatalf("the journal has %d of payment %+v, which holds %d", entered, p, kept)
		}
	}
}

func (s *shop) line(variantID string) []*Order {
	line := s.rowsWhere(func(o *Order) bool { return o.Status == domain.Waiting && o.VariantID == variantID })
	slices.SortFunc(line, func(a, b *Order) int { return cmp.Compare(a.Place, b.Place) })
	return line
}

func (s *shop) order(id string) *Order {
	s.t.Helper()
	if s.row(id) == nil {
		s.t.Fatalf("no order has the id %s", id)
	}
	return s.copyOf(s.row(id))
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

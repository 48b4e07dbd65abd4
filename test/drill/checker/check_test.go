package checker

import (
	"cmp"
	"slices"
	"strconv"
	"testing"
	"time"
)

var start = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

// story builds a sale whose stores, journal and screen all agree, for a test to spoil.
type story struct {
	journal Journal
	books   books
	mirror  mirror
	outside Outside
	// now is the time of whatever happens next.
	now       time.Time
	variantID string
}

func newStory(terms Sale) *story {
	terms.ID, terms.Price, terms.PerUserLimit, terms.MaxOrders, terms.Version = "s", 10, max(terms.PerUserLimit, 1), 3, 1
	terms.EndsAt = cmp.Or(terms.EndsAt, start.Add(time.Hour))
	s := &story{
		now:     start,
		books:   books{now: start.Add(time.Minute), sale: terms, held: map[string]int64{}, orders: map[string]Order{}},
		mirror:  mirror{orders: map[Purchase]Order{}, counters: map[string]string{"stock:-": strconv.FormatInt(terms.Stock, 10)}},
		outside: Outside{Owed: map[string]bool{}},
	}
	s.journal.clock = func() time.Time { return s.now }
	s.journal.AddSale(terms, true)
	return s
}

func (s *story) record(e event) {
	s.books.lastEvent++
	e.number, e.at = s.books.lastEvent, s.now
	s.books.events = append(s.books.events, e)
	s.mirror.counters["applied"] = strconv.FormatInt(e.number, 10)
}

// reserve has Redis admit an order with that id, whose first letter is its user.
func (s *story) reserve(id string) Order {
	o := Order{ID: id, SaleID: "s", UserID: id[:1], Key: id, VariantID: s.variantID, Quantity: 1, Amount: 10, Status: "reserved", Version: 1, CreatedAt: s.now}
	s.journal.Asked(o)
	return o
}

// move stores the next version of the order with that id. A cancel is the buyer's wish.
func (s *story) move(id, status string, payments ...Payment) {
	o, isStored := s.books.orders[id]
	if !isStored {
		o = s.reserve(id)
	}
	if o.Payments = payments; status == "cancelled" {
		o.Reason = "by_buyer"
		s.journal.AskedToCancel(o, o.Reason)
	}
	s.store(o, status)
}

func (s *story) store(o Order, status string) {
	id, before := o.ID, s.books.orders[o.ID]
	o.Status, o.Version = status, o.Version+1
	s.journal.Told(o.UserID, o)
	for _, p := range o.Payments {
		if !p.atProvider() {
			s.journal.Reported("s", Money{OrderID: id, Reference: p.Reference, Amount: p.Amount, Acknowledged: true})
		}
	}
	s.books.orders[id], s.mirror.orders[o.Purchase()] = o, o
	s.books.held[s.variantID] += o.held() - before.held()
	waiting := 0
	for _, o := range s.books.orders {
		if o.Status == "waiting" {
			waiting++
		}
	}
	s.mirror.counters["held:"+cmp.Or(s.variantID, "-")], s.mirror.counters["waiting"] = strconv.FormatInt(s.books.held[s.variantID], 10), strconv.Itoa(waiting)
	s.record(event{Order: &o})
}

func (s *story) want(t *testing.T, rule Rule) {
	t.Helper()
	s.books.events[len(s.books.events)-1].commits = true
	found := judge(&s.journal, &s.books, &s.mirror, s.outside, map[string]int{})
	if rule == "" && len(found) > 0 || rule != "" && !slices.ContainsFunc(found, func(v Violation) bool { return v.Rule == rule }) {
		t.Errorf("want %q broken, got %v", rule, found)
	}
}

func TestCheckerFindsEachBrokenRule(t *testing.T) {
	paid := Payment{ID: "p", Amount: 10, Status: "paid", Reference: "r"}
	for name, c := range map[string]struct {
		rule  Rule
		spoil func(*story)
	}{
		"nothing":               {"", func(*story) {}},
		"one unit too many":     {NoOversell, func(s *story) { s.move("b", "confirmed") }},
		"oversold for a moment": {NoOversell, func(s *story) { s.move("b", "confirmed"); s.move("b", "cancelled") }},
		"past the user's limit": {NoOversell, func(s *story) { s.move("a2", "waiting") }},
		"a unit unsold": {NoStrandedStock, func(s *story) {
			s.move("b", "cancelled")
			s.move("c", "cancelled")
			s.move("a", "cancelled")
		}},
		"Redis holds a unit": {NoStrandedStock, func(s *story) { s.mirror.counters["held:-"] = "2" }},
		"a version never stored": {NoLostOrder, func(s *story) {
			told := s.books.orders["a"]
			told.Version++
			s.journal.Told("a", told)
		}},
		"a reservation vanishes": {NoLostOrder, func(s *story) { s.journal.Told("x", s.reserve("x")) }},
		"it vanishes with Redis": {"", func(s *story) {
			s.journal.RedisLost(Loss{start, start, start.Add(time.Hour)})
			s.journal.Told("x", s.reserve("x"))
		}},
		"a repeat is refused": {NoDoubleOrder, func(s *story) { s.journal.Repeated(s.books.orders["a"].Purchase(), Order{}) }},
		"money that pays":     {"", func(s *story) { s.move("a", "paid", paid) }},
		"money not recorded":  {NoKeptMoney, func(s *story) { s.journal.Reported("s", Money{OrderID: "a", Reference: "r", Acknowledged: true}) }},
		"money kept twice": {NoKeptMoney, func(s *story) {
			s.move("a", "paid", paid, Payment{ID: "q", Amount: 10, Status: "paid", Reference: "r2"})
		}},
		"a debt not listed": {NoKeptMoney, func(s *story) {
			s.move("a", "paid", paid, Payment{ID: "q", Amount: 10, Status: "refund_due", Reference: "r2"})
		}},
		"an old state":        {NoStaleScreen, func(s *story) { s.outside.Screens[0].States["s"] = State{Phase: "open", Remaining: 1} }},
		"an old order":        {NoStaleScreen, func(s *story) { s.outside.Screens[0].UserID = "a" }},
		"served in order":     {"", func(s *story) { s.outside.Screens = nil; s.move("a", "cancelled"); s.move("b", "confirmed") }},
		"served out of order": {FairLine, func(s *story) { s.move("a", "cancelled"); s.move("c", "confirmed") }},
		"a sniper":            {FairLine, func(s *story) { s.move("a", "cancelled"); s.move("d", "confirmed") }},
		"nobody is served":    {FairLine, func(s *story) { s.move("a", "cancelled") }},
		"a wrong place in line": {FairLine, func(s *story) {
			answer := s.books.orders["c"]
			answer.Ahead = new(int64(0))
			s.journal.Repeated(answer.Purchase(), answer)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(Sale{Stock: 1, Waitlist: true})
			s.move("a", "confirmed")
			s.move("b", "waiting")
			s.move("c", "waiting")
			s.outside.Screens = []Screen{{
				UserID: "z", States: map[string]State{"s": {SaleVersion: 1, Phase: "sold_out", Waiting: 2}}, Sales: map[string]Sale{"s": {Version: 1}},
			}}
			c.spoil(s)
			s.want(t, c.rule)
		})
	}
}

func TestCheckerRecomputesTheDraw(t *testing.T) {
	first, second := "a", "b"
	if hashHex("seed:b") < hashHex("seed:a") {
		first, second = second, first
	}
	for name, c := range map[string]struct {
		rule             Rule
		promised, winner string
	}{
		"the lowest ticket wins": {"", "seed", first},
		"the first to come wins": {FairDraw, "seed", second},
		"the seed has changed":   {FairDraw, "another", first},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(Sale{Stock: 1, DrawAt: start, DrawSeedHash: hashHex(c.promised)})
			s.move(second, "waiting")
			s.move(first, "waiting")
			s.record(event{Sale: &Sale{DrawSeed: "seed"}})
			s.move(c.winner, "confirmed")
			s.want(t, c.rule)
		})
	}
}
